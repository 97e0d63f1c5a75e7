//! Sessions that are too long to read whole, and pruning those that are old.

use std::fs;

use brant_sdk::chat::{Message, Usage};
use brant_store::entry::{Audience, Entry, Meta, Note, Waiting};
use brant_store::history::Rewound;
use brant_store::recap::Recap;
use brant_store::session::{Kind, Session, Store};
use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::model::{call, shell, text};
use crate::support::{Home, Model, assert_contains};

const FOLDER: &str = ".local/share/brant/sessions";
const DATABASE: &str = ".local/share/brant/sessions/sessions.db";

fn store(home: &Home) -> Store {
    Store::open(&home.path(FOLDER)).unwrap()
}

fn add(home: &Home, name: &str, entries: &[Entry]) -> String {
    let store = store(home);
    let session = Session { name: name.into(), working_dir: home.path("work"), ..Session::default() };
    let id = store.create(session).unwrap().id;
    store.append(&id, entries).unwrap();
    id
}

fn said(text: &str) -> Entry {
    Entry::new(Message::user(text), Meta::default())
}

fn summary() -> Entry {
    Entry::new(Message::user("Notes"), Meta { audience: Audience::Model, restarts_context: true, ..Meta::default() })
}

fn sql(home: &Home, statement: &str) {
    Connection::open(home.path(DATABASE)).unwrap().execute_batch(statement).unwrap();
}

fn damage_first_entry(home: &Home) {
    sql(home, "UPDATE entries SET data = 'damaged' WHERE number = 1");
}

/// One or two entries that may follow `log`.
fn random_entries(random: &mut fastrand::Rng, log: &[Entry]) -> Vec<Entry> {
    let part = |role: &str, part: Value| serde_json::from_value(json!({"role": role, "parts": [part]})).unwrap();
    let name = log.len().to_string();
    let hidden = Meta { audience: Audience::Nobody, ..Meta::default() };
    vec![match random.u8(..9) {
        0 => summary(),
        1 => Entry::of_note(Note::Command, Message::user(&name)),
        2 => Entry::new(Message::user(&name), Meta { waits_as: Some(Waiting::FollowUp), ..hidden }),
        3 => Entry::new(Message::default(), Meta { settles: random.choice(log).map(|it| it.id.clone()), ..hidden }),
        4 => {
            let rewound = Rewound { to_before: random.usize(1..20), files: random.bool(), chat: random.bool() };
            let meta = Meta { audience: Audience::User, rewinds: true, restarts_context: rewound.chat, ..hidden };
            Entry::new(Message::assistant(rewound.to_string()), meta)
        }
        5 => {
            let call = json!({"type": "tool_call", "id": name, "name": "t", "arguments": "{}"});
            let plan = random.bool().then(|| json!({"plan": [{"content": name, "status": "pending"}]}));
            let output = json!({"type": "tool_output", "id": name, "name": "t", "structured": plan});
            let seen = [(format!("/{}", random.u8(..5)), name)].into();
            return vec![
                Entry::new(part("assistant", call), Meta::default()),
                Entry::new(part("user", output), Meta { seen, ..Meta::default() }),
            ];
        }
        6 => {
            let meta = Meta { usage: Some(Usage::default()), window: Some(random.u64(..)), ..Meta::default() };
            Entry::new(Message::assistant("x".repeat(random.usize(..30_000))), meta)
        }
        _ => said(&name),
    }]
}

/// Adds a random log in pieces, between which another session grows too.
fn random_session(home: &Home, seed: u64) -> (String, Vec<Entry>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let store = store(home);
    let [id, other] = ["random", "other"].map(|name| add(home, name, &[]));
    let mut log = Vec::new();
    for _ in 0..30 {
        let stored = log.len();
        for _ in 0..random.usize(1..5) {
            log.extend(random_entries(&mut random, &log));
        }
        store.append(&id, &log[stored..]).unwrap();
        store.append(&other, &[summary()]).unwrap();
    }
    (id, log)
}

#[test]
fn a_bookmark_gives_what_the_whole_log_does() {
    for seed in 0..8 {
        let home = Home::new();
        let (id, log) = random_session(&home, seed);
        let mut whole = Recap::default();
        for entry in &log {
            whole.add(entry);
        }
        let store = store(&home);
        let check = |id: &str| {
            assert_eq!(store.recap(id).unwrap(), whole, "seed {seed}");
            for place in [0, whole.restart.saturating_sub(1), whole.restart, log.len() - 1, log.len()] {
                let read: Vec<_> = store.entries_from(id, place).unwrap().map(Result::unwrap).collect();
                assert_eq!(read, log[place..], "seed {seed}");
            }
            assert!(store.entries_backwards(id).map(Result::unwrap).eq(log.iter().rev().cloned()), "seed {seed}");
        };
        check(&id);
        check(&store.fork(&id).unwrap().id);
        // As another release may have left it.
        for change in ["UPDATE bookmarks SET recap = '{}'", "DROP TABLE bookmarks"] {
            sql(&home, change);
            check(&id);
        }
    }
}

