//! One table of calls, and each way in which a call can reach the gate. A new way is one more test at the end.

use super::*;
use crate::support::Run;
use crate::support::model::call;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Allow,
    Ask,
    Deny,
}
use Verdict::{Allow, Ask, Deny};

const MODES: [&str; 4] = ["auto", "smart_approve", "approve", "chat"];

/// A tool, its command or path, and its verdict in the first three modes. `chat` denies all.
const TABLE: [(&str, &str, [Verdict; 3]); 12] = [
    ("shell", "echo a && env echo b", [Allow, Allow, Allow]),
    ("shell", "ls | wc -l", [Allow, Allow, Ask]),
    ("shell", "echo $(touch made)", [Allow, Ask, Ask]),
    ("shell", "echo a; sh -c 'git -C . push'", [Deny, Deny, Deny]),
    ("shell", "echo 'unclosed", [Deny, Deny, Deny]),
    ("shell", "echo a > keys/new", [Deny, Deny, Deny]),
    ("shell", "nohup rmdir keys", [Deny, Deny, Deny]),
    ("read", "notes", [Allow, Allow, Ask]),
    ("read", "src/../.env", [Deny, Deny, Deny]),
    ("write", "src/new", [Allow, Allow, Allow]),
    ("write", "src/link/new", [Deny, Deny, Deny]),
    ("write", "src/../new", [Allow, Ask, Ask]),
];

/// A home with the table's rules and files, and a mode.
struct Stage {
    home: Home,
    mode: &'static str,
    /// The name to give the session.
    name: String,
}

impl Stage {
    fn prepare(&self, run: Run) -> Run {
        run.env("BRANT_MODE", self.mode).env("BRANT_POLICY_FILE", self.home.path("policy.yaml"))
    }

    fn run(&self, model: &Model) -> Run {
        self.prepare(self.home.run(model, &["-n", &self.name]))
    }

    fn audits(&self) -> Vec<Value> {
        audits(&self.home, &["-n", &self.name])
    }
}

