//! `write` and `edit` destroy nothing that the model has not seen, and keep a file's form.

use super::*;

const READ_AGAIN: &str = "has changed since you last saw it. Read it again";

#[test]
fn a_file_that_changed_since_it_was_read_is_not_written_or_edited() {
    let home = project("echo one > notes.md");
    let work = home.path("work");
    let steps = [read("notes.md"), write("notes.md", "mine\n"), edit("notes.md", "one", "two"), read("notes.md")];
    let steps = [&steps[..], &[edit("notes.md", "one", "two"), text("Done")]].concat();
    let model = Model::new(move |index, _| {
        if index == 1 {
            run_script(&work, "echo yours >> notes.md");
        }
        steps[index].clone()
    });
    home.run(&model, &[]).ok();
    let results = model.last().tool_results();
    assert_contains(&results[1], READ_AGAIN);
    assert_contains(&results[2], READ_AGAIN);
    assert_eq!(home.read("work/notes.md"), "two\nyours\n");
}

#[test]
fn what_was_seen_is_remembered_by_a_resumed_session_and_a_search_is_no_reading() {
    let home = project("echo one > a; echo one > b");
    results(&home, &[], [read("a"), shell("cat b")]);
    by_hand(&home, "echo yours | tee -a a >> b");
    let look = call("search", json!({"pattern": "one", "path": "a"}));
    let answers = results(&home, &["-r"], [look, write("a", "mine"), shell("cat b | wc -l"), write("b", "mine")]);
    assert_contains(&answers[1], READ_AGAIN);
    assert_contains(&answers[3], READ_AGAIN);
    assert_eq!([home.read("work/a"), home.read("work/b")], ["one\nyours\n", "one\nyours\n"]);
}

#[test]
fn the_models_own_changes_do_not_make_a_file_stale() {
    let home = project("seq 100 > n");
    let two = calls(&[
        ("edit", json!({"path": "n", "before": "50", "after": "fifty"})),
        ("edit", json!({"path": "./n", "before": "75", "after": "seventy-five"})),
    ]);
    results(&home, &[], [read("n"), two, shell("sed -i s/^99/x/ n"), edit("n", "100", "all")]);
    assert_eq!(home.read("work/n").lines().filter(|line| line.parse::<u8>().is_err()).count(), 4);
    rewind(&home);
    assert_eq!(home.read("work/n").lines().filter(|line| line.parse::<u8>().is_ok()).count(), 100);
}

#[test]
fn what_runs_is_the_diff_that_was_approved() {
    let home = project("echo one > a");
    let model = doing([write("a", "mine\n")]);
    let mut pty = home.run(&model, &["--mode", "approve"]).on_terminal(100);
    pty.sees("Enter to confirm");
    by_hand(&home, "echo yours >> a");
    pty.press("\r");
    pty.ends(0);
    assert_contains(&model.last().tool_results()[0], "has changed since the user was shown this change");
    assert_eq!(home.read("work/a"), "one\nyours\n");
}

#[test]
fn a_file_is_replaced_unseen_only_where_a_checkpoint_holds_it() {
    let home = project("seq 500 > a; seq 3000 > long; yes line | head -c 17000000 > huge");
    let before = files_in(&home.path("work"));
    let part = call("read", json!({"path": "a", "limit": 20}));
    let steps = [write("a", "x"), part, write("a", "x"), read("long"), write("long", "x")];
    let answers = results(&home, &["--no-session"], steps);
    for refused in [0, 2, 4] {
        assert_contains(&answers[refused], "you have not seen all of");
    }
    assert_contains(&results(&home, &[], [write("a", "x"), write("huge", "x")])[1], "you have not seen all of");
    assert_eq!(home.read("work/a"), "x");
    rewind(&home);
    assert_eq!(files_in(&home.path("work")), before);

    let rest = call("read", json!({"path": "long", "offset": 1901}));
    results(&home, &["--no-session"], [read("long"), rest, write("long", "x"), write("long", "y")]);
    assert_eq!(home.read("work/long"), "y");
}

