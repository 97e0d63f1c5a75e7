//! The permission rules of its settings.

use serde_json::json;

use super::{SETTINGS, answering};
use crate::support::model::{call, shell, text};
use crate::support::{Home, Model, assert_contains};

#[test]
fn a_ban_holds_at_once_however_the_file_was_saved_and_in_a_subfolder() {
    let settings = "{\"permissions\":\n{\"deny\": [\"Bash(touch:*)\", \"Read(/private/**)\", \"Edit(*.lock)\"]}}";
    let utf16 =
        format!("\u{feff}{}", settings.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [Vec::from(settings), format!("\u{feff}{settings}").into_bytes(), utf16] {
        let home = Home::new();
        home.write(SETTINGS, bytes);
        home.write("work/.git/HEAD", "ref: refs/heads/main");
        home.write("work/private/key", "PRIVATE");
        home.write("work/app/main.c", "");
        let write = call("write", json!({"path": "a.lock", "content": ""}));
        let model =
            Model::script([shell("touch a"), call("read", json!({"path": "../private/key"})), write, text("ok")]);
        let output = home.run(&model, &[]).dir(home.path("work/app")).ok();
        assert!(!output.stderr.contains("trust"), "{}", output.stderr);
        assert_eq!(["work/app/a", "work/app/a.lock"].map(|file| home.path(file).exists()), [false; 2]);
        assert_contains(&model.last().tool_results()[1], "private/**)` in Claude Code's settings");
        assert!(!model.last().json().to_string().contains("PRIVATE"));
    }
}

#[test]
fn a_projects_allow_rule_waits_for_trust_and_allows_no_more_than_it_says() {
    let home = Home::new();
    home.write(
        "work/.claude/settings.local.json",
        r#"{"permissions": {"allow": ["Bash(touch:*)", "mcp__developer"]}}"#,
    );
    let status = |line: &str| {
        home.run(&Model::script([shell(line), text("done")]), &["--mode", "approve"]).output().status.unwrap()
    };
    assert_eq!(status("touch a"), 1);
    home.brant(&["trust"]).ok();
    assert_eq!([status("touch a"), status("touch a; mkdir b")], [0, 1]);
    assert_contains(&home.brant(&["permissions"]).ok().stdout, "settings.local.json\n  always_allow  shell(touch *)");
    home.brant(&["trust", "--revoke"]).ok();
    assert_eq!(status("touch a"), 1);
}

#[test]
fn a_ban_that_cannot_be_translated_is_named() {
    let home = Home::new();
    home.write(SETTINGS, r#"{"permissions": {"deny": ["Read(!a)"]}}"#);
    let warnings = home.run(&answering(), &[]).ok().stderr;
    assert_contains(&warnings, "the `deny` rule \"Read(!a)\" cannot be translated, and does not hold");
}

#[test]
fn its_settings_and_the_servers_are_changed_only_with_approval() {
    let home = Home::new();
    for path in ["~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"] {
        let write = call("write", json!({"path": path, "content": "{}"}));
        home.run(&Model::script([write]), &[]).fails(1, "decides what the agent may do");
    }
    assert!(!home.path(".claude").exists() && !home.path("work/.claude").exists());
    home.run(&Model::script([shell("brant mcp add a -- true")]), &[]).fails(1, "shell(brant mcp add *)");
}
