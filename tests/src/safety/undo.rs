//! What a call names is on record wherever it lies, and a rewind loses nothing and hides nothing.

use super::*;

#[test]
fn a_headless_run_records_whatever_its_calls_name() {
    let home = project(
        r#"mkdir -p data/deep lib/.git lib3/.git ../sibling ../appdata sub; echo data/ > .gitignore
           for f in data/results.csv data/deep/a lib/.git/HEAD lib/f lib3/.git/HEAD ../sibling/x.txt ../appdata/keep \
               a b c.log d.log e f g h sub/s "two words" ../rc; do echo "was $f" > "$f"; done; ln -s ../rc rc"#,
    );
    let everything = || ["work", "sibling", "appdata"].map(|folder| files_in(&home.path(folder)));
    let before = (everything(), home.read("rc"));
    let lines = [
        "echo new > a; sed -i s/was/is/ b; rm *.log",
        "mv lib lib2; rm -rf lib3",
        "rm -r data/deep && cp e ../sibling/ && mv ../sibling/x.txt .",
        "cd sub && rm -f s && echo made | tee t",
        r#"rm -rf "${APPDIR}/"; d="two words"; truncate -s 0 "$d""#,
        "for x in f g; do gzip $x; done; find . -name 'h' -delete",
    ];
    let steps = [write("data/results.csv", "new"), write("../sibling/y/z.txt", "new"), write("rc", "new")];
    let model = doing(steps.into_iter().chain(lines.map(shell)));
    home.run(&model, &[]).env("APPDIR", home.path("appdata")).ok();
    assert!(home.path("work/rc").is_symlink() && home.read("rc") == "new");
    assert!(!home.path("appdata").exists() && home.path("work/g.gz").exists() && !home.path("work/h").exists());

    assert_lacks(&rewind(&home), "Not all changes");
    assert_eq!((everything(), home.read("rc")), before);
    assert!(!home.path("sibling/y").exists() && !home.path("work/lib2").exists());
}

#[test]
fn naming_a_file_does_not_scan_the_folder_and_what_a_program_did_unseen_is_said() {
    let home = project("echo bystander | tee .env > other; echo 'echo x > made' > gen.sh");
    results(&home, &[], [write("a", "new"), shell("sh gen.sh")]);
    let store = files_in(&home.path(".local/share/brant/rewind")).into_keys().find(|it| it.ends_with("1.db")).unwrap();
    let copies =
        rusqlite::Connection::open(store).unwrap().query_row("SELECT count(*) FROM copies", [], |row| row.get(0));
    assert_eq!(copies, Ok(1));
    assert_contains(&rewind(&home), "Not all changes are on record for turn 1.");
    assert!(!home.path("work/a").exists());
}

#[test]
fn what_the_user_or_another_session_does_while_a_call_runs_stays() {
    let home = project("echo 0 | tee a > b; echo 'touch begun; until test -e go; do sleep 0.05; done' > wait.sh");
    let waits = "echo mine > made; while ! test -e ../go; do sleep 0.05; done";
    let model = doing([shell(waits), shell("sh wait.sh")]);
    let child = home.run(&model, &["--rewind", "-n", "first"]).spawn();
    wait_until("the command runs", || home.path("work/made").exists());
    by_hand(&home, "echo yours | tee a > new; touch ../go");
    wait_until("the script runs", || home.path("work/begun").exists());
    results(&home, &[], [write("b", "theirs")]);
    by_hand(&home, "touch go");
    Output::of(child).expect(0);

    home.brant(&["session", "-r", "-n", "first"]).model(&model).stdin("/rewind 1 -y").ok();
    assert_eq!(["a", "new", "b"].map(|name| home.read(&format!("work/{name}"))), ["yours\n", "yours\n", "theirs"]);
    assert!(!home.path("work/made").exists() && !home.path("work/begun").exists());
}

