//! `review`: what each pass is shown, where findings point, and how it ends.

use std::process::Command;

use serde_json::{Value, json};

use crate::limits::limit;
use crate::support::model::{error, text};
use crate::support::{Home, Model, Run, assert_contains};

/// A repository with an edit, a deletion, a rename, a binary file and an untracked one.
fn repository() -> Home {
    repository_after(
        r"git config diff.noprefix true
        mkdir src; seq 100 > src/a.rs; echo old > gone; seq 9 > from; printf '\0' > bin; git add .; git commit -qm one
        sed -i s/^50$/fifty/ src/a.rs; rm gone; git mv from to; printf '\0\0' > bin; echo sk-test-key > 'né w.txt'
        echo '*.rs -diff' > .git/info/attributes",
    )
}

fn repository_after(script: &str) -> Home {
    let home = Home::new();
    home.write(".gitconfig", "[user]\nname = t\nemail = t@example.com\n");
    let mut sh = Command::new("sh");
    sh.args(["-ec", &format!("git init -q\n{script}")]).current_dir(home.path("work")).env("HOME", home.path(""));
    let output = sh.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    home
}

fn content_model() -> Model {
    Model::new(|_, _| text(r#"{"findings": []}"#))
}

fn prompts(model: &Model) -> String {
    model.requests().iter().map(|request| request.texts("user").concat()).collect()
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
        ]),
    );
    let output = review(&home, &model, &[]).dir(home.path("work/src")).ok();
    let lines: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let finding = |start, end, severity, summary| json!({"path": "src/a.rs", "line_start": start, "line_end": end, "severity": severity, "summary": summary, "check": "main"});
    assert_eq!(lines, [finding(47, 47, "medium", "Far \u{1b}[2J off"), finding(50, 53, "high", "A word")]);
    let prompts: String = model.requests().iter().map(|request| request.texts("user").concat()).collect();
    for shown in ["      -50\n   50 +fifty\n", "File: gone\n@@\n    1 -old", "File: né w.txt\n@@\n    1 +"] {
        assert_contains(&prompts, shown);
    }
    assert!(model.requests().len() == 3 && !prompts.contains("sk-test-key"));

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

#[test]
#[cfg(target_os = "linux")]
fn text_is_read_however_it_is_stored() {
    let home = repository_after(
        r"printf '\377\376a\0\n\0' > wide.ps1; printf 'caf\351 = 1\n' > old.py; git add .; git commit -qm one
        printf '\377\376a\0\n\0\351\0\n\0' > wide.ps1; printf 'caf\351 = 2\n' > old.py; printf 'cr\350me = 3\n' > new.py
        printf 'echo a script with one NUL in it # \0\n' > nul.sh; git add nul.sh
        echo named > $(printf 'caf\351.txt'); ln -s ../elsewhere link; printf '\211PNG\0\0\0' > image.png",
    );
    let model = content_model();
    let output = review(&home, &model, &["--fail-on", "high", "-q"]).ok();
    let prompts = prompts(&model);
    for line in ["1 +crème = 3", "1 +café = 2", "2 +é", "1 +echo a script", "1 +named", "1 +../elsewhere"] {
        assert_contains(&prompts, line);
    }
    assert_eq!(output.stderr, "Binary, so not read: image.png\n");
}

#[test]
fn text_that_was_not_read_is_never_a_clean_review() {
    let check = |script: &str, args: &[&str], message: &str| {
        let (home, model) =
            (repository_after(&format!("echo a > a; git add a; git commit -qm one; {script}")), content_model());
        review(&home, &model, &[&["--fail-on", "high", "-q"], args].concat()).fails(1, message);
        assert!(!prompts(&model).contains("hunter"));
        (home, model)
    };
    let nested = "git init -q lib; echo a > lib/a; git -C lib add a; git -C lib commit -qm one";
    let (home, model) = check(nested, &[], "lib/ was not read: it is a repository of its own");
    review(&home, &model, &["--fail-on", "high", "--files", ":/", ":/!lib"]).ok();
    check(&format!("{nested}; git add lib; echo b > lib/a"), &[], "lib was not read: it is a submodule");
    check("seq 2000000 > long", &[], "long was not read: it is over 8 MB");
    check("echo b > a", &["--files", "a", "scr"], "`scr` matches no file");
    let ban = "mkdir -p ~/.config/brant; echo 'user: {never_allow: [read(notes)]}' > ~/.config/brant/permission.yaml";
    check(&format!("{ban}; echo hunter > notes"), &[], "notes was not read");
}

