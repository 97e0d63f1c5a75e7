//! The message box: typing during a turn, what a message can hold, and the commands that go with it.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use crate::support::model::{call, delta, error, shell, text};
use crate::support::plugins::succeed;
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, Pty, assert_contains};
use crate::terminal::{LISTENING, sent, session, stalled};

const ESC: &str = "\x1b";
const DOWN: &str = "\x1b[B";
const ALT_ENTER: &str = "\x1b\r";
const ALT_UP: &str = "\x1b[1;3A";
const SHIFT_TAB: &str = "\x1b[Z";
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

fn numbered() -> Model {
    Model::new(|index, _| text(&format!("Reply {index}")))
}

/// A command that runs until the test makes the file `go`.
fn waits() -> Response {
    shell("until [ -e go ]; do sleep 0.05; done")
}

fn pasted(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

#[track_caller]
fn box_holds(pty: &Pty, text: &str) {
    pty.until(text, |screen| screen.rsplit_once("❯ ").is_some_and(|(_, last)| last.starts_with(text)));
}

#[test]
fn enter_steers_and_alt_enter_follows_up() {
    let (home, model) = (Home::new(), Model::script([waits(), text("First"), text("Second")]));
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("later").press(ALT_ENTER).sees("follow-up: later");
    pty.press("now\r").sees("steering: now").sees("Alt-Up to take back");
    home.write("work/go", "");
    pty.sees("❯ now\n\nFirst\n\n❯ later\n\nSecond").at_prompt();
    assert_contains(&model.requests()[1].texts("user")[1], "now");
    assert_eq!(
        (sent(&model), pty.screen().contains("steering")),
        (["one", "now", "later"].map(String::from).into(), false)
    );
}

#[test]
fn the_box_takes_a_message_while_a_slow_server_starts() {
    let (home, model) = (Home::new(), numbered());
    let server = crate::mcp::fixture::command("fix", "plain");
    let server = server.split_once(':').unwrap().1;
    home.write("work/slow.sh", format!("until [ -e go ]; do sleep 0.05; done; exec env {server}"));
    let pty = home.brant(&["session", "--with-extension", "sh slow.sh"]).model(&model).on_terminal(80);
    pty.sees("Starting").sees("❯").press("early\r").sees("next: early").press(ESC).sees("has not started yet");
    pty.press("@slo").sees("❯ @slo");
    home.write("work/go", "");
    pty.sees("❯ early\n\nReply 0").sees("› slow.sh");
}

#[test]
fn a_message_does_not_overtake_a_command_that_waits() {
    let (home, model) = (Home::new(), Model::script([waits(), text("First"), text("Second")]));
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("/clear\r").press("two\r").sees("next: two");
    home.write("work/go", "");
    pty.sees("Second");
    assert_eq!(sent(&model), ["two"]);
}

#[test]
fn prose_never_runs_as_a_command() {
    let (home, model) = (Home::new(), Model::script([waits(), text("First"), text("Second")]));
    home.write("work/notes.txt", "unseen words");
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("!ls\r").sees("next: !ls").press("touch up").sees("touch up").press(ESC);
    pty.sees("Not run, and Up recalls it: !ls").press("\r").sees("First").at_prompt();
    let paste = format!("!touch pasted\n@notes.txt{}", "\nmore".repeat(12));
    pty.press(&pasted(&paste)).sees("[pasted 14 lines]").press("\r").sees("Second");
    assert_eq!(sent(&model).last().unwrap(), &paste);
    assert!(!home.path("work/up").exists() && !home.path("work/pasted").exists());
}

#[test]
fn a_mention_is_found_amid_punctuation_line_numbers_and_text_without_spaces() {
    let (home, model) = (Home::new(), numbered());
    for name in ["a.py", "b", "日本.txt", "it's & co.txt", "src/c"] {
        home.write(&format!("work/{name}"), "");
    }
    for (task, names) in [
        ("看 @a.py。", &["a.py"][..]),
        ("比较@a.py和@日本.txt的内容，", &["a.py", "日本.txt"]),
        ("@a.py:10-12 and @b#L3?", &["a.py", "b"]),
        (r"@it\'s\ \&\ co.txt", &["it's & co.txt"]),
        ("me@a.py @b.rs @src/無い.txt", &[]),
    ] {
        home.brant(&["run", "-t", task]).model(&model).ok();
        let message = sent(&model).concat();
        let attached: Vec<_> =
            message.split("<attached what=\"").skip(1).map(|it| it.split_once("\">").unwrap().0).collect();
        assert_eq!(attached, names.iter().map(|name| format!("the file {name}")).collect::<Vec<_>>(), "{task}");
    }
}

#[test]
fn the_status_row_has_the_models_window_before_the_first_turn() {
    session(&Home::new(), &numbered(), &["--model", "gpt-4o-mini"]).press("/model gpt-4.1\r").sees(" of 1M");
}

#[test]
fn keys_that_leave_none_to_send_with_are_refused() {
    let home = Home::new();
    home.write(".config/brant/config.yaml", "cli_keys: [newline=enter]");
    assert_contains(&home.brant(&["session"]).model(&numbered()).on_terminal(120).ends(1), "no key is left to send");
}

#[test]
fn the_queue_can_be_taken_back() {
    let (home, model) = (Home::new(), Model::script([waits(), text("Done")]));
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("oops\r").sees("steering: oops").press("/status\r").sees("next: /status");
    pty.press(ALT_UP);
    pty.sees("Not run, and Up recalls it: /status");
    box_holds(&pty, "oops\n");
    home.write("work/go", "");
    pty.press("!").sees("Done").sees("/help");
    assert_eq!(sent(&model), ["one"]);
}

#[test]
fn a_command_that_is_entered_during_a_turn_waits_for_its_end() {
    let (home, model) = (Home::new(), Model::script([waits(), text("Done")]));
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("/mode\r").sees("next: /mode");
    home.write("work/go", "");
    pty.sees("Done\n\n❯ /mode\n\n  The mode is auto.");
}

#[test]
fn nothing_typed_is_lost_to_an_interrupt_or_a_failure() {
    for key in [ESC, "\x03"] {
        let (home, model) = (Home::new(), Model::script([stalled("Half an"), text("Here")]));
        let pty = session(&home, &model, &[]);
        pty.press("one\r")
            .sees("Half an")
            .press("queued\r")
            .sees("steering: queued")
            .press("unfinished")
            .sees("unfinished");
        pty.press(key).sees("Stopped.").sees("/help");
        box_holds(&pty, "queued\n\n  unfinished");
        pty.press("\r").sees("Here");
        assert_eq!(sent(&model), ["one", "queued\n\nunfinished"]);
    }
    let (home, model) = (Home::new(), Model::script([waits(), error(401, "no good")]));
    let pty = session(&home, &model, &[]);
    pty.press("one\r").sees("Running").press("later").press(ALT_ENTER).sees("follow-up: later");
    home.write("work/go", "");
    pty.sees("no good").sees("/help");
    box_holds(&pty, "later");
}

#[cfg(unix)]
#[test]
fn a_draft_outlasts_a_crash_and_only_in_its_own_folder() {
    let (home, model) = (Home::new(), numbered());
    let drafts = || std::fs::read_dir(home.path(".local/state/brant/drafts")).into_iter().flatten().flatten();
    let pty = session(&home, &model, &[]);
    let is_saved =
        |_: &str| drafts().any(|file| std::fs::read(file.path()).is_ok_and(|text| text == b"half a thought"));
    pty.press("half a thought").until("the saved draft", is_saved);
    // Neither a second conversation beside it nor one elsewhere takes it.
    session(&home, &model, &[]);
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(pty.pid() as i32).unwrap(),
        rustix::process::Signal::KILL,
    )
    .unwrap();
    drop(pty);
    home.brant(&["session"]).dir(home.path("tmp")).model(&model).on_terminal(80).at_prompt();
    let pty = home.brant(&["session"]).model(&model).on_terminal(80);
    pty.sees("❯ half a thought").sees("never sent").press("\r").sees("Reply 0").at_prompt();
    assert_eq!(drafts().count(), 0);
}

