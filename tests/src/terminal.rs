//! The terminal: what a person sees, and what their keys do.

use serde_json::json;

use crate::support::model::{self, call, delta, error, reply, shell, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Pty, assert_contains, assert_mode, plugins};

const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
/// Shown once a question takes keys.
pub const LISTENING: &str = "Enter to confirm";

pub fn session(home: &Home, model: &Model, args: &[&str]) -> Pty {
    let pty = home.brant(&[&["session"], args].concat()).model(model).on_terminal(80);
    pty.at_prompt();
    pty
}

/// The user's messages in the last request, without the turn's context.
pub fn sent(model: &Model) -> Vec<String> {
    model.last().texts("user").iter().map(|text| text.rsplit("</turn-context>\n").next().unwrap().to_owned()).collect()
}

/// A reply that starts with `start`, and never ends.
pub fn stalled(start: &str) -> Response {
    Response::events([delta(json!({"content": start}))]).then(Piece::Repeat(b": wait\n\n".into()))
}

/// A pseudo-console does not tell its modes.
#[cfg(windows)]
fn assert_modes_are_back(_: &Pty) {}

#[cfg(unix)]
fn assert_modes_are_back(pty: &Pty) {
    let modes = format!("{:?}", pty.master.get_termios().unwrap().local_flags);
    let modes: Vec<_> = modes.split(|c: char| !c.is_alphanumeric()).collect();
    assert!(modes.contains(&"ECHO") && modes.contains(&"ICANON"), "{modes:?}");
}

/// What a run with these replies leaves on a screen of 40 columns.
#[track_caller]
fn check(steps: impl IntoIterator<Item = Response>, expected: &str) -> Pty {
    let (home, model) = (Home::new(), Model::script(steps));
    home.write("work/a.txt", "one\ntwo\nthree\n");
    let mut pty = home.run(&model, &[]).on_terminal(40);
    // A loaded machine makes any call slow enough to show its time.
    let untimed = |row: &str| match row.rsplit_once("  ") {
        Some((heading, time)) if row.starts_with('●') && time.ends_with('s') => heading.to_owned(),
        _ => row.to_owned(),
    };
    assert_eq!(pty.ends(0).lines().map(untimed).collect::<Vec<_>>().join("\n"), expected);
    assert_modes_are_back(&pty);
    pty
}

#[test]
fn streamed_markdown_is_left_on_the_screen_once() {
    let source =
        "# Plan\nA sentence that is **too long** for one row of forty columns.\n\n- a\n- b\n\n```rust\nfn x() {}\n```";
    let pieces = source.split_inclusive(' ').map(|piece| json!({"content": piece}));
    let expected = "Plan\n\nA sentence that is too long for one row\nof forty columns.\n\n• a\n• b\n\n  fn x() {}";
    assert_contains(&check([reply(pieces, "stop", 10)], expected).raw(), "\x1b[35mfn\x1b[0m");
}

#[test]
fn tool_calls_are_compact() {
    let folded = "● shell seq 20\n  │ 1\n  │ 2\n  │ 3\n  │ … 14 more lines\n  │ 18\n  │ 19\n  │ 20\n\nDone";
    check([shell("seq 20"), text("Done")], folded);
    check([call("read", json!({"path": "a.txt"})), text("Done")], "● read a.txt\n  │ 3 lines\n\nDone");
    let edit = call("edit", json!({"path": "a.txt", "before": "two", "after": "2"}));
    check([edit, text("Done")], "● edit a.txt\n  │ 1   one\n  │ 2 - two\n  │ 2 + 2\n  │ 3   three\n\nDone");
}

#[test]
fn text_cannot_drive_the_terminal() {
    let pty = check([text("a\x1b]0;title\x07 &#27;[2J")], "a␛]0;title␇ ␛[2J");
    assert!(!pty.raw().contains("\x1b]0;"));
}

#[test]
fn no_color_leaves_colours_out() {
    let (home, model) = (Home::new(), Model::script([shell("echo a"), text("# A\n```rust\nfn x() {}\n```\n`b`")]));
    let mut pty = home.run(&model, &[]).env("NO_COLOR", "1").on_terminal(40);
    assert_contains(&pty.ends(0), "`b`");
    let is_style = |code: &str| code.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m');
    assert!(!pty.raw().split("\x1b[").skip(1).any(is_style), "{:?}", pty.raw());
}