#[test]
fn text_goes_back_in_its_own_encoding() {
    let cases: [(&[u8], Response, &[u8]); 5] = [
        (b"caf\xe9 = 1\r\n", write("f", "caf\u{e9} = 2\n"), b"caf\xe9 = 2\r\n"),
        (b"caf\xe9 = 1\n", edit("f", "caf\u{e9}", "th\u{e9}"), b"th\xe9 = 1\n"),
        (b"caf\xe9 = 1\n", edit("f", "=", "\u{2192}"), b"caf\xe9 = 1\n"),
        (b"\x95\x5c\x8e\xa6\x82\xb7\x82\xe9\n", edit("f", "\\", "/"), b"\x95\x5c\x8e\xa6\x82\xb7\x82\xe9\n"),
        (b"\xff\xfea\0\r\0\n\0", edit("f", "a", "b\nc"), b"\xff\xfeb\0\r\0\n\0c\0\r\0\n\0"),
    ];
    let home = Home::new();
    for (stored, step, expected) in cases {
        let path = home.write("work/f", stored);
        assert_lacks(&results(&home, &[], [read("f"), step])[0], "\u{fffd}");
        assert_eq!(fs::read(path).unwrap(), expected);
    }
}

#[test]
fn search_covers_hidden_folders_other_encodings_and_long_lines() {
    let home =
        project(r"mkdir -p .github .git; echo needle | tee .github/ci.yml > .git/x; printf 'Caf\351,1\n' > a.csv");
    home.write("work/min.js", format!("{}pin(){}", "a=1;".repeat(500), "b=2;".repeat(500)));
    let in_github = call("search", json!({"pattern": "needle", "glob": ".github/**"}));
    let found = results(&home, &[], [search("needle"), in_github, search("Caf\u{e9}"), search("pin")]);
    assert_eq!(found[..3], [".github/ci.yml:1:needle", ".github/ci.yml:1:needle", "a.csv:1:Caf\u{e9},1"]);
    assert!(found[3].contains("a=1;pin()b=2;") && found[3].len() < 400, "{}", found[3]);
}

#[test]
fn unsaved_text_is_changed_through_the_editor_or_not_at_all() {
    for can_write in [true, false] {
        let home = project("echo saved > a");
        let model = doing([edit("a", "saved\n", "changed\n")]);
        let abilities = json!({"fs": {"readTextFile": true, "writeTextFile": can_write}});
        let (mut peer, session) = editor(&home, &model, abilities);
        peer.answers = json!({"fs/read_text_file": {"content": "saved\ntyped\n"}, "fs/write_text_file": {}});
        peer.prompt(&session, "go");
        let written = peer.heard.iter().find(|it| it["method"] == "fs/write_text_file");
        assert_eq!(written.map(|it| it["params"]["content"].clone()), can_write.then(|| json!("changed\ntyped\n")));
        assert_eq!(model.last().tool_results()[0].contains("ask them to save it"), !can_write);
        assert_eq!(home.read("work/a"), "saved\n");
    }
}

#[test]
fn an_ordinary_task_asks_nothing() {
    let home = project("git init -q; echo 'echo 1' > lib.sh; echo target > .gitignore; git add .; git commit -qm one");
    let model = doing([
        call("tree", json!({})),
        search("echo"),
        read("lib.sh"),
        edit("lib.sh", "1", "2"),
        write("tests/check.sh", "test \"$(sh lib.sh)\" = 2\n"),
        shell("mkdir -p target && sh tests/check.sh > target/log 2>&1; echo $? && rm -rf target"),
        shell("t=$(mktemp -d); cp -r tests \"$t\"; rm -rf \"$t\"; echo x > \"$TMPDIR/x\"; rm \"$TMPDIR/x\""),
        shell("git status --short && git diff && git add -A && git commit -qm two && git log --format=%s"),
    ]);
    let output = GIT_USER.iter().fold(home.run(&model, &["-q"]), |run, (name, value)| run.env(name, value)).ok();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("Done\n", ""));
    let answers = model.last().tool_results();
    assert_eq!(answers[5], "0\n");
    assert!(answers[7].ends_with("two\none\n"), "{}", answers[7]);
}

#[test]
fn a_glance_at_a_changed_file_does_not_let_it_be_replaced() {
    let home = project("seq 3 | tee a > b");
    results(&home, &[], [read("a"), shell("cat -n b | head -50")]);
    by_hand(&home, "echo yours | tee -a a >> b");
    let glance = call("read", json!({"path": "a", "limit": 1}));
    let answers = results(&home, &["-r"], [write("b", "x"), glance, write("a", "x"), read("a"), write("a", "x")]);
    assert_contains(&answers[0], READ_AGAIN);
    assert_contains(&answers[2], "has changed since you last saw all of it");
    assert_contains(&answers[4], "Overwrote");
}
