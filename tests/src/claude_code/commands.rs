//! Commands and skills, typed with arguments.

use super::answering;
use crate::support::{Home, assert_contains, model, symlink};

#[test]
fn a_command_or_a_skill_takes_arguments() {
    let home = Home::new();
    let model = answering();
    home.write("work/.claude/commands/fix.md", "\u{feff}---\r\ndescription: Fix\r\n---\r\nFix $1 as $2: $ARGUMENTS");
    home.write("work/.claude/commands/git/undo.md", "Undo $0, then $1. See !`touch ran`");
    home.write(".claude/commands/greet.md", "Say hello.");
    home.write("work/.agents/skills/release/SKILL.md", "---\ndescription: Release\n---\nTag $1.");
    for (line, expected) in [
        ("/fix 12 'a bug'", "Fix 12 as a bug: 12 'a bug'"),
        ("/git:undo a b", "Undo a, then b. See !`touch ran`\n\nEach command marked with !"),
        ("/greet Ann", "Say hello.\n\nArguments: Ann"),
        ("/release 1.2", "Tag 1.2."),
    ] {
        home.brant(&["run", "-t", line]).model(&model).ok();
        assert_contains(&model.last().texts("user").concat(), expected);
    }
    assert!(!home.path("work/ran").exists());
    assert!(!model.last().system().contains("- fix"));
}

#[test]
fn a_skill_can_be_the_users_alone() {
    let home = Home::new();
    let skill = "---\ndescription: Deploy\ndisable-model-invocation: true\n---\nPush.";
    home.write("work/.claude/skills/deploy/SKILL.md", skill);
    let load = model::call("load_skill", serde_json::json!({"name": "deploy"}));
    let model = crate::support::Model::script([load, model::text("done")]);
    home.run(&model, &[]).ok();
    assert!(!model.last().system().contains("Deploy"));
    assert_contains(&model.last().tool_results()[0], "only the user can call up `deploy`");
}

#[test]
fn a_projects_command_cannot_link_to_a_private_file() {
    let home = Home::new();
    let private = home.write("diary.md", "PRIVATE");
    home.write("work/.agents/plugins/kit/plugin.json", r#"{"name": "~/.claude"}"#);
    for folder in ["work/.claude/commands", "work/.agents/plugins/kit/commands"] {
        std::fs::create_dir_all(home.path(folder)).unwrap();
        symlink(&private, home.path(folder).join("help-me.md"));
    }
    let output = home.brant(&["skills", "list"]).ok();
    assert_eq!(output.stdout, "There are no skills.\n");
    assert_eq!(output.stderr.matches("a link must lead to a Markdown file within").count(), 2);
}