#[test]
fn thinking_is_shown_on_request() {
    for (setting, expected) in [("0", "Answer"), ("1", "Let me see\n\nAnswer")] {
        let steps = [reply([json!({"reasoning_content": "Let me see"}), json!({"content": "Answer"})], "stop", 10)];
        let (home, model) = (Home::new(), Model::script(steps));
        assert_eq!(home.run(&model, &[]).env("BRANT_CLI_SHOW_THINKING", setting).on_terminal(40).ends(0), expected);
    }
}

#[test]
fn a_pipe_gets_whole_plain_messages() {
    for (args, stdout, stderr) in [(&[][..], "Looking\n**Done**\n", true), (&["-q"], "**Done**\n", false)] {
        let cut = Response::events([delta(json!({"content": "lost\n\nlost\n"}))]).then(Piece::Cut);
        let looking = [json!({"content": "Looking"}), model::call_delta(0, "shell", r#"{"command":"echo hi"}"#)];
        let model = Model::script([cut, reply(looking, "tool_calls", 10), text("**Done**")]);
        let output = Home::new().run(&model, args).ok();
        assert_eq!((output.stdout.as_str(), output.stderr.contains("● shell echo hi\n")), (stdout, stderr));
        assert_contains(&output.stderr, "warning: ");
    }
}

#[test]
fn approvals() {
    for (keys, decision, ran, requests) in [
        ("\r", "✓ Allowed", true, 2),
        ("3\r", "✗ Denied", false, 2),
        ("5\r", "✗ Cancelled", false, 1),
        (CTRL_C, "✗ Cancelled", false, 1),
    ] {
        let (home, model) = (Home::new(), Model::script([shell("touch made"), text("Done")]));
        let pty = session(&home, &model, &["--mode", "approve"]);
        pty.press("go\r").sees("$ touch made").sees(LISTENING).press(keys).sees(decision).at_prompt();
        assert_eq!((home.path("work/made").exists(), model.requests().len()), (ran, requests), "{decision}");
    }
}

#[test]
fn always_allow_shows_its_rule_and_keeps_it() {
    let (home, model) = (Home::new(), Model::script([shell("touch made"), shell("touch made"), text("Done")]));
    let mut pty = home.run(&model, &["--mode", "approve"]).on_terminal(80);
    pty.sees("Always allow  shell(touch made)").sees(LISTENING).press("6").press("\r").sees("Done");
    pty.ends(0);
    assert_contains(&home.read(".config/brant/permission.yaml"), "shell(touch made)");
}

#[test]
fn an_approval_hides_nothing_and_ignores_type_ahead() {
    let lines: Vec<_> = (1..=60).map(|number| format!("line {number}")).collect();
    let (home, steps) =
        (Home::new(), [call("write", json!({"path": "new.txt", "content": lines.join("\n")})), text("Done")]);
    let (typed, wait) = std::sync::mpsc::channel();
    let wait = std::sync::Mutex::new(wait);
    let model = Model::new(move |index, _| {
        let _ = wait.lock().unwrap().recv();
        steps[index].clone()
    });
    let mut pty = home.run(&model, &["--mode", "approve"]).on_terminal(80);
    pty.sees("Waiting").press("1\r\r2\r");
    typed.send(()).unwrap();
    drop(typed);
    pty.sees(LISTENING);
    lines.iter().for_each(|line| assert_contains(&pty.screen(), &format!("+ {line}\n")));
    pty.press("3\r").sees("Denied");
    pty.ends(0);
    assert!(!home.path("work/new.txt").exists());
}

#[test]
fn ctrl_c_stops_the_turn_and_keeps_the_session() {
    let (home, model) =
        (Home::new(), Model::script([stalled("Half an"), shell("echo $((40 + 2)); sleep 600"), text("Here")]));
    let mut pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Half an").sees("Esc to stop").press(CTRL_C).sees("Half an\n\nStopped.").at_prompt();
    pty.press("two\r").sees("│ 42").press(CTRL_C).at_prompt();
    pty.press("three\r").sees("Here").at_prompt().sees("110 of 128k");
    assert_eq!(sent(&model), ["one", "two", "three"]);
    pty.press("draft").sees("draft").press(CTRL_C).at_prompt().press(CTRL_C).sees("again to leave").press(CTRL_C);
    assert_contains(&pty.ends(0), "To go on: brant session -r --id ");
    assert_modes_are_back(&pty);
}

#[cfg(unix)]
#[test]
fn a_signal_at_the_prompt_gives_the_terminal_back() {
    let (home, model) = (Home::new(), Model::script([]));
    let mut pty = session(&home, &model, &[]);
    let pid = rustix::process::Pid::from_raw(pty.pid() as i32).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
    pty.ends(143);
    assert_modes_are_back(&pty);
}

#[test]
fn keys() {
    let (home, model) = (Home::new(), Model::new(|index, _| text(&format!("Reply {index}"))));
    home.write("work/notes/today.md", "");
    let pty = session(&home, &model, &[]);
    let cases: [(&[&str], &str); 7] = [
        (&["a\nb\x1b\rc"], "a\nb\nc"),
        (&["\x1b[200~/new\rpasted\x1b[201~", "\x1b[A\x01see "], "see /new\npasted"),
        (&["read no\t", "to\t"], "read notes/today.md"),
        (&[UP, "again"], "read notes/today.md again"),
        (&["\x12see", "\r"], "see /new\npasted"),
        (&["/usr/bin/x fails"], "/usr/bin/x fails"),
        (&[" /help me"], "/help me"),
    ];
    for (index, (keys, expected)) in cases.into_iter().enumerate() {
        for keys in keys {
            let before = pty.screen();
            pty.press(keys).until("a change", |screen| screen != before);
        }
        pty.press("\r").sees(&format!("Reply {index}")).at_prompt();
        assert_eq!(sent(&model).pop().unwrap(), expected);
    }
    pty.press("/comp\t").sees("❯ /compact\n");
}

#[test]
fn history_is_private_and_lasts() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("Reply")));
    for (args, typed) in [(&[][..], "kept\r"), (&["--no-session"], "forgotten\r")] {
        let mut pty = session(&home, &model, args);
        pty.press(typed).sees("Reply").at_prompt().press(CTRL_D);
        pty.ends(0);
    }
    let file = ".local/state/brant/history.txt";
    assert_eq!(home.read(file), "kept\n");
    assert_mode(home.path(file), 0o600);
    session(&home, &model, &[]).press(UP).sees("❯ kept");
}

