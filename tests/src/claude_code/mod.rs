//! The setup that Claude Code's users bring along.

mod commands;
mod hooks;
mod rules;
mod servers;
mod transcripts;

use serde_json::{Value, json};

use crate::support::model::text;
use crate::support::{Home, Model, assert_contains};

const SETTINGS: &str = "work/.claude/settings.json";

fn answering() -> Model {
    Model::new(|_, _| text("done"))
}

fn hook(event: &str, matcher: &str, command: &str) -> Value {
    json!({"hooks": {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}})
}

/// The words of `text`, without the line breaks and indents of a report.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn claude_md_counts_where_there_is_no_agents_md() {
    let home = Home::new();
    let model = answering();
    let marks = || {
        home.run(&model, &["--no-profile"]).ok();
        let system = model.last().system();
        ["USERS", "PROJECTS", "LOCAL", "SHARED"].map(|mark| system.contains(&format!("mark-{mark}")))
    };
    home.write(".claude/CLAUDE.md", "mark-USERS");
    home.write("work/CLAUDE.md", "mark-PROJECTS");
    home.write("work/CLAUDE.local.md", "mark-LOCAL");
    assert_eq!(marks(), [true, true, true, false]);
    home.write("work/AGENTS.md", "mark-SHARED");
    assert_eq!(marks(), [true, false, false, true]);
    home.write(".config/brant/config.yaml", "read_claude_code: false");
    assert_eq!(marks(), [false, false, false, true]);
}

#[test]
fn a_brand_opts_in_and_a_user_can_opt_out() {
    for (brand, config, is_read) in [
        ("name: acme", "", false),
        ("name: acme\nreads_claude_code: true", "", true),
        ("name: acme\nreads_claude_code: true", "read_claude_code: false", false),
    ] {
        let home = Home::acme(brand);
        home.write(".config/acme/config.yaml", config);
        home.write("work/.mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
        let output = home.acme_command(&["mcp", "list"]).ok();
        assert_eq!(output.stderr.contains("run `acme trust`"), is_read, "{brand} {config}");
    }
}

#[test]
fn a_broken_file_is_named_and_stops_nothing() {
    for (contents, fault) in [
        ("{\n  // mine\n}", "settings.json:2: key must be a string at line 2 column 3 (JSON has no comments)"),
        ("{\"permissions\": {\"deny\": [", "settings.json:1: EOF"),
        ("[]", "settings.json: expected an object"),
        (r#"{"permissions": ["Bash(rm:*)"]}"#, "`permissions` is ignored, as it must be an object"),
        (r#"{"hooks": [{"command": "true"}]}"#, "`hooks` is ignored, as it must be an object"),
        (r#"{"deny": ["Bash(rm:*)"]}"#, "`deny` is ignored; bans go in"),
        (r#"{"permissions": {"Deny": ["Bash(rm:*)"]}}"#, "`Deny` is ignored; bans go in"),
        (r#"{"permissions": {"deny": ["Bahs(rm:*)"]}}"#, "cannot be translated, and does not hold"),
        (r#"{"permissions": {"deny": ["Bash(rm:*), Bash(mv:*)"]}}"#, "cannot be translated, and does not hold"),
    ] {
        let home = Home::new();
        home.write(SETTINGS, contents);
        assert_contains(&home.run(&answering(), &["--no-profile"]).ok().stderr, fault);
        home.brant(&["trust"]).fails(1, fault);
    }
}

#[test]
fn going_on_asks_about_this_projects_files_and_not_the_newest_sessions() {
    let home = Home::new();
    let model = answering();
    home.write(SETTINGS, hook("Stop", "", "echo mine").to_string());
    home.write("other/.claude/settings.json", hook("Stop", "", "echo another's").to_string());
    home.run(&model, &[]).ok();
    home.run(&model, &[]).dir(home.path("other")).ok();
    let terminal = home.brant(&["-c"]).model(&model).on_terminal(120);
    assert_contains(&terminal.sees("Trust this file?").screen(), "echo mine");
}

#[test]
fn the_banner_says_what_was_loaded_and_doctor_what_was_skipped() {
    let home = Home::new();
    let model = answering();
    let permissions = json!({"allow": ["Bash(ls:*)", "WebSearch"], "defaultMode": "plan"});
    home.write(SETTINGS, json!({"permissions": permissions, "statusLine": {}}).to_string());
    home.write("work/CLAUDE.md", "Be brief.");
    home.write("work/.claude/commands/ship.md", "Ship it.");
    home.write("work/.claude/rules/style.md", "Tabs.");
    home.write("work/.claude/skills/team/review/SKILL.md", "---\ndescription: d\n---\nReview.");

    let mut terminal = home.brant(&["session"]).model(&model).on_terminal(120);
    terminal.sees("This project has a setup for Claude Code").sees(crate::terminal::LISTENING).press("2\r");
    terminal.sees("loaded CLAUDE.md, 1 command, 1 rule").at_prompt().press("/exit\r");
    terminal.ends(0);

    let report = unwrapped(&home.brant(&["doctor"]).model(&model).ok().stdout);
    assert_contains(&report, "loaded CLAUDE.md, 1 command, 1 rule");
    assert_contains(&report, "statusLine, permissions.defaultMode");
    assert_contains(&report, "`allow` rules with no counterpart: \"WebSearch\"");
    assert_contains(&report, ".claude/rules");
    assert_contains(&report, "skills/team; each must lie directly in `skills`");
}