type Calls<'a> = &'a [(&'a str, Value)];

/// `route` has the model make the calls, refuses what it is asked, and gives the stored verdicts. Only the last of the
/// calls may be one that needs approval, as that can end the run.
fn check(route: impl Fn(&Stage, Calls<'_>) -> Vec<Value>) {
    for (column, mode) in MODES.into_iter().enumerate() {
        let home = with_rules(json!({
            "always_allow": ["shell(echo *)", "shell(git *)", "shell(rmdir *)", "write(src/**)", "delegate"],
            "never_allow": ["shell(git push*)", "read(.env)", "write(keys/**)"],
        }));
        home.write("policy.yaml", "deny: [shell(rmdir *)]");
        ["notes", ".env", "keys/old", "src/old"].iter().for_each(|file| drop(home.write(&format!("work/{file}"), "x")));
        let link = home.path("work/src/link");
        let has_link = brant_system::files::symlink("../keys".as_ref(), &link).is_ok() && link.is_symlink();
        assert!(has_link || cfg!(windows), "only Windows may refuse to make a link");
        let mut stage = Stage { home, mode, name: String::new() };
        let rows = TABLE.map(|(tool, input, verdicts)| (tool, input, verdicts.get(column).copied().unwrap_or(Deny)));
        let rows: Vec<_> = rows.into_iter().filter(|(_, input, _)| has_link || !input.contains("link")).collect();
        for (index, rows) in rows.split_inclusive(|row| row.2 == Ask).enumerate() {
            stage.name = format!("part {index}");
            let calls: Vec<_> = rows.iter().map(|(tool, input, _)| (*tool, arguments(tool, input))).collect();
            let audits = route(&stage, &calls);
            let seen: Vec<_> = rows.iter().zip(&audits).map(|(row, audit)| (row.0, row.1, verdict(audit))).collect();
            assert_eq!(seen, rows, "in {mode}: {audits:#?}");
        }
        let made = ["src/new", "made", "new", "keys/new"].map(|file| stage.home.path("work").join(file).exists());
        assert_eq!(made, [mode != "chat", mode == "auto", mode == "auto", false], "in {mode}");
    }
}

fn arguments(tool: &str, input: &str) -> Value {
    match tool {
        "shell" => json!({"command": input}),
        "write" => json!({"path": input, "content": "x"}),
        _ => json!({"path": input}),
    }
}

fn verdict(audit: &Value) -> Verdict {
    match audit["allowed"] == true {
        _ if audit["by"] == "user" || audit["rule"] == "needs approval" => Ask,
        true => Allow,
        false => Deny,
    }
}

/// Denies whatever is asked, until the run ends.
fn deny_on_terminal(run: Run) {
    let mut pty = run.on_terminal(120);
    pty.until("a question or the end", |screen| screen.contains("Enter to confirm") || screen.contains("Finished"));
    if !pty.screen().contains("Finished") {
        pty.press(if pty.screen().contains("3 Deny") { "3\r" } else { "2\r" });
    }
    pty.ends(0);
}

#[test]
fn headless() {
    check(|stage, made| {
        stage.run(&Model::script([calls(made), text("Finished")])).output();
        stage.audits()
    });
}

#[test]
fn on_a_terminal() {
    check(|stage, made| {
        deny_on_terminal(stage.run(&Model::script([calls(made), text("Finished")])));
        stage.audits()
    });
}

#[test]
fn in_an_editor() {
    check(|stage, made| {
        let model = Model::script([calls(made), text("Finished")]);
        let mut peer = stage.prepare(stage.home.brant(&["acp"]).model(&model)).peer(json!({}));
        peer.choose("reject_once");
        let id = peer.open(&stage.home.path("work"));
        peer.prompt(&id, "go");
        audits(&stage.home, &["--session-id", &id])
    });
}

#[test]
fn in_a_recipe() {
    check(|stage, made| {
        stage.home.write("work/r.yaml", "title: T\ndescription: D\nprompt: Work\n");
        let model = Model::script([calls(made), text("Finished")]);
        stage.prepare(stage.home.brant(&["run", "--recipe", "r.yaml", "-n", &stage.name]).model(&model)).output();
        stage.audits()
    });
}

#[test]
fn in_a_scheduled_job() {
    check(|stage, made| {
        stage.home.write("work/r.yaml", "title: T\ndescription: D\nprompt: Work\n");
        let schedule = |args: &[&str]| stage.home.brant(&[&["schedule"], args, &["--id", &stage.name]].concat());
        schedule(&["add", "--cron", "@daily", "--recipe-source", "r.yaml"]).ok();
        stage.prepare(schedule(&["run-now"]).model(&Model::script([calls(made), text("Finished")]))).output();
        stage.audits()
    });
}

#[test]
fn in_a_subagent() {
    check(|stage, made| {
        let delegate = call("delegate", json!({"instructions": "Work"}));
        stage.run(&Model::script([delegate, calls(made), text("Reported"), text("Finished")])).output();
        match stage.mode {
            // No subagent starts, so its calls share the verdict on `delegate`.
            "chat" => vec![stage.audits().remove(0); made.len()],
            _ => audits(&stage.home, &["--session-id", &next_session(stage)]),
        }
    });
}

/// The id of the session that was made after the stage's own.
fn next_session(stage: &Stage) -> String {
    let export = stage.home.brant(&["session", "export", "-n", &stage.name, "--format", "json"]).ok().json();
    let (day, number) = export["id"].as_str().unwrap().split_once('_').unwrap();
    format!("{day}_{}", number.parse::<u32>().unwrap() + 1)
}

#[test]
fn a_subagent_in_another_folder_does_not_move_the_rules() {
    let home = with_rules(json!({"always_allow": ["delegate", "write(src/**)"]}));
    home.write("work/sub/file", "");
    let write = |path| call("write", arguments("write", path));
    let delegate = call("delegate", json!({"instructions": "Work", "working_dir": "sub"}));
    let model = Model::script([delegate, write("../src/a"), write("src/a")]);
    home.run(&model, &["--mode", "approve"]).fails(1, "/work/sub/src/**)`");
    assert_eq!(["work/src/a", "work/sub/src/a"].map(|file| home.path(file).exists()), [true, false]);
}

#[test]
fn a_ban_on_a_command_binds_every_tool_that_runs_one() {
    let home = with_rules(json!({"never_allow": ["shell(touch banned)"]}));
    let script = |script| ("computercontroller__automation_script", json!({"language": "shell", "script": script}));
    let model = Model::script([calls(&[script("true; touch banned"), script("touch free")]), text("Finished")]);
    home.run(&model, &["--with-builtin", "computercontroller"]).ok();
    assert_eq!(["work/banned", "work/free"].map(|file| home.path(file).exists()), [false, true]);
}