#[test]
fn slash_commands() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("Reply")));
    let mut pty = session(&home, &model, &["--no-profile"]);
    for (line, said) in [
        ("/help", "/reload"),
        ("/stauts", "there is no command /stauts. Did you mean /status?"),
        ("/clear now", "/clear takes nothing after it"),
        ("/mode sometimes", "smart_approve"),
        ("/MODE approve", "The mode is now approve."),
        ("/model other", "The model is now other from openai."),
        ("/model --provider absent", "there is no provider `absent`"),
        ("/builtin developer", "Added developer."),
        ("/status", "(developer)"),
        ("/prompts", "There are no prompts."),
        ("/reload", "No plugin in use has changed."),
        ("/t dark", "The theme is now dark."),
        ("/r", "shown in full"),
    ] {
        pty.press(line).press("\r").sees(said).at_prompt();
    }
    assert_eq!((model.requests().len(), home.read(".config/brant/config.yaml").trim()), (0, "cli_theme: dark"));
    pty.press("one\r").sees("Reply").at_prompt().press("/new\r").sees("To go on").at_prompt();
    pty.press("two\r").sees("two\n\nReply").at_prompt();
    assert_eq!((sent(&model), &model.last().json()["model"]), (vec!["two".into()], &json!("other")));
    pty.press("/doctor\r").sees("other from openai answered").at_prompt().press("/exit\r");
    pty.ends(0);
}