#[test]
fn the_last_turns_of_a_load_are_the_end_of_a_whole_one() {
    for seed in 0..3 {
        let home = Home::new();
        let (id, _) = random_session(&home, seed);
        let model = Model::script([]);
        let mut peer = home.brant(&["acp"]).model(&model).peer(json!({"_meta": {"agent": {}}}));
        let mut load = |last: Option<u32>| {
            peer.heard.clear();
            let ours = json!({"agent": {"batched": true, "last": last}});
            peer.call(
                "session/load",
                json!({"sessionId": id, "cwd": home.path("work"), "mcpServers": [], "_meta": ours}),
            );
            let batches = peer.heard.iter().filter(|it| it["method"] == "_agent/history");
            batches.flat_map(|it| it["params"]["updates"].as_array().unwrap().clone()).collect::<Vec<_>>()
        };
        let whole = load(None);
        for last in [0, 7, 30] {
            let end = load(Some(last));
            assert!(!end.is_empty() && end.len() < whole.len() && whole.ends_with(&end), "seed {seed}, last {last}");
        }
    }
}

#[test]
fn a_resume_reads_nothing_before_the_last_summary_and_forgets_nothing() {
    let home = Home::new();
    home.write("work/notes.txt", "first\n");
    home.run(&Model::script([call("read", json!({"path": "notes.txt"})), text("Read")]), &[]).ok();
    let store = store(&home);
    let id = store.list(&Default::default()).unwrap().remove(0).id;
    let waits = Meta { audience: Audience::Nobody, waits_as: Some(Waiting::FollowUp), ..Meta::default() };
    let answer = Entry::new(Message::assistant("Noted."), Meta::default());
    store.append(&id, &[Entry::new(Message::user("And then this"), waits), summary(), answer]).unwrap();
    damage_first_entry(&home);

    home.write("work/notes.txt", "changed meanwhile\n");
    let model = Model::script([call("write", json!({"path": "notes.txt", "content": "mine"})), text("Done")]);
    home.run(&model, &["--resume"]).ok();
    assert_contains(&model.last().texts("user").concat(), "And then this");
    assert_eq!(home.read("work/notes.txt"), "changed meanwhile\n");

    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let params = json!({"sessionId": id, "cwd": home.path("work"), "mcpServers": [], "_meta": {"agent": {"last": 1}}});
    peer.call("session/resume", params.clone());
    peer.call("session/load", params);
    assert!(peer.heard.iter().any(|it| it["params"]["update"]["content"]["text"] == "Done"));
}

#[test]
fn an_export_and_an_import_need_less_memory_than_the_session_has_text() {
    const MEGABYTES: usize = 32;
    let home = Home::new().capped_at(MEGABYTES, None);
    // What the user does not see is not indexed, which would take most of the time.
    let meta = Meta { audience: Audience::Model, ..Meta::default() };
    let long = Entry::new(Message::user("long ".repeat((256 << 10) / 5)), meta);
    let id = add(&home, "long", &vec![long; MEGABYTES * 4]);
    home.brant(&["session", "export", "--id", &id, "--format", "json", "-o", "out"]).ok();
    home.brant(&["session", "import", "out"]).ok();
    let store = store(&home);
    assert!(store.entries(&id.replace("_1", "_2")).unwrap() == store.entries(&id).unwrap());
}

#[test]
fn an_export_that_fails_midway_leaves_the_file_as_it_was() {
    let home = Home::new();
    add(&home, "long", &[said("first"), summary(), said("last")]);
    damage_first_entry(&home);
    home.write("work/out", "an earlier export");
    for format in ["json", "yaml", "markdown", "atif"] {
        home.brant(&["session", "export", "-n", "long", "--format", format, "-o", "out"]).fails(1, "is not valid");
    }
    assert_eq!(home.read("work/out"), "an earlier export");
    assert_eq!(fs::read_dir(home.path("work")).unwrap().count(), 1);
}

#[cfg(unix)]
fn press_ctrl_c(child: &std::process::Child) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), rustix::process::Signal::INT).unwrap();
}