#[test]
#[cfg(target_os = "linux")]
fn what_cannot_be_opened_is_never_a_clean_review() {
    let mut home = repository_after("mkdir closed; echo a > closed/a; echo b > locked; chmod 0 closed locked");
    // Without this, root could read them all the same.
    home.starter = vec!["unshare".into(), "-U".into()];
    let output = review(&home, &content_model(), &["--fail-on", "high"]).output();
    std::fs::set_permissions(home.path("work/closed"), std::os::unix::fs::PermissionsExt::from_mode(0o700)).unwrap();
    let output = output.expect(1);
    assert_contains(&output.stderr, "closed/ was not read: Permission denied");
    assert_contains(&output.stderr, "locked was not read: Permission denied");
}

#[test]
fn a_long_diff_is_read_in_parts_and_never_as_a_summary() {
    let (home, model) = (repository_after("seq 40000 > long").capped(), content_model());
    review(&home, &model, &[]).ok();
    let most = limit("review::PASS_BYTES");
    assert!(model.requests().iter().all(|request| request.texts("user").concat().len() < most + 5000));
    let prompts = prompts(&model);
    let is_added = |line: &&str| line.trim_start().split_once(" +").is_some_and(|(number, text)| number == text);
    assert_eq!((model.requests().len(), prompts.lines().filter(is_added).count()), (3, 40_000));

    let home = repository_after("seq 4000 > long");
    let too_long = error(400, "This model's maximum context length is 8192 tokens");
    let model = Model::new(move |index, _| if index == 0 { too_long.clone() } else { text(r#"{"findings": []}"#) });
    review(&home, &model, &["--fail-on", "high"]).fails(1, "the review is not complete");
}

#[test]
fn a_finding_outside_the_diff_counts() {
    let home = repository();
    let caller =
        json!({"severity": "critical", "path": "./lib/caller.rs", "line_start": 9, "summary": "Still calls it"});
    let model = finder("src/a.rs", json!([caller]));
    let output = review(&home, &model, &["--fail-on", "high", "--format", "text"]).output().expect(1);
    assert_eq!(output.stdout, "lib/caller.rs:9: critical: Still calls it [main]\n");
}

#[test]
fn no_finding_is_lost_in_an_unclear_answer() {
    let home = repository();
    let finding = |severity: Value| json!({"findings": [{"severity": severity, "path": "gone", "summary": "Bad"}]});
    let none = r#"{"findings": []}"#;
    for answer in [
        finding(json!("blocker")).to_string(),
        finding(Value::Null).to_string(),
        format!("{} and for the rest {none}", finding(json!("high"))),
        format!("{none} {} {}", "{ ".repeat(200), finding(json!("high"))),
        format!(r#"Not {none} but {{"findings": [{{"severity": "high", "summary": "A "quote""}}]}}"#),
    ] {
        let reply = text(&answer);
        let model = Model::new(move |_, _| reply.clone());
        assert_eq!(review(&home, &model, &["--fail-on", "high", "-f", "gone"]).output().status, Some(1), "{answer}");
    }
}

#[test]
fn the_main_pass_reads_and_searches_the_repository_and_nothing_else() {
    let home = repository_after("echo 'old()' > caller; echo old > lib; git add .; git commit -qm one; echo new > lib");
    home.write("outside", "private");
    let read = |path| ("read", json!({"path": path}));
    let looks = [("search", json!({"pattern": "old"})), read("../outside"), read(".git/config")];
    let model = Model::script([crate::support::model::calls(&looks), text(r#"{"findings": []}"#)]);
    review(&home, &model, &[]).ok();
    assert_eq!(model.last().tool_names(), ["read", "search", "tree"]);
    let results = model.last().tool_results();
    assert_eq!(results[0], "caller:1:old()");
    assert!(results[1..].iter().all(|result| result.contains("only the project's own files")), "{results:?}");
}
