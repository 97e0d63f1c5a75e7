//! `review`: what each pass is shown, where findings point, and how it ends.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::model::{error, text};
use crate::support::{Home, Model, Run, assert_contains};

/// A repository with an edit, a deletion, a rename, a binary file and an untracked one.
fn repository() -> Home {
    let home = Home::new();
    let script = r"git init -q; git config user.name t; git config user.email t@example.com; git config diff.noprefix true
        mkdir src; seq 100 > src/a.rs; echo old > gone; seq 9 > from; printf '\0' > bin; git add .; git commit -qm one
        sed -i s/^50$/fifty/ src/a.rs; rm gone; git mv from to; printf '\0\0' > bin; echo sk-test-key > 'né w.txt'
        echo '*.rs -diff' > .git/info/attributes";
    let mut sh = Command::new("sh");
    assert!(
        sh.args(["-ec", script]).current_dir(home.path("work")).env("HOME", home.path("")).status().unwrap().success()
    );
    home
}

fn review(home: &Home, model: &Model, args: &[&str]) -> Run {
    home.brant(&[&["review"], args].concat()).model(model)
}

/// Answers with `findings` when it is shown `path`.
fn finder(path: &'static str, findings: Value) -> Model {
    Model::new(move |_, request| match request.texts("user").concat().contains(&format!("File: {path}")) {
        true => text(&format!("Here {{it}} is:\n```json\n{}\n```", json!({"findings": findings}))),
        false => text(r#"{"findings": []}"#),
    })
}

#[test]
fn findings_point_into_the_diff() {
    let home = repository();
    let model = finder(
        "src/a.rs",
        json!([
            {"severity": "HIGH", "path": "b/src/a.rs", "line_start": "50", "line_end": 900, "summary": "A word"},
            {"severity": "medium", "path": "a.rs", "line_start": 2, "summary": "Far \u{1b}[2J off"},
            {"severity": "low", "path": "src/a.rs", "line_start": 50, "summary": "Small"},
            {"severity": "critical", "path": "other.rs", "line_start": 1, "summary": "Invented"},
        ]),
    );
    let output = review(&home, &model, &[]).dir(home.path("work/src")).ok();
    let lines: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let finding = |start, end, severity, summary| json!({"path": "src/a.rs", "line_start": start, "line_end": end, "severity": severity, "summary": summary, "check": "main"});
    assert_eq!(lines, [finding(47, 47, "medium", "Far \u{1b}[2J off"), finding(50, 53, "high", "A word")]);
    assert_contains(&output.stderr, "`other.rs` is not in its diff");
    let prompts: String = model.requests().iter().map(|request| request.texts("user").concat()).collect();
    for shown in ["      -50\n   50 +fifty\n", "File: gone\n@@\n    1 -old", "File: né w.txt\n@@\n    1 +"] {
        assert_contains(&prompts, shown);
    }
    assert!(model.requests().len() == 3 && model.last().tool_names().is_empty() && !prompts.contains("sk-test-key"));

    review(&home, &model, &["--fail-on", "critical"]).ok();
    let failed = review(&home, &model, &["--fail-on", "High", "--format", "text", "-f", "src"]).output().expect(1);
    assert_eq!(failed.stdout, "src/a.rs:47: medium: Far ␛[2J off [main]\nsrc/a.rs:50: high: A word [main]\n");
    assert_contains(&review(&home, &model, &["--summary-only", "HEAD"]).ok().stdout, "src/a.rs  +1  -1");
    assert_eq!(review(&home, &model, &["HEAD..HEAD"]).ok().stdout, "");
    review(&home, &model, &["--", "--output=x"]).fails(1, "git: ");
}

#[test]
fn checks_cover_their_folder_and_only_read() {
    let home = repository();
    let head = "\u{feff}---\r\nname: Names\r\nmodel: own\r\nturn-limit: '3'\r\ntools: [Grep, shell]\r\nseverity-default: High\r\n---\r\n";
    home.write("work/.gitignore", ".*");
    home.write("work/src/.agents/checks/n.md", format!("{head}Mind the names."));
    home.write("work/.agents/REVIEW.md", "House rule.");
    let model = finder("src/a.rs", json!([{"path": "src/a.rs", "line_start": 50, "summary": "Bad {0}"}]));
    let log = review(&home, &model, &["--checks-only", "--format", "sarif", "-i", "A refactor."]).ok().json();
    let (request, result) = (model.last(), &log["runs"][0]["results"][0]);
    assert_eq!([&result["ruleId"], &result["level"], &result["message"]["text"]], ["Names", "error", "Bad {{0}}"]);
    assert_eq!(
        (model.requests().len(), request.tool_names(), &request.json()["model"]),
        (1, vec!["search".into()], &json!("own"))
    );
    let prompt = request.texts("user").concat();
    assert_contains(&prompt, "Mind the names.\n\nFor the files in ./:\nHouse rule.\n\nA refactor.");
    assert!(!prompt.contains("File: gone"));

    home.write("work/.agents/checks/bad.md", "---\nturn-limit: many\n---\nText");
    review(&home, &model, &[]).fails(1, "bad.md: turn-limit: expected a whole number");
}

#[test]
fn a_failed_pass_is_never_a_clean_review() {
    let home = repository();
    for reply in [error(401, "no such key"), text("Looks good to me!"), text(r#"{"findings": "none"}"#)] {
        let model = Model::new(move |_, _| reply.clone());
        let output =
            review(&home, &model, &["--format", "sarif", "-f", "gone"]).fails(1, "not complete:\nmain (gone): ");
        assert_eq!(output.json()["runs"][0]["invocations"][0]["executionSuccessful"], false);
    }
    let second_try = Model::script([text("Fine."), text(r#"{"findings": []}"#)]);
    review(&home, &second_try, &["--no-orchestrate"]).ok();
}