#[test]
#[cfg(unix)]
fn an_interrupted_export_leaves_no_file() {
    let home = Home::new();
    let meta = Meta { audience: Audience::Model, ..Meta::default() };
    add(&home, "long", &vec![Entry::new(Message::user("long ".repeat(50_000)), meta); 200]);
    let files = || fs::read_dir(home.path("work")).unwrap().count();
    let export = home.brant(&["session", "export", "-n", "long", "--format", "json", "-o", "out"]).spawn();
    crate::support::wait_until("the export has begun", || files() == 1);
    press_ctrl_c(&export);
    crate::support::Output::of(export).expect(130);
    assert_eq!(files(), 0);
}

#[test]
fn a_long_export_in_markdown_needs_no_temporary_folder() {
    let home = Home::new();
    add(&home, "long", &[said(&"long ".repeat(300_000)), said("last")]);
    let export = home.brant(&["session", "export", "-n", "long"]).env("TMPDIR", home.path("absent")).ok();
    assert!(export.stdout.ends_with("### User:\nlast\n"));
}

#[test]
fn yaml_imports_in_any_layout_and_not_at_all_if_its_end_is_wrong() {
    let home = Home::new();
    let message = "role: user\n  content:\n  - type: text\n    text: |+\n      - a\n\n      conversation:\n\n";
    let indented = message.replace("\n ", "\n   ");
    let layouts = [
        format!("name: x\nconversation:\n- {message}- {message}working_dir: /\n"),
        format!("conversation:\n  - {indented}  - {indented}"),
        format!("conversation:\n- {message}# A comment\n- {message}"),
        format!("conversation:\n- &first\n  {message}- *first\n"),
    ];
    let store = store(&home);
    for layout in &layouts {
        home.write("work/in", layout);
        let output = home.brant(&["session", "import", "in"]).ok().stdout;
        let entries = store.entries(output.lines().nth(1).unwrap().split(' ').next().unwrap()).unwrap();
        let texts: Vec<_> = entries.iter().map(|entry| entry.message.text()).collect();
        assert_eq!(texts, ["- a\n\nconversation:\n\n"; 2], "{layout}");
    }
    for (end, problem) in [("- role: robot\n", "message 2: `role`"), ("- role: 'user\n", "line 10")] {
        home.write("work/in", format!("conversation:\n- {message}{end}"));
        home.brant(&["session", "import", "in"]).fails(1, problem);
    }
    for twice in [layouts[2].repeat(2), layouts[1].repeat(2), r#"{"conversation": [], "conversation": []}"#.into()] {
        home.write("work/in", twice);
        home.brant(&["session", "import", "in"]).fails(1, "duplicate field `conversation`");
    }
    assert_eq!(store.list(&Default::default()).unwrap().len(), layouts.len());
}

fn names(home: &Home) -> Vec<String> {
    store(home).list(&Default::default()).unwrap().into_iter().map(|session| session.name).collect()
}

fn add_aged(home: &Home, name: &str, days: i64, parent: Option<&str>) -> String {
    let id = add(home, name, &[said(&format!("words of {name}"))]);
    let age = |session: &mut Session| {
        session.updated = Timestamp::now() - SignedDuration::from_hours(24 * days);
        session.parent = parent.map(Into::into);
        session.kind = if parent.is_some() { Kind::SubAgent } else { Kind::User };
    };
    store(home).update(&id, age).unwrap();
    id
}

#[test]
fn prune_removes_only_what_is_old_unused_and_agreed_to() {
    let home = Home::new();
    let new = add_aged(&home, "new", 1, None);
    add_aged(&home, "old child of new", 50, Some(&new));
    add_aged(&home, "middle", 100, None);
    let open = add_aged(&home, "open", 200, None);
    let old = add_aged(&home, "old", 300, None);
    let child = add_aged(&home, "child of old", 301, Some(&old));
    let all = names(&home);
    let prune = |flags: &[&str]| home.brant(&[&["session", "prune"], flags].concat());
    let in_use = store(&home).lock(&open).unwrap();

    prune(&["--yes"]).fails(2, "--older-than");
    prune(&["--older-than", "3m", "--yes"]).fails(2, "such as 90d");
    prune(&["--older-than", "30d"]).fails(1, "--yes");
    assert_eq!(prune(&["--older-than", "4000000000w", "--yes"]).ok().stdout, "No sessions to remove\n");
    let dry = prune(&["--older-than", "30d", "--keep", "2", "--dry-run", "--yes"]).ok();
    assert_eq!(dry.stdout, format!("Would remove {old} - old\nWould remove {child} - child of old\n"));
    assert_contains(&dry.stderr, "open, which is in use");
    assert_eq!(names(&home), all);

    prune(&["--older-than", "30d", "--yes"]).ok();
    assert_eq!(names(&home), ["new", "old child of new", "open"]);
    for file in fs::read_dir(home.path(FOLDER)).unwrap().map(|file| file.unwrap().path()) {
        let is_lock = file.extension().is_some_and(|extension| extension == "lock");
        assert!(is_lock || memchr::memmem::find(&fs::read(file).unwrap(), b"words of middle").is_none());
    }
    drop(in_use);
    prune(&["--keep", "1", "--yes"]).ok();
    assert_eq!(names(&home), ["new", "old child of new"]);
}

