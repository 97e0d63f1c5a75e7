//! Real file systems that are full or read-only, mounted in a namespace of the run's own.

use crate::frozen;
use crate::support::model::{shell, text};
use crate::support::plugins::unruly;
use crate::support::{Home, Model, assert_contains};

/// Puts the config and the data on small disks with `$ROOM` bytes left, and afterwards copies them back.
const FULL: &str = r#"
for dir in .config .local/share; do
  mkdir -p "$HOME/under/$dir"
  mount --bind "$HOME/$dir" "$HOME/under/$dir"
  mount -t tmpfs -o size=2m tmpfs "$HOME/$dir"
  cp -R "$HOME/under/$dir/brant" "$HOME/$dir"
  cat /dev/zero >"$HOME/$dir/filler" 2>/dev/null || truncate -s "-${ROOM:-0}" "$HOME/$dir/filler"
done
"$@" && status=0 || status=$?
for dir in .config .local/share; do
  rm -r "$HOME/under/$dir/brant"
  cp -R "$HOME/$dir/brant" "$HOME/under/$dir"
done
exit $status"#;
const READ_ONLY: &str = r#"mount --bind "$HOME" "$HOME"; mount -o remount,bind,ro "$HOME"; cd "$PWD"; exec "$@""#;

fn mount(home: &mut Home, script: &str) {
    home.starter = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, "sh"].map(String::from).into();
}

/// Each kind of write fails with its file and one of `causes`, a run that stores nothing works, and all is as it was.
#[track_caller]
fn check(script: &str, causes: &[&str]) {
    let (mut home, model) = (frozen::home(), Model::new(|_, _| text("ok")));
    frozen::assert_whole(&home);
    let files = ["config.yaml", "secrets.yaml"].map(|name| format!(".config/brant/{name}"));
    let (before, plugins) = (files.each_ref().map(|file| home.read(file)), home.brant(&["plugin", "list"]).ok().stdout);
    home.write("work/plugin.so", std::fs::read(unruly()).unwrap());
    mount(&mut home, script);
    for (line, file) in [
        ("run -t go", "sessions/"),
        ("run -t go --resume -n herons", "sessions/"),
        ("session rename -n herons new", "sessions/"),
        ("session remove -n herons --yes", "sessions/"),
        ("schedule remove --id survey", "schedules.db"),
        ("config set max_turns 5", "config.yaml"),
        ("secret set A_KEY", "secrets.yaml"),
        ("plugin install plugin.so", "plugins/"),
    ] {
        let stderr =
            home.brant(&line.split(' ').collect::<Vec<_>>()).model(&model).stdin("value").fails(1, file).stderr;
        assert!(causes.iter().any(|cause| stderr.contains(cause)), "{line}: {stderr}");
    }
    assert_eq!(model.requests().len(), 0);
    assert_eq!(home.run(&model, &["--no-session"]).ok().stdout, "ok\n");

    home.starter.clear();
    frozen::assert_whole(&home);
    assert_eq!(files.each_ref().map(|file| home.read(file)), before);
    assert_eq!(home.brant(&["plugin", "list"]).ok().stdout, plugins);
}

#[test]
fn a_full_disk_is_named_and_nothing_is_lost() {
    check(FULL, &["No space left on device", "Free some space"]);
}

#[test]
fn a_read_only_home_is_named_and_nothing_is_lost() {
    check(READ_ONLY, &["Read-only file system", "Make it and its folder writable"]);
}

#[test]
fn a_disk_that_fills_in_mid_turn_keeps_all_that_was_sent() {
    let (mut home, model) = (frozen::home(), Model::new(|_, _| shell("seq 2000")));
    mount(&mut home, FULL);
    home.run(&model, &["-n", "cut"]).env("ROOM", "400K").fails(1, "Free some space; what was stored before is safe");
    let (sent, later) = (model.last(), Model::script([text("ok")]));
    assert!(!sent.tool_results().is_empty());
    home.starter.clear();
    home.run(&later, &["--resume", "-n", "cut"]).ok();
    assert!(later.last().messages().starts_with(&sent.messages()));
}

#[test]
fn an_empty_read_only_home_says_how_to_run_all_the_same() {
    let (mut home, model) = (Home::new(), Model::script([text("ok")]));
    mount(&mut home, READ_ONLY);
    assert_contains(&home.run(&model, &["--no-profile"]).fails(1, "Read-only file system").stderr, "--no-session");
    assert_eq!(home.run(&model, &["--no-profile", "--no-session"]).ok().stdout, "ok\n");
}