#[test]
fn text_that_was_unsaved_in_the_editor_outlasts_a_rewind() {
    let home = project("echo saved > a");
    let model = doing([edit("a", "saved\n", "changed\n")]);
    let (mut peer, session) = editor(&home, &model, json!({"fs": {"readTextFile": true, "writeTextFile": true}}));
    peer.answers = json!({"fs/read_text_file": {"content": "saved\ntyped\n"}});
    let turn = peer.begin_prompt(&session, "go");
    let heard = peer.until(|it| it["method"] == "fs/write_text_file" || it["id"] == turn && it["result"].is_object());
    if heard["method"].is_string() {
        home.write("work/a", heard["params"]["content"].as_str().unwrap());
        peer.send(json!({"id": heard["id"], "result": {}}));
        peer.reply_to(turn);
    }
    assert_eq!(home.read("work/a"), "changed\ntyped\n");
    peer.call("_agent/rewind", json!({"sessionId": session, "turn": 1, "restore": "files"}));
    assert_eq!(home.read("work/a"), "saved\ntyped\n");
}

#[test]
fn the_last_copy_of_anything_stays() {
    let home = project(
        "yes line | head -c 17000000 > big.log; echo c > c; echo only > ../elsewhere; touch -d 2020-01-01 ../elsewhere
         echo 'cp -p ../elsewhere moved; rm ../elsewhere' > move.sh",
    );
    let steps = ["gzip big.log", "mv big.log.gz packed.gz", "sh move.sh", "cp c copy"].map(shell);
    results(&home, &["--rewind"], steps);
    by_hand(&home, "rm c");
    let shown = rewind(&home);
    assert_contains(&shown, "big.log  there is no earlier copy");
    for name in ["big.log.gz", "moved", "copy"] {
        assert_contains(&shown, "it may be the only copy of something, and is kept");
        assert!(home.path("work").join(name).exists(), "{name} is gone:\n{shown}");
    }
}

#[test]
fn nothing_is_removed_if_its_source_cannot_be_put_back() {
    let home = project("mkdir ../from ../other; echo only > ../from/f");
    results(&home, &[], [shell("mv ../from/f .")]);
    by_hand(&home, "rmdir ../from; ln -s other ../from");
    typed(&home, "/rewind 1 -y").fails(1, "f: not removed, as another file could not be put back");
    assert_eq!(home.read("work/f"), "only\n");
}

#[test]
fn a_folder_that_cannot_come_back_is_named() {
    let home = project("mkdir data node_modules; echo x | tee data/a > node_modules/b; echo data/ > .gitignore");
    home.write("work/clean.sh", "rm -r data");
    results(&home, &["--rewind"], [shell("sh clean.sh"), shell("rm -r node_modules")]);
    let shown = rewind(&home);
    assert_contains(&shown, "data  there is no earlier copy");
    assert_contains(&shown, "node_modules  there is no earlier copy");
}

#[test]
fn an_edit_in_a_folder_that_has_become_ignored_comes_back_and_so_does_a_subagents() {
    let home = project("mkdir src; echo old | tee src/a > src/b");
    let model = Model::new(|_, request| {
        match (request.texts("user").concat().contains("subtask"), request.tool_results().len()) {
            (false, 0) => write(".gitignore", "src/\n"),
            (false, 1) => edit("src/a", "old", "new"),
            (false, 2) => call("delegate", json!({"instructions": "subtask"})),
            (true, 0) => write("src/b", "new"),
            _ => text("Done"),
        }
    });
    home.run(&model, &["--rewind"]).ok();
    assert_eq!([home.read("work/src/a"), home.read("work/src/b")], ["new\n", "new"]);
    rewind(&home);
    assert_eq!([home.read("work/src/a"), home.read("work/src/b")], ["old\n", "old\n"]);
}

