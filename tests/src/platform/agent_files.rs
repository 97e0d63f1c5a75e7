//! The tools that an agent's file grants and withholds.

use serde_json::json;

use crate::mcp::fixture;
use crate::support::model::{call, shell, text};
use crate::support::{Home, Model, assert_contains};

/// Delegates to an agent with this front matter, which tries a command. Gives its tools and the run's warnings.
fn delegate(home: &Home, head: &str) -> (Vec<String>, String) {
    home.write("work/.claude/agents/critic.md", format!("---\n{head}\n---\nLook."));
    let model = Model::script([call("delegate", json!({"source": "critic"})), shell("touch a"), text("a"), text("b")]);
    let stderr = home.run(&model, &["--with-extension", &fixture::command("fix", "plain")]).ok().stderr;
    let mut tools = model.requests()[1].tool_names();
    tools.sort();
    (tools, stderr)
}

#[test]
fn an_agent_has_only_the_tools_that_its_file_lists() {
    for (head, expected) in [
        ("tools: Read, Grep", "read read_image search"),
        ("tools:\n  - Glob\n  - mcp__fix__probe\n  - WebSearch", "fix__probe tree"),
        ("tools: [Bash, Edit, write]\ndisallowedTools: Write", "edit job shell"),
        ("tools:\n  \"*\": false\n  fix_pro*: true", "fix__probe"),
        ("tools: []", ""),
    ] {
        let home = Home::new();
        assert_eq!(delegate(&home, head).0.join(" "), expected, "{head}");
        assert_eq!(home.path("work/a").exists(), expected.contains("shell"), "{head}");
    }
}

#[test]
fn an_agent_lacks_the_tools_that_its_file_withholds() {
    for head in ["disallowedTools: Bash, Write, mcp__fix", "tools:\n  bash: false\n  write: false\n  fix_*: false"] {
        let home = Home::new();
        let (tools, _) = delegate(&home, head);
        let has = |name: &str| tools.iter().any(|tool| tool == name);
        assert_eq!(["read", "edit", "shell", "write", "fix__probe"].map(has), [true, true, false, false, false]);
        assert!(!home.path("work/a").exists());
    }
}

#[test]
fn a_limit_that_cannot_hold_is_named() {
    let (tools, stderr) = delegate(&Home::new(), "tools: Grep, Bash(git diff:*)\ndisallowedTools: Wirte");
    assert_eq!(tools, ["search"]);
    assert_contains(&stderr, "`Bash(git diff:*)` names part of a tool");
    assert_contains(&stderr, "`Wirte`, which is no tool here");
}