#[test]
fn a_message_that_is_being_written_cannot_answer_a_question() {
    let steps = [shell("touch made"), text("All made")];
    let (typed, wait) = std::sync::mpsc::channel();
    let wait = std::sync::Mutex::new(wait);
    let model = Model::new(move |index, _| {
        let _ = wait.lock().unwrap().recv();
        steps[index].clone()
    });
    let home = Home::new();
    let pty = session(&home, &model, &["--mode", "approve"]);
    pty.press("go\r").sees("Waiting").press("do not ").sees("❯ do not");
    typed.send(()).unwrap();
    drop(typed);
    pty.sees("↓ to answer").press("touch 1\r").sees("steering: do not touch 1").sees(LISTENING);
    assert!(!home.path("work/made").exists());
    pty.press("more").sees("↓ to answer").press(DOWN).sees(LISTENING).press("\r").sees("All made");
    box_holds(&pty, "more");
    assert_eq!((sent(&model), home.path("work/made").exists()), (vec!["go".into(), "do not touch 1".into()], true));
}

#[test]
fn none_of_ten_thousand_keys_is_lost_while_a_reply_streams() {
    let word = format!("data: {}\n\n", delta(json!({"content": "word ".repeat(100)})));
    let (home, model) =
        (Home::new(), Model::script([Response::sse("").then(Piece::Repeat(word.into())), text("Done")]));
    let pty = session(&home, &model, &[]);
    let mut random = fastrand::Rng::with_seed(1);
    let keys: String = (0..10_000).map(|_| random.lowercase()).collect();
    pty.press("go\r").sees("word");
    for piece in keys.as_bytes().chunks(100) {
        pty.press(std::str::from_utf8(piece).unwrap());
    }
    pty.press("\r").sees("steering: ").press(ESC).sees("Stopped.").sees("/help").press("\r").sees("Done");
    assert_eq!(sent(&model)[1], keys);
}