#[test]
fn prune_gives_back_the_space_of_a_large_database() {
    let home = Home::new();
    add_aged(&home, "old", 300, None);
    add_aged(&home, "new", 1, None);
    sql(&home, "INSERT INTO state VALUES (1, 'large', json_quote(hex(zeroblob(35000000))))");
    home.brant(&["session", "prune", "--keep", "1", "--yes"]).ok();
    let files = fs::read_dir(home.path(FOLDER)).unwrap();
    assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() < 1 << 20);
}

#[test]
fn removing_a_rewound_fork_leaves_the_saved_outputs_of_its_original() {
    let home = Home::new();
    home.run(&Model::script([shell("seq 100000"), text("Counted")]), &[]).ok();
    let store = store(&home);
    let id = store.list(&Default::default()).unwrap().remove(0).id;
    let fork = store.fork(&id).unwrap().id;
    let copy = |entry: Entry| Entry::new(entry.message, Meta { audience: Audience::Model, ..Meta::default() });
    store.append(&fork, &Vec::from_iter(store.entries(&id).unwrap().into_iter().map(copy))).unwrap();
    for (removed, files) in [(&fork, 1), (&id, 0)] {
        home.brant(&["session", "remove", "--id", removed, "--yes"]).ok();
        assert_eq!(fs::read_dir(home.path(".local/state/brant/tool-output")).unwrap().count(), files);
    }
}

#[test]
#[cfg(unix)]
fn an_interrupted_removal_wipes_the_sessions_that_went_and_spares_the_rest() {
    let home = Home::new();
    for _ in 0..3 {
        home.run(&Model::script([shell("seq 100000"), text("Counted")]), &[]).ok();
    }
    let newest = store(&home).list(&Default::default()).unwrap().remove(0).id;
    add_aged(&home, "old child of the newest", 300, Some(&newest));
    let lock = home.path(&format!("{FOLDER}/{newest}.lock"));
    assert!(!lock.exists());
    let writer = Connection::open(home.path(DATABASE)).unwrap();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    let removal = home.brant(&["session", "remove", "--regex", ".", "--yes"]).spawn();
    crate::support::wait_until("the first removal waits for the database", || lock.exists());
    press_ctrl_c(&removal);
    // Nothing shows when the signal has been handled.
    std::thread::sleep(std::time::Duration::from_millis(500));
    drop(writer);
    let output = crate::support::Output::of(removal).expect(130);
    assert!(output.stdout.starts_with(&format!("Removed {newest}")), "{}", output.stdout);
    assert!(output.stdout.ends_with("old child of the newest\n"), "{}", output.stdout);
    assert_eq!(names(&home).len(), 2);
    assert_eq!(fs::read_dir(home.path(".local/state/brant/tool-output")).unwrap().count(), 2);
}

#[test]
fn a_damaged_fork_does_not_stop_a_prune_halfway() {
    let home = Home::new();
    let old = add_aged(&home, "old", 300, None);
    store(&home).fork(&old).unwrap();
    sql(&home, "INSERT INTO entries VALUES (NULL, 2, 'damaged')");
    assert_eq!(home.brant(&["session", "prune", "--keep", "1", "--yes"]).ok().stdout, format!("Removed {old} - old\n"));
}

#[test]
fn prune_spares_an_old_session_with_a_new_draft() {
    let home = Home::new();
    add_aged(&home, "old", 300, None);
    let id = add_aged(&home, "taken up again", 300, None);
    home.write(&format!(".local/state/brant/chat-drafts/{id}.text.json"), "\"unsent\"");
    home.brant(&["session", "prune", "--older-than", "90d", "--yes"]).ok();
    assert_eq!(names(&home), ["taken up again"]);
}