#[test]
fn a_failed_turn_and_the_turn_limit_keep_the_session() {
    let (home, model) =
        (Home::new(), Model::script([error(400, "no good"), shell("true"), shell("false"), text("Done")]));
    let pty = session(&home, &model, &["--max-turns", "1"]);
    pty.press("one\r").sees("no good").at_prompt().press("two\r").sees("Go on?").sees(LISTENING).press("\r");
    pty.sees("✗ shell false").sees(LISTENING).press("2\r").sees("stopped at the limit").at_prompt();
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn resuming_forking_and_editing() {
    let (home, model) = (Home::new(), Model::script([shell("echo hi"), text("Blue"), text("A"), text("B"), text("C")]));
    home.run(&model, &[]).ok();
    session(&home, &model, &["-r", "--history"]).sees("❯ go\n\n● shell").sees("│ hi\n\nBlue");
    let editor = |script: &str| {
        format!("sh {}", home.write("editor", format!("sed '{script}' $1 > $1.new; mv $1.new $1")).display())
    };
    let resume = |args: &[&str]| home.brant(&[&["session", "-r"], args].concat()).model(&model).stdin("more\n");
    resume(&["--edit"]).env("EDITOR", editor("s/role:/[/")).fails(1, "Your edit is kept in that file");
    resume(&["--fork", "--edit"]).env("EDITOR", editor("s/Blue/Green/")).ok();
    assert_eq!(model.last().texts("assistant"), ["", "Green"]);
    let newest = resume(&[]).ok().stderr;
    assert_eq!(model.last().texts("assistant"), ["", "Green", "A"]);
    let original = newest.split_whitespace().last().unwrap().replace("_2", "_1");
    resume(&["--id", &original]).ok();
    assert_eq!(model.last().texts("assistant"), ["", "Blue"]);
}

#[test]
fn run_can_go_on_in_a_conversation() {
    let (home, model) = (Home::new(), Model::script([text("First"), text("Second")]));
    home.run(&model, &["-s"]).on_terminal(80).sees("First").at_prompt().press("more\r").sees("Second");
    assert_eq!(sent(&model), ["go", "more"]);
}

#[test]
fn without_a_terminal_each_line_is_a_message() {
    let (home, model) = (Home::new(), Model::script([text("A"), text("B")]));
    let piped = |input: &str| home.brant(&["s"]).model(&model).stdin(input);
    assert_eq!(piped("\u{feff}one\r\n\r\ntwo\n/exit\nunread\n").ok().stdout, "A\nB\n");
    assert_eq!(sent(&model), ["one", "two"]);
    piped("three\n").fails(1, "the script has ended");
    piped("/hlep\nunread\n").fails(1, "Did you mean /help?");
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_projects_config_waits_for_trust() {
    let (home, model) = (Home::new(), Model::script([]));
    home.write("work/.brant/config.yaml", "mode: chat\n");
    for (keys, trusted) in [("\r", false), ("2\r", true)] {
        let pty = home.brant(&["session"]).model(&model).on_terminal(80);
        pty.sees("│ mode: chat").sees(LISTENING).press(keys).at_prompt();
        assert_eq!(pty.screen().contains("· chat"), trusted);
    }
    session(&home, &model, &[]).sees("· chat");
}

#[test]
fn a_form_is_checked_as_it_is_filled_in() {
    let fields = json!({
        "name": {"type": "string"},
        "age": {"type": "integer", "minimum": 18},
        "size": {"type": "string", "enum": ["S", "M"]},
        "note": {"type": "string"},
    });
    let schema = json!({"type": "object", "properties": fields, "required": ["name", "age", "size"]});
    let ask = || call("curious__ask", json!({"question": {"message": "Who are you?", "schema": schema}}));
    let (home, model) = (Home::new(), Model::script([ask(), ask(), text("Done")]));
    let mut pty = home.run(&model, &["--with-builtin", "curious"]).plugin(&plugins::curious()).on_terminal(80);
    let asks = |title: &str| {
        pty.until(title, |screen| screen.split_once(title).is_some_and(|(_, below)| below.contains(LISTENING)))
    };
    asks("? name").press("\r").sees("This is needed.").press("Ada\r");
    asks("? age").press("7\r").sees("At least 18.").press("0\r");
    asks("? size").press("2\r");
    asks("? note (optional)").press("\r");
    asks("? name").press(CTRL_C);
    assert_contains(&pty.ends(0), "→ file:///form.html");
    assert_contains(&pty.raw(), "\x1b]8;;file:///form.html\x1b\\");
    let answers = model.last().tool_results();
    assert_contains(&answers[0], r#"{"accepted":true,"content":{"name":"Ada","age":70,"size":"M"}}"#);
    assert_contains(&answers[1], r#"{"accepted":false"#);
}

#[test]
fn messages_come_from_prompts_and_from_the_editor() {
    let (home, model) = (Home::new(), Model::new(|index, _| text(&format!("Reply {index}"))));
    let editor = format!("sh {}", home.write("editor", "echo ' and end' >> $1").display());
    let run = home.brant(&["session", "--with-builtin", "curious"]).plugin(&plugins::curious());
    let pty = run.model(&model).env("EDITOR", editor).on_terminal(80);
    for (line, said) in [
        ("/prompts", "greet curious  Says hello"),
        ("/prompt greet --info", "Whom to greet"),
        ("/prompt greet", "`greet` needs who=VALUE"),
        ("/prompt greet who='the world'", "Reply 0"),
        ("/edit start", "Reply 1"),
    ] {
        pty.at_prompt().press(line).press("\r").sees(said);
    }
    assert_eq!(sent(&model), ["Greet the world", "start and end"]);
}