#[test]
fn an_at_sign_finds_a_file_and_attaches_it() {
    let (home, model) = (Home::new(), numbered());
    home.write("work/src/parse_range.py", "def parse(): pass\n");
    home.write("work/src/other.py", "");
    home.write("work/build/parse_range.o", "");
    home.write("work/.gitignore", "build\n");
    let pty = session(&home, &model, &[]);
    pty.press("explain @prsrng").sees("› src/parse_range.py");
    assert!(!pty.screen().contains("parse_range.o"));
    pty.press("\r").sees("❯ explain @src/parse_range.py").press("to @nobody\r").sees("Reply 0");
    let attached = "<attached what=\"the file src/parse_range.py\">\ndef parse(): pass\n</attached>";
    assert_eq!(sent(&model), [format!("explain @src/parse_range.py to @nobody\n{attached}")]);
}

#[test]
fn a_task_attaches_what_it_names_but_not_what_a_rule_or_a_pipe_does() {
    let (home, model) = (Home::new(), numbered());
    let picture = home.write("work/my shot.png", BASE64_STANDARD.decode(PNG).unwrap());
    home.write("work/notes.txt", "\u{feff}the notes\r\n</attached>");
    home.write("work/piped.txt", "from a pipe");
    home.write("work/private.txt", "banned text");
    home.write("work/.env", "API_TOKEN=hunter2hunter2hunter2\n");
    home.write("work/big.log", "x".repeat(300_000));
    home.write(".ssh/id_ed25519", "a private key");
    home.write(".config/brant/permission.yaml", "user:\n  never_allow: ['read(private.txt)']\n");
    let run = |task: &str| home.brant(&["run", "-t", task]).model(&model).stdin("see @piped.txt").ok().stderr;
    let warnings = run("Read (@notes.txt), @private.txt @~/.ssh/id_ed25519 @.env and @big.log.");
    let body = String::from_utf8(model.last().body).unwrap();
    assert_contains(&body, "the notes");
    assert_eq!(body.matches("</attached>").count(), body.matches("<attached ").count());
    for kept_back in ["from a pipe", "banned text", "a private key", "hunter2", "xxxx"] {
        assert!(!body.contains(kept_back), "{kept_back} in {body}");
    }
    assert_contains(&warnings, "private.txt is not attached: a rule keeps it from the model");
    assert_contains(&warnings, "big.log is not attached: it is over 256 KB");

    let path = picture.to_str().unwrap();
    for written in [
        format!("'{path}'"),
        path.replace(' ', "\\ "),
        format!("file://{}", path.replace(' ', "%20")),
        "@\"my shot.png\"".into(),
    ] {
        run(&format!("What's in {written}?"));
        assert_contains(std::str::from_utf8(&model.last().body).unwrap(), &format!("data:image/png;base64,{PNG}"));
    }
}

