//! The keyring, behind session buses that the tests make: absent, refusing, frozen and real.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{CONFIG, GOOSE_CONFIG};
use crate::support::{Home, Model, Run, assert_contains, model, wait_until};

fn bus_address(home: &Home) -> String {
    format!("unix:path={}", home.path("bus").display())
}

fn with_keyring(home: &Home, run: Run) -> Run {
    run.without("BRANT_DISABLE_KEYRING").env("DBUS_SESSION_BUS_ADDRESS", bus_address(home))
}

/// A bus that hangs up on every caller, and counts them.
fn refusing_bus(home: &Home) -> Arc<AtomicUsize> {
    let (listener, calls) = (UnixListener::bind(home.path("bus")).unwrap(), Arc::<AtomicUsize>::default());
    let counter = calls.clone();
    std::thread::spawn(move || listener.incoming().for_each(|_call| _ = counter.fetch_add(1, Ordering::SeqCst)));
    calls
}

#[test]
fn without_a_bus_the_file_stands_in_and_that_is_said_each_time() {
    let home = Home::new();
    for name in ["OPENAI_API_KEY", "OTHER_KEY"] {
        let saved = with_keyring(&home, home.brant(&["secret", "set", name])).stdin("sk-1").ok();
        assert_contains(&saved.stderr, "this machine has no system keyring");
    }
    let model = Model::script([model::text("done")]);
    with_keyring(&home, home.run(&model, &[])).without("OPENAI_API_KEY").ok();
    assert_eq!(model.last().headers["authorization"], "Bearer sk-1");
}

#[test]
fn a_config_can_turn_the_keyring_off_and_a_local_server_needs_no_key() {
    for (file, text) in [(GOOSE_CONFIG, "GOOSE_DISABLE_KEYRING: 'true'"), (CONFIG, "disable_keyring: true")] {
        let (home, model) = (super::home_with(file, text), Model::script([model::text("done")]));
        let calls = refusing_bus(&home);
        with_keyring(&home, home.run(&model, &[])).without("OPENAI_API_KEY").ok();
        assert_eq!((calls.load(Ordering::SeqCst), model.last().headers.get("authorization")), (0, None));
    }
}

#[test]
fn a_refusal_is_remembered_through_retries() {
    let home = Home::new();
    let calls = refusing_bus(&home);
    let model = Model::new(|index, _| if index < 3 { model::error(500, "busy") } else { model::text("done") });
    with_keyring(&home, home.run(&model, &[])).without("OPENAI_API_KEY").ok();
    assert_eq!((model.requests().len(), calls.load(Ordering::SeqCst)), (4, 1));
}

#[test]
fn a_key_in_the_environment_leaves_the_keyring_alone() {
    let (home, model) = (Home::new(), Model::script([model::shell("true"), model::text("done")]));
    let calls = refusing_bus(&home);
    with_keyring(&home, home.run(&model, &[])).ok();
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}

#[test]
fn a_frozen_bus_is_an_error_and_nothing_is_stored_as_plain_text() {
    let home = Home::new();
    let _never_accepts = UnixListener::bind(home.path("bus")).unwrap();
    let set = with_keyring(&home, home.brant(&["secret", "set", "A_KEY"])).stdin("value");
    assert_contains(&set.fails(1, "cannot use the system keyring: no answer in 3 s").stderr, "disable_keyring");
    assert!(!home.path(".config/brant/secrets.yaml").exists());
}

#[test]
fn a_keyring_that_fails_does_not_count_as_empty() {
    let (home, model) = (Home::new(), Model::script([model::text("done")]));
    home.run(&model, &["-n", "mine"]).ok();
    home.write(".config/goose/secrets.yaml", "OPENAI_API_KEY: an-older-key");
    refusing_bus(&home);
    let cause = "cannot use the system keyring";
    with_keyring(&home, home.run(&model, &[])).without("OPENAI_API_KEY").fails(1, cause);
    for line in ["secret remove OPENAI_API_KEY", "secret list", "session export -n mine"] {
        with_keyring(&home, home.brant(&line.split(' ').collect::<Vec<_>>())).fails(1, cause);
    }
    assert_eq!(model.requests().len(), 1);
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs dbus-daemon, gnome-keyring-daemon and secret-tool"]
fn gnome_keyring_holds_our_secrets_and_gooses() {
    let home = Home::new();
    let start = |line: &str, input: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path(""));
        command.env("DBUS_SESSION_BUS_ADDRESS", bus_address(&home)).env("XDG_RUNTIME_DIR", home.path("tmp"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        child
    };
    let output =
        |line: &str, input: &str| String::from_utf8(start(line, input).wait_with_output().unwrap().stdout).unwrap();
    let mut bus = Daemon(start(&format!("dbus-daemon --session --print-address --address={}", bus_address(&home)), ""));
    BufReader::new(bus.0.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    let _keyring = Daemon(start("gnome-keyring-daemon --foreground --unlock --components=secrets", "password"));
    let names = "dbus-send --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames";
    wait_until("the keyring is on the bus", || output(names, "").contains("org.freedesktop.secrets"));
    output("secret-tool store --label=goose service goose username secrets", r#"{"OPENAI_API_KEY": "from-goose"}"#);

    let model = Model::new(|_, _| model::text("done"));
    let sent = || {
        with_keyring(&home, home.run(&model, &[])).without("OPENAI_API_KEY").ok();
        model.last().headers["authorization"].clone()
    };
    assert_eq!(sent(), "Bearer from-goose");
    for name in ["OPENAI_API_KEY", "OTHER_KEY"] {
        let saved = with_keyring(&home, home.brant(&["secret", "set", name])).stdin("ours").ok();
        assert_eq!(saved.stderr, format!("Saved {name} in the system keyring (brant).\n"));
    }
    assert_eq!(sent(), "Bearer ours");
    with_keyring(&home, home.brant(&["secret", "remove", "OPENAI_API_KEY"])).ok();
    assert_eq!(output("secret-tool lookup service brant username secrets", ""), r#"{"OTHER_KEY":"ours"}"#);
    assert!(!home.path(".config/brant/secrets.yaml").exists());
}
