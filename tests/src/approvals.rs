//! The modes `accept_edits` and `plan`, and how far an approval reaches.

use serde_json::json;

use crate::support::model::{call, shell, text};
use crate::support::server::Response;
use crate::support::{Home, Model, assert_contains, symlink};
use crate::terminal::{LISTENING, sent, session};

fn write(path: &str) -> Response {
    call("write", json!({"path": path, "content": "one\n"}))
}

#[test]
fn accept_edits_passes_only_the_projects_plain_files() {
    let runs = |step: Response| {
        let (home, model) = (Home::new(), Model::script([step, text("ok")]));
        home.write("outside/kept", "");
        home.write("work/.git/config", "");
        symlink(home.path("outside"), home.path("work/link"));
        let _ = home.run(&model, &["--mode", "accept_edits"]).output();
        model.requests().len() == 2
    };
    for step in [write("a.txt"), write("src/deep/b.rs"), shell("echo one > a.txt"), shell("ls | wc -l")] {
        assert!(runs(step));
    }
    for path in ["../outside/a", "link/a", ".git/hooks/pre-commit", ".mcp.json", "src/.envrc"] {
        assert!(!runs(write(path)), "{path}");
    }
    for line in ["echo one > ../outside/a", "rm a.txt", "echo one > $name"] {
        assert!(!runs(shell(line)), "{line}");
    }
}

#[test]
fn plan_lets_nothing_change_whatever_is_allowed() {
    let model = Model::script([
        write("a.txt"),
        shell("touch made"),
        shell("./unknown"),
        text("It may change something."),
        shell("cat notes"),
        text("The plan"),
    ]);
    let home = Home::new();
    home.write("work/notes", "what was read");
    home.write(".config/brant/permission.yaml", "user: {always_allow: [shell, write], ask_before: ['shell(touch *)']}");
    home.run(&model, &["--mode", "plan"]).output().expect(0);
    let last = model.requests().pop().unwrap();
    let results = last.texts("tool");
    results[..3].iter().for_each(|result| assert_contains(result, "in plan mode, only what reads may run"));
    assert_contains(&results[3], "what was read");
    assert_contains(&last.texts("user")[0], "This turn is in plan mode");
    assert!(!home.path("work/a.txt").exists() && !home.path("work/made").exists());
}

#[test]
fn in_plan_neither_the_model_nor_a_question_lets_a_known_change_through() {
    for line in ["sed -i s/one/two/ a.txt", "perl -pi -e s/one/two/ a.txt", "npm install", "brant config set a b"] {
        let (home, model) = (Home::new(), Model::script([shell(line), text("READ_ONLY")]));
        home.write("work/a.txt", "one");
        home.write(".config/brant/permission.yaml", "user: {ask_before: ['shell(npm *)']}");
        home.run(&model, &["--mode", "plan"]).output().expect(0);
        assert_contains(&model.requests()[1].texts("tool")[0], "in plan mode, only what reads may run");
    }
}

#[test]
fn a_recipes_commands_do_not_run_in_plan() {
    let (home, model) = (Home::new(), Model::script([text("The plan")]));
    let retry = "retry: {max_retries: 1, checks: [{type: shell, command: touch made}]}";
    home.write("work/recipe.yaml", format!("title: t\ndescription: d\nprompt: go\n{retry}\n"));
    let run = home.brant(&["run", "--mode", "plan", "--recipe", "recipe.yaml"]).model(&model);
    run.fails(1, "cannot run in plan mode");
    assert!(!home.path("work/made").exists());
}

#[test]
fn an_accepted_plan_is_carried_out() {
    let (home, model) = (Home::new(), Model::script([text("First"), text("Second"), write("a.txt"), text("Done")]));
    let pty = session(&home, &model, &["--mode", "plan"]);
    pty.press("plan it\r").sees("Carry out this plan?").sees(LISTENING).press("3\r");
    pty.until("no question", |screen| !screen.contains("Carry out")).at_prompt();
    pty.press("again\r").sees("Second").sees(LISTENING).press("\r").sees("Done").sees("accept_edits");
    assert_eq!(home.read("work/a.txt"), "one\n");
    assert_eq!(sent(&model)[..3], ["plan it", "again", "I accept the plan. Carry it out."]);
}

#[test]
fn a_message_turns_a_plan_down_and_the_next_plan_is_offered() {
    let (home, model) = (Home::new(), Model::script([text("First"), text("Second"), text("Done")]));
    let pty = session(&home, &model, &["--mode", "plan"]);
    pty.press("plan it\r").sees(LISTENING).press("no, keep the API\r").sees("Second").sees(LISTENING);
    assert_contains(&model.last().texts("user")[1], "This turn is in plan mode");
    pty.press("\r").sees("Done");
    assert_eq!(sent(&model), ["plan it", "no, keep the API", "I accept the plan. Carry it out."]);
}

#[test]
fn no_stray_key_selects_an_answer_that_lasts() {
    let (home, model) = (Home::new(), Model::script([shell("touch made"), text("Done")]));
    let pty = session(&home, &model, &["--mode", "approve"]);
    // Up, Shift-Tab, and then a message that starts with a choice's number.
    pty.press("go\r").sees(LISTENING).press("\x1b[A\x1b[Z").sees(LISTENING);
    pty.until("Shift-Tab to have passed", |_| {
        home.brant(&["session", "list", "--format", "json"]).ok().stdout.contains("accept_edits")
    });
    pty.sees(LISTENING).press("2 things").sees("❯ 2 things").sees("↓ to answer").press("\x1b[B").sees("❯ 1 Allow\n");
    pty.press("\r").sees("✓ Allowed\n").sees("Done");
}

