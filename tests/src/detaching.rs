//! Conversations that outlive their terminal.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use portable_pty::PtySize;

use crate::support::model::{shell, text};
use crate::support::{Home, Model, Pty, assert_contains, wait_until};
use crate::terminal::{LISTENING, sent, session};

const CTRL_D: &str = "\x04";
const CTRL_Q: &str = "\x11";
const SOCKETS: &str = ".local/state/brant/detachable";

/// A home whose conversations are ended with it, as they would outlive a test that fails.
struct Tidy(Home);

impl Tidy {
    fn new() -> Self {
        Self(Home::new())
    }

    fn pids(&self) -> Vec<String> {
        let sockets = fs::read_dir(self.0.path(SOCKETS)).into_iter().flatten().flatten();
        sockets.map(|socket| socket.file_name().into_string().unwrap()).collect()
    }

    fn signal(&self, name: &str) {
        for pid in self.pids() {
            std::process::Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap();
        }
    }
}

impl Drop for Tidy {
    fn drop(&mut self) {
        self.signal("KILL");
    }
}

fn attach(home: &Home, args: &[&str]) -> Pty {
    home.brant(&[&["attach"], args].concat()).on_terminal(80)
}

fn listed(home: &Home) -> String {
    home.brant(&["attach", "--list"]).ok().stdout
}

#[test]
fn a_turn_goes_on_while_detached_and_attaching_shows_what_it_did() {
    let tidy = Tidy::new();
    let home = &tidy.0;
    let model = Model::script([shell("until [ -e go ]; do sleep 0.05; done"), text("Finished alone"), text("Again")]);
    let mut first = session(home, &model, &["--detachable"]);
    first.press("one\r").sees("Running").press("half a mes").sees("half a mes").press(CTRL_Q);
    let screen = first.ends(0);
    let id = screen.rsplit_once("To come back: brant attach ").unwrap().1.replace('\n', "");
    assert!(!screen.contains("half a mes"), "{screen}");
    assert_contains(&listed(home), &format!("{id}  working  detached"));
    assert_eq!(fs::metadata(home.path(SOCKETS)).unwrap().permissions().mode() & 0o777, 0o700);
    home.run(&model, &["--resume"]).fails(1, "`attach` to it if it is detached");

    home.write("work/go", "");
    wait_until("the turn ends", || listed(home).contains("idle"));
    let mut second = attach(home, &[&id]);
    second.sees("❯ one").sees("Finished alone").sees("❯ half a mes").press("sage\r").sees("Again").at_prompt();
    assert_eq!(sent(&model), ["one", "half a message"]);
    assert_contains(&second.press(CTRL_D).until("the end", |screen| screen.contains("To go on")).screen(), &id);
    second.ends(0);
    assert_eq!((listed(home), tidy.pids()), (String::new(), Vec::new()));
}

#[test]
fn a_question_waits_when_the_terminal_closes_and_is_answered_from_another() {
    let tidy = Tidy::new();
    let home = &tidy.0;
    let model = Model::script([shell("touch made"), text("Done")]);
    let first = session(home, &model, &["--detachable", "--mode", "approve"]);
    first.press("one\r").sees(LISTENING);
    drop(first);
    wait_until("it is detached", || listed(home).contains("needs you  detached"));

    let mut second = attach(home, &[]);
    second.sees("touch made").sees(LISTENING).press(CTRL_Q);
    second.ends(0);
    assert!(!home.path("work/made").exists());
    attach(home, &[]).sees(LISTENING).press("\r").sees("Done");
    assert!(home.path("work/made").exists());
}

#[test]
fn a_second_terminal_takes_over_at_its_own_width() {
    let tidy = Tidy::new();
    let home = &tidy.0;
    let long = "word ".repeat(12);
    let model = Model::script([text(&long), text(&long)]);
    let mut first = session(home, &model, &["--detachable", "--name", "parser"]);
    let second = home.brant(&["attach", "parser"]).on_terminal(40);
    assert_contains(&first.ends(0), "another terminal has attached");
    let rows_of_words = |screen: &str| screen.lines().filter(|row| row.starts_with("word")).count();
    second.at_prompt().press("one\r").until("two rows", |screen| rows_of_words(screen) == 2).at_prompt();

    second.master.resize(PtySize { rows: 200, cols: 21, ..PtySize::default() }).unwrap();
    // The new size and the keys travel apart, so the keys wait for its effect.
    second.until("a shorter status row", |screen| screen.lines().last().unwrap().chars().count() <= 21);
    second.press("two\r").until("three more rows", |screen| rows_of_words(screen) == 5);
}

#[test]
fn of_several_conversations_one_is_picked() {
    let tidy = Tidy::new();
    let home = &tidy.0;
    let model = Model::new(|_, _| text("Heard"));
    for name in ["lexer", "parser"] {
        let mut pty = session(home, &model, &["--detachable", "--name", name]);
        pty.press(&format!("about the {name}\r")).sees("Heard").press(CTRL_Q);
        pty.ends(0);
    }
    attach(home, &[]).sees("2 found").press("pars").sees("1 found").press("\r").sees("❯ about the parser");
    assert_contains(&attach(home, &["other"]).ends(1), "no conversation `other` is running");
}

#[test]
fn however_the_conversation_ends_its_terminal_is_told() {
    let tidy = Tidy::new();
    let home = &tidy.0;
    let model = Model::script([]);
    let failed = home.brant(&["--detachable", "--provider", "absent"]).on_terminal(80).ends(1);
    assert_contains(&failed, "absent");

    let mut ended = session(home, &model, &["--detachable"]);
    tidy.signal("TERM");
    ended.ends(143);
    assert!(tidy.pids().is_empty());

    let mut killed = session(home, &model, &["--detachable"]);
    tidy.signal("KILL");
    assert_contains(&killed.ends(1), "the link to the conversation is broken");
    assert_eq!(listed(home), "");
    fs::remove_dir_all(home.path(SOCKETS)).unwrap();
}

#[test]
fn where_detaching_cannot_be_the_way_is_named() {
    let home = Home::new();
    let model = Model::script([shell("brant attach"), text("Done")]);
    home.brant(&["--detachable"]).model(&model).fails(1, "needs a terminal");
    assert_contains(&attach(&home, &[]).ends(1), "no conversation is running; start one with");
    session(&home, &model, &[]).press(CTRL_Q).sees("started with --detachable");
    home.run(&model, &[]).fails(1, "the built-in rule `shell(brant attach *)`");
}