#[test]
fn a_picture_is_pasted_from_the_clipboard() {
    let (home, model) = (Home::new(), numbered());
    let picture = home.write("clip.png", BASE64_STANDARD.decode(PNG).unwrap());
    let script = home.write("bin/script", format!("#!/bin/sh\ncat {}\n", picture.display()));
    succeed(Command::new("install").arg(script).arg(home.path("bin/wl-paste")));
    let pty = home.brant(&["session"]).model(&model).env("BRANT_SEARCH_PATHS", home.path("bin")).on_terminal(80);
    pty.at_prompt().press("look\x16").sees(".png").press("\r").sees("Reply 0");
    assert_contains(std::str::from_utf8(&model.last().body).unwrap(), PNG);
}

#[test]
fn a_long_paste_folds_and_is_sent_whole() {
    let (home, model) = (Home::new(), numbered());
    let lines: Vec<_> = (1..=500).map(|number| format!("line {number}")).collect();
    let pty = session(&home, &model, &[]);
    pty.press("see ").press(&pasted(&lines.join("\r"))).sees("❯ see [pasted 500 lines]");
    pty.press(&pasted(&"y".repeat(2000)))
        .sees("[pasted 2000 characters]")
        .press("\x7f ok\r")
        .sees("… 488 more lines")
        .sees("Reply 0");
    assert_eq!(sent(&model), [format!("see {} ok", lines.join("\n"))]);
}

#[test]
fn a_command_after_one_mark_is_shown_to_the_model_and_after_two_not() {
    let (home, model) = (Home::new(), numbered());
    let pty = session(&home, &model, &[]);
    pty.press("!echo $((6 * 7)); echo bad >&2; exit 3\r").sees("│ 42\n  │ bad\n  │ [exit status 3]").at_prompt();
    pty.press("!!echo $((7 * 7))\r").sees("│ 49").at_prompt();
    pty.press("!echo $((8 * 8)); sleep 600\r").sees("│ 64").press(ESC).sees("[stopped]").at_prompt();
    assert_eq!(model.requests().len(), 0);
    pty.press("why?\r").sees("Reply 0");
    let message = sent(&model).concat();
    assert_contains(&message, "42\nbad\n[exit status 3]");
    assert_eq!((message.contains("64\n[stopped]"), message.contains("7 * 7")), (true, false));
}

#[test]
fn a_slash_opens_a_menu() {
    let (home, model) = (Home::new(), numbered());
    let pty = session(&home, &model, &[]);
    pty.press("/co").sees("› /compact").sees("Show what fills the context window").press(DOWN).sees("› /context");
    pty.press("\r").sees("❯ /context").press("\r").sees("tool definitions").sees("free").at_prompt();
    for (line, said) in [
        ("/jobs", "Nothing is running."),
        ("/mcp", "There is no MCP server."),
        ("/plugins", "developer"),
        ("/permissions", "built in"),
    ] {
        pty.press(line).press("\r").sees(said).at_prompt();
    }
    assert_eq!(model.requests().len(), 0);
    pty.press("/init\r").sees("Reply 0").at_prompt().press("/review the parser\r").sees("Reply 1").at_prompt();
    assert_contains(&sent(&model)[0], "Write AGENTS.md");
    assert_contains(&sent(&model)[1], "Review the parser.");
    pty.press("/copy\r").sees("clipboard").at_prompt();
    assert_contains(&pty.raw(), &format!("\x1b]52;c;{}", BASE64_STANDARD.encode("Reply 1")));
    pty.press("/compact keep the names\r").sees("Compacted.");
    assert_contains(&model.last().system(), "The user asks: keep the names");
}