#[test]
fn a_tall_question_keeps_its_heading_and_its_selected_answer_in_sight() {
    let line = ["a", "b", "c", "d"].map(|name| format!("touch {}", name.repeat(70))).join("; ");
    let (home, model) = (Home::new(), Model::script([shell(&line), text("Done")]));
    let pty = home.brant(&["session", "--mode", "approve"]).model(&model).on_terminal(40);
    pty.at_prompt().master.resize(portable_pty::PtySize { rows: 24, cols: 40, ..Default::default() }).unwrap();
    pty.press("go\r").sees("? Allow shell?").sees("❯ 1 Allow").sees("7 Always allow");
    pty.press("2").sees("❯ 2 Allow for this session").sees("? Allow shell?").sees("7 Always allow");
    pty.press("\r").sees("Done").at_prompt().press("/permissions\r").sees("built in");
    assert_eq!(pty.screen().split_once("/permissions").unwrap().1.matches("this session").count(), 4);
}

#[test]
fn a_reason_can_be_typed_at_once_and_edited_and_esc_keeps_it() {
    let (home, model) = (Home::new(), Model::script([shell("touch made")]));
    let pty = session(&home, &model, &["--mode", "approve"]);
    pty.press("go\r").sees(LISTENING).press("4\rcall it wrong\x17other").sees("❯ call it other").press("\x1b");
    pty.sees("Cancelled").sees("/help").sees("❯ call it other");
}

#[test]
fn a_rule_for_the_project_allows_no_command_in_the_folder_next_to_it() {
    let home = Home::new();
    home.write("work/sub/a", "");
    home.write("other/a", "");
    home.write(".config/brant/project_permissions.yaml", format!("{:?}: ['shell(touch made)']", home.path("work")));
    home.write(".claude/settings.json", r#"{"permissions": {"allow": ["Bash(mkdir:*)"]}}"#);
    for command in ["touch made", "mkdir -p folder"] {
        for (step, status) in [
            (shell(&format!("cd sub && {command}")), 0),
            (shell(&format!("cd ../other && {command}")), 1),
            (call("shell", json!({"command": command, "cwd": home.path("other")})), 1),
        ] {
            home.run(&Model::script([step, text("Done")]), &["--mode", "accept_edits"]).output().expect(status);
        }
    }
    assert_eq!(std::fs::read_dir(home.path("other")).unwrap().count(), 1);
}

#[test]
fn a_refusal_can_say_why() {
    let (home, model) = (Home::new(), Model::script([shell("touch made"), text("Understood")]));
    let pty = session(&home, &model, &["--mode", "approve"]);
    pty.press("go\r").sees("Deny, and say why").sees(LISTENING).press("4\r");
    pty.sees("What should it do instead?").sees(LISTENING).press("call it other\r").sees("Understood");
    assert_eq!(sent(&model), ["go", "call it other"]);
    assert!(!home.path("work/made").exists());
}

#[test]
fn a_rule_for_the_project_holds_there_alone() {
    let (home, model) =
        (Home::new(), Model::new(|index, _| if index % 2 == 0 { shell("touch made") } else { text("Done") }));
    let mut pty = home.run(&model, &["--mode", "approve"]).on_terminal(80);
    pty.sees("Allow for this project  shell(touch made)").sees(LISTENING).press("5\r").sees("Done");
    pty.ends(0);
    home.run(&model, &["--mode", "approve"]).output().expect(0);
    assert_contains(&home.brant(&["permissions"]).output().expect(0).stdout, "shell(touch made)");
    assert!(!home.path(".config/brant/permission.yaml").exists());

    let file = ".config/brant/project_permissions.yaml";
    home.write(file, home.read(file).replace("/work", "/elsewhere"));
    home.run(&model, &["--mode", "approve"]).output().expect(1);
}

/// Three reads, six edits or writes, and six commands.
#[test]
fn a_task_of_fifteen_calls_needs_three_approvals_and_stores_no_rule() {
    let read = |path| call("read", json!({"path": path}));
    let edit = |path, before, after| call("edit", json!({"path": path, "before": before, "after": after}));
    let steps = [
        read("app.py"),
        shell("grep -n one app.py"),
        read("README.md"),
        edit("app.py", "one", "two"),
        write("tests/test_app.py"),
        shell("python -m pytest tests/test_app.py 2>&1 | tail -5"),
        shell("sed -n 1,2p app.py"),
        edit("app.py", "two", "three"),
        read("tests/test_app.py"),
        edit("tests/test_app.py", "one", "three"),
        shell("python -m pytest -q"),
        edit("README.md", "one", "three"),
        write("docs/changes.md"),
        shell("ruff check app.py"),
        shell("git add -A && git commit -m three"),
        text("Finished"),
    ];
    // A request without a call's history is the gate's question whether a command only reads.
    let model = Model::new(move |index, request| match request.texts("tool").len() {
        0 if index > 0 => text("It may change something."),
        done => steps[done].clone(),
    });
    let home = Home::new();
    home.write("work/app.py", "one\n");
    home.write("work/README.md", "one\n");
    let pty = session(&home, &model, &["--mode", "accept_edits"]);
    pty.press("go\r");
    for rules in ["shell(python -m pytest *)", "shell(ruff check *)", "shell(git add *), shell(git commit *)"] {
        pty.sees(&format!("Allow for this session  {rules}")).sees(LISTENING).press("2\r");
        pty.sees(&format!("Allowed for this session {rules}"));
    }
    pty.sees("Finished").at_prompt();
    assert_eq!(home.read("work/app.py"), "three\n");
    for file in ["permission.yaml", "project_permissions.yaml"] {
        assert!(!home.path(&format!(".config/brant/{file}")).exists());
    }
}