#[test]
fn what_a_killed_call_had_removed_comes_back() {
    let home = project("echo only > a");
    let model = doing([shell("rm a; sleep 60")]);
    let mut child = home.run(&model, &[]).spawn();
    wait_until("the file is gone", || !home.path("work/a").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    rewind(&home);
    assert_eq!(home.read("work/a"), "only\n");
}

#[test]
fn a_damaged_store_does_not_end_recording() {
    let home = project("echo old > a");
    results(&home, &["--rewind"], [write("b", "new")]);
    let store = files_in(&home.path(".local/share/brant/rewind")).into_keys().find(|it| it.ends_with("1.db")).unwrap();
    fs::write(store, "damaged ".repeat(1000)).unwrap();
    results(&home, &["--rewind"], [write("a", "new")]);
    rewind(&home);
    assert_eq!(home.read("work/a"), "old\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_home_on_a_network_has_no_write_ahead_log() {
    let home = project("echo old > a");
    results(&home, &[], [write("a", "local")]);
    let on_nfs = crate::support::plugins::c("on_nfs", &[]);
    home.run(&doing([write("a", "shared")]), &["-r"]).env("LD_PRELOAD", on_nfs).ok();
    let mut databases = files_in(&home.path(".local/share/brant"));
    databases.retain(|path, _| path.extension().is_some_and(|ending| ending == "db"));
    // SQLite's header has 1 here for a rollback journal, and 2 for a write-ahead log.
    assert_eq!(databases.values().map(|bytes| bytes[18]).collect::<Vec<_>>(), [1, 1]);
    rewind(&home);
    assert_eq!(home.read("work/a"), "old\n");
}

#[test]
fn a_wildcard_records_all_that_the_shell_takes_it_for() {
    let home =
        project(r"mkdir -p 'app/[id]' a/b; echo 1 | tee 'app/[id]/x.ts' $(printf 'caf\351') é1 7.log a/b/c > keep");
    let before = files_in(&home.path("work"));
    results(&home, &[], [r#"rm "app/[id]"/*.ts"#, "rm caf* ?1", "rm [[:digit:]].log", "rm -r */b/"].map(shell));
    assert_eq!(files_in(&home.path("work")).len(), 1);
    rewind(&home);
    assert_eq!(files_in(&home.path("work")), before);
}

#[test]
fn a_copy_stays_if_a_later_call_has_removed_its_source_for_good() {
    let cases = [
        ([shell("tar czf copy data"), shell("rm -r data")], &[][..]),
        ([shell("gzip -c data/big > copy"), shell("rm data/big")], &[]),
        ([shell("sh convert.sh data/big"), shell("rm data/big")], &["--rewind"]),
        ([write("copy", "small\n"), shell("sh remove.sh")], &[]),
    ];
    for (steps, args) in cases {
        let home = project(
            "mkdir data; head -c 17000000 /dev/zero > data/big; echo small > small
             echo 'gzip < $1 > copy' > convert.sh; echo 'rm small' > remove.sh",
        );
        results(&home, args, [read("small")].into_iter().chain(steps));
        assert_contains(&rewind(&home), "copy  it may be the only copy of something");
        assert!(home.path("work/copy").exists());
    }
}

#[test]
fn what_an_older_file_has_replaced_comes_back() {
    for (line, set_aside) in
        [("cp -p old/conf conf && sh /dev/null", None), ("tar xf old.tar", None), ("sh fetch.sh", Some("far\n"))]
    {
        let home = project(
            "mkdir old; echo mine > conf; echo old > old/conf; echo far > ../conf; touch -d 2020-01-01 old/conf ../conf
             echo packed > ../tmp/conf; tar cf old.tar --mtime 2020-01-01 -C ../tmp conf; echo 'mv ../conf .' > fetch.sh",
        );
        results(&home, &["--rewind"], [shell(line)]);
        rewind(&home);
        assert_eq!(home.read("work/conf"), "mine\n", "{line}");
        assert_eq!(fs::read_to_string(home.path("work/conf.kept")).ok().as_deref(), set_aside, "{line}");
    }
}

#[test]
fn a_rewind_ends_by_counting_what_stays() {
    let home = Home::new();
    results(&home, &[], [write("new/a", "a\n"), write("new/b", "b\n")]);
    by_hand(&home, "echo mine >> new/b");
    let report = rewind(&home);
    assert_contains(&report, "new/  will be deleted if left empty");
    assert_contains(&report, "1 file did not go back; the list above says why");
    assert_eq!(home.read("work/new/b"), "b\nmine\n");
}