#[test]
fn a_users_own_command_comes_before_a_newer_one_of_that_name() {
    let (home, model) = (Home::new(), numbered());
    let recipe = home.write("ours.yaml", "title: Ours\ndescription: Ours\nprompt: Review it our way\n");
    home.write(".config/brant/config.yaml", format!("slash_commands: [{{command: review, recipe_path: {recipe:?}}}]"));
    home.brant(&["run", "-t", "/review"]).model(&model).ok();
    assert_eq!(sent(&model), ["Review it our way"]);
}

#[test]
fn the_model_the_effort_and_the_session_are_picked_from_lists() {
    let models = json!([{"id": "test-model"}, {"id": "gpt-oss-large"}, {"id": "gpt-oss-small"}]);
    let (home, model) = (Home::new(), Model::listing(models, |index, _| text(&format!("Reply {index}"))));
    home.brant(&["run", "-t", "about herons"]).model(&model).ok();
    home.brant(&["run", "-t", "about geese"]).model(&model).ok();
    let pty = session(&home, &model, &[]);
    pty.press("/resume\r")
        .sees("2 found")
        .press("hrn")
        .sees("1 found")
        .press("\r")
        .sees("❯ about herons\n\nReply 0")
        .at_prompt();
    pty.press("/model\r").sees("3 found").press("small\r").sees("The model is now gpt-oss-small").at_prompt();
    pty.press("/effort\r").sees("7 found").press("high\r").sees("gpt-oss-small high").at_prompt();
    pty.press("more\r").sees("Reply 2").at_prompt().press("/model gpt-nope\r").sees("does not list gpt-nope");
    let body = model.last().json();
    assert_eq!(
        (sent(&model), &body["model"], &body["reasoning_effort"]),
        (vec!["about herons".into(), "more".into()], &json!("gpt-oss-small"), &json!("high"))
    );
    pty.at_prompt().press("/model gpt-oss-l\t").sees("❯ /model gpt-oss-large");
}

#[test]
fn a_key_cycles_the_modes_also_during_a_turn() {
    let (home, model) = (Home::new(), Model::script([waits(), shell("touch made")]));
    let pty = session(&home, &model, &[]);
    pty.press("go\r").sees("● shell").press(SHIFT_TAB).sees("· approve");
    home.write("work/go", "");
    pty.sees("Allow shell?");
}

#[test]
fn past_output_is_unfolded_from_the_latest_back() {
    let (home, model) = (Home::new(), Model::script([shell("seq 101 120"), shell("seq 201 220"), text("Done")]));
    let pty = session(&home, &model, &[]);
    pty.press("go\r").sees("Done").at_prompt().press("\x0f").sees("│ 210");
    assert!(!pty.screen().contains("│ 110"));
    pty.press("\x0f").sees("│ 110").press("\x0f").sees("No more output is folded");
}

#[test]
fn a_diff_has_syntax_colour_and_word_marks_and_a_plan_is_a_list() {
    let edit = call("edit", json!({"path": "a.py", "before": "end, size", "after": "end + 1, size"}));
    let plan = call("todo__todo_write", json!({"content": "- [x] Find it\n- [ ] Fix it"}));
    let (home, model) = (Home::new(), Model::script([edit, plan, text("Done")]));
    home.write("work/a.py", "def stop(end, n):\n    return min(end, size)\n");
    let mut pty = home.run(&model, &["--with-builtin", "todo"]).on_terminal(80);
    assert_contains(&pty.ends(0), "│ ✓ Find it\n  │ ○ Fix it");
    assert_contains(&pty.raw(), "\x1b[35mreturn\x1b[0m");
    assert_contains(&pty.raw(), "\x1b[7m\x1b[32m+");
}

#[test]
fn the_title_and_a_bell_say_when_the_user_is_needed() {
    const FOCUS_LOST: &str = "\x1b[O";
    for (setting, signal) in [("bell", "\x07"), ("desktop", "\x1b]9;brant · work: ")] {
        let (home, model) = (Home::new(), Model::script([text("Quick"), shell("touch made"), text("Done")]));
        let pty = home.brant(&["--mode", "approve"]).model(&model).env("BRANT_CLI_NOTIFY", setting).on_terminal(80);
        pty.at_prompt().press("one\r").sees("Quick").at_prompt();
        assert_eq!(pty.raw().matches(signal).count(), 0);
        pty.press(FOCUS_LOST).press("two\r").sees(LISTENING);
        assert_contains(&pty.raw(), "\x1b]2;Needs you · brant · work");
        pty.press("\r").sees("Done").at_prompt();
        assert_eq!(pty.raw().matches(signal).count(), 2);
    }
}

#[test]
fn keys_can_be_rebound() {
    let (home, model) = (Home::new(), Model::script([stalled("Half an")]));
    let with_keys = |keys| home.brant(&["session"]).model(&model).env("BRANT_CLI_KEYS", keys).on_terminal(100);
    let pty = with_keys("[send=ctrl-s, newline=enter, stop=Ctrl+G]");
    pty.at_prompt().press("a\rb\x13").sees("Ctrl-G to stop").sees("Half an").press("\x07").sees("Stopped.");
    assert_eq!(sent(&model), ["a\nb"]);
    assert_contains(&with_keys("[stop=x]").ends(1), "cli_keys: `stop=x` needs a key such as ctrl-o");
    assert_contains(&with_keys("[halt=f2]").ends(1), "must be ACTION=KEY");
}

#[test]
fn a_conversation_needs_no_subcommand() {
    let (home, model) = (Home::new(), numbered());
    let mut pty = home.brant(&["fix it", "--model", "other"]).model(&model).on_terminal(80);
    pty.sees("❯ fix it\n\nReply 0").at_prompt().press("\x04");
    pty.ends(0);
    home.brant(&["-c"])
        .model(&model)
        .on_terminal(80)
        .sees("❯ fix it\n\nReply 0")
        .at_prompt()
        .press("more\r")
        .sees("Reply 1");
    assert_eq!((sent(&model), &model.last().json()["model"]), (vec!["fix it".into(), "more".into()], &json!("other")));
    home.brant(&["sesion"]).model(&model).fails(2, "session");
}

#[test]
fn a_worktree_leaves_the_checkout_alone() {
    let (home, model) = (
        Home::new(),
        Model::script([shell("git branch --show-current > made"), text("1"), shell("cat made"), text("2")]),
    );
    home.run(&model, &["--worktree"]).fails(1, "not a git repository");
    home.write("work/src/a.txt", "a");
    for args in ["init -q", "add .", "-c user.name=a -c user.email=a@a.test commit -qm a"] {
        succeed(Command::new("git").args(args.split(' ')).current_dir(home.path("work")));
    }
    for _ in 0..2 {
        home.run(&model, &["--worktree=fix"]).dir(home.path("work/src")).ok();
    }
    assert_eq!(
        (home.read("work.worktrees/fix/src/made").as_str(), home.path("work/src/made").exists()),
        ("fix\n", false)
    );
    assert_contains(&model.last().tool_results()[0], "fix");
    home.run(&model, &["--worktree=../x"]).fails(1, "must be letters");
    home.brant(&["--worktree", "fix"]).model(&model).fails(1, "write --worktree=fix");

    home.write("work/.claude/settings.local.json", r#"{"permissions": {"deny": ["Bash(touch:*)"]}}"#);
    let model = Model::script([shell("touch banned"), text("3")]);
    home.run(&model, &["--worktree=fix"]).ok();
    assert_contains(&model.last().tool_results()[0], "the rule `shell(touch *)`");
}

#[test]
fn wide_characters_wrap_with_the_cursor_after_them() {
    let (home, model) = (Home::new(), numbered());
    let pty = home.brant(&["session"]).model(&model).on_terminal(40);
    pty.at_prompt().press(&"日本語".repeat(7)).sees(&format!("❯ {}\n  日本語\n", "日本語".repeat(6)));
    assert_eq!(pty.cursor_column(), 8);
}
