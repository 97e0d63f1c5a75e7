//! What earlier versions stored, which every later version must open whole. `tests/frozen` is never edited.

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::path::RealPath;
use brant_store::session::{Search, Store};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::model::{shell, text};
use crate::support::plugins::repository;
use crate::support::{Home, Model, assert_contains};

const RELEASE: &str = "tests/frozen/0.1.0";
/// A session of that release, and the checkpoints of its folder.
const REWIND: &str = "tests/frozen/0.1.0-rewind";
/// A home that `tests/freeze.py` has made, with schedules in format 2, an index and an audit trail.
const LATER: &str = "tests/frozen/2027-01";
/// The folder in which that one worked.
const LATER_PROJECT: &str = "/srv/user/project";
pub const LIBRARY: &str = "tests/frozen/0.1.0/data/plugins/frozen/1.0.0-1c07ac34709f.so";
/// Whether this machine can load that library.
const HAS_PLUGIN: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

/// The files under `path`, in a fixed order.
fn files(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.into()] };
    let mut all: Vec<_> = entries.flat_map(|entry| files(&entry.unwrap().path())).collect();
    all.sort();
    all
}

/// A home as the first release left it.
pub fn home() -> Home {
    home_from(RELEASE)
}

/// The later home, without its collector, whose address is no server of the test's.
fn later_home() -> Home {
    let home = home_from(LATER);
    home.brant(&["config", "unset", "audit_endpoint"]).ok();
    home
}

fn home_from(version: &str) -> Home {
    let home = Home::new();
    for (from, to) in [("config", ".config/brant"), ("data", ".local/share/brant"), ("state", ".local/state/brant")] {
        let from = repository().join(version).join(from);
        if !from.exists() {
            continue;
        }
        for file in files(&from).iter().filter(|file| HAS_PLUGIN || !file.starts_with(from.join("plugins"))) {
            home.write(&format!("{to}/{}", file.strip_prefix(&from).unwrap().display()), fs::read(file).unwrap());
        }
    }
    home
}

/// Whether `now` has all of `then`. An object may have gained fields.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => fields.iter().all(|(key, then)| holds(&now[key], then)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[track_caller]
pub fn assert_whole(home: &Home) {
    assert_answers(home, RELEASE);
}

/// Each command in the version's `answers.json` still prints all that it did.
#[track_caller]
fn assert_answers(home: &Home, version: &str) {
    let answers: Value =
        serde_json::from_slice(&fs::read(repository().join(version).join("answers.json")).unwrap()).unwrap();
    for (line, then) in answers.as_object().unwrap() {
        let now = home.brant(&line.split(' ').collect::<Vec<_>>()).ok().json();
        assert!(holds(&now, then), "`{line}` printed\n{now}\nand not\n{then}");
    }
}

#[test]
fn sessions_settings_rules_and_schedules_read_as_they_did() {
    let home = home();
    assert_whole(&home);
    assert!(!holds(&json!({"a": [1]}), &json!({"a": [1, 2]})) && !holds(&json!({}), &json!({"a": 1})));
    let store = Store::open(&home.path(".local/share/brant/sessions")).unwrap();
    // The first is in the stored index, and the second was left for a later process to add.
    for words in ["count heron", "river"] {
        assert_eq!(store.search(&Search { words: words.into(), limit: 9, ..Search::default() }).unwrap().len(), 1);
    }
}

#[test]
fn a_session_goes_on_with_its_key_history_notes_memories_and_rules() {
    let (home, model) = (home(), Model::script([shell("git push"), text("ok"), text("ok")]));
    let resume = |name| home.brant(&["run", "--resume", "-n", name, "-t", "go"]).env("OPENAI_HOST", model.url()).ok();
    resume("herons");
    let request = model.last();
    assert_eq!(request.headers["authorization"], "Bearer not-a-real-key");
    assert_eq!(request.json()["model"], "test-model");
    assert_eq!(request.messages()[2]["reasoning_content"], "I should look first.");
    assert_eq!(request.texts("assistant")[..2], ["Counting.", "Noted: three herons."]);
    assert_eq!(request.tool_results()[0], "three herons\n");
    assert_contains(&request.tool_results()[5], "the rule `shell(git push*)`");
    assert_contains(request.texts("user").last().unwrap(), "- [ ] count the egrets");
    ["Herons nest by the weir.", "Egrets do not.", "river"]
        .iter()
        .for_each(|it| assert_contains(&request.system(), it));

    resume("compacted");
    assert_contains(&model.last().texts("user")[0], "The user is counting birds, and has seen three.");
    assert_eq!(model.last().texts("assistant"), ["Noted.", "A café owl, 鷺."]);
}

#[test]
fn a_schedule_runs_its_stored_recipe_with_its_values() {
    let (home, model) = (home(), Model::script([text("ok")]));
    // Its folder is on no machine, so it is moved; the stored format is otherwise as it was.
    let db = rusqlite::Connection::open(home.path(".local/share/brant/schedules/schedules.db")).unwrap();
    let folder = home.path("work").display().to_string();
    db.execute("UPDATE schedules SET data = replace(data, '/home/user/project', ?)", [folder]).unwrap();
    home.brant(&["schedule", "run-now", "--id", "paused"]).env("OPENAI_HOST", model.url()).ok();
    assert_contains(&model.last().texts("user")[0], "Name a bird of the coast.");
}

/// Where a home keeps those of `folder`.
fn checkpoints_of(folder: &str) -> String {
    format!(".local/share/brant/rewind/{}", hex::encode(&Sha256::digest(folder)[..12]))
}

/// Old checkpoints would be pruned before they could be used.
fn date_today(checkpoints: &Path) {
    rusqlite::Connection::open(checkpoints).unwrap().execute("UPDATE turns SET began = unixepoch()", []).unwrap();
}

#[test]
fn its_checkpoints_still_rewind() {
    let home = Home::new();
    home.write("work/birds.txt", "owl\negret\nand one of mine\n");
    home.write("work/new.txt", "made\n");
    // They are moved to this folder and to today; the stored format is otherwise as it was.
    let folder = home.path("work").real_path().unwrap().display().to_string();
    let stored = |name| fs::read(repository().join(REWIND).join(name)).unwrap();
    let session = String::from_utf8(stored("session.json")).unwrap();
    let session = session.replace("/home/user/project", &folder.replace('\\', r"\\"));
    home.brant(&["session", "import", home.write("session.json", session).to_str().unwrap()]).ok();
    date_today(&home.write(&format!("{}/1.db", checkpoints_of(&folder)), stored("1.db")));

    home.brant(&["session", "-r", "-n", "birds"]).model(&Model::script([])).stdin("/rewind 1 files -y").ok();
    assert_eq!([home.read("work/birds.txt"), home.read("work/old.txt")], ["heron\negret\nand one of mine\n", "gone\n"]);
    assert!(!home.path("work/new.txt").exists());
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the library is for Linux on x86-64")]
fn the_installed_plugin_keeps_its_publishers_trust_and_runs() {
    for home in [home(), later_home()] {
        assert_contains(&home.brant(&["plugin", "inspect", "frozen"]).ok().stdout, "author, a trusted publisher");
        let args = ["run", "-q", "-t", "go", "--provider", "frozen", "--model", "glacier", "--with-builtin", "frozen"];
        assert_eq!(home.brant(&args).ok().stdout, "It thawed.\n");
        home.brant(&["frozen"]).output().expect(42);
    }
}

/// The later home, with its work moved to this folder and to today. The stored formats are otherwise as they were.
fn later_home_moved_here() -> Home {
    let home = later_home();
    let folder = home.path("work").real_path().unwrap().display().to_string();
    let in_json = [LATER_PROJECT, &folder.replace('\\', r"\\")];
    let data = home.path(".local/share/brant");
    let open = |file: &str| rusqlite::Connection::open(data.join(file)).unwrap();
    let sessions = open("sessions/sessions.db");
    sessions.execute("UPDATE sessions SET working_dir = ?", [&folder]).unwrap();
    sessions.execute("UPDATE sessions SET data = replace(data, ?, ?)", in_json).unwrap();
    open("schedules/schedules.db").execute("UPDATE schedules SET data = replace(data, ?, ?)", in_json).unwrap();
    let checkpoints = home.path(&checkpoints_of(&folder));
    fs::rename(home.path(&checkpoints_of(LATER_PROJECT)), &checkpoints).unwrap();
    date_today(&checkpoints.join("1.db"));
    home
}

#[test]
#[cfg_attr(windows, ignore = "its index has a path of Unix")]
fn the_later_home_reads_as_it_did() {
    let home = later_home();
    assert_answers(&home, LATER);
    assert_contains(&home.brant(&["audit"]).ok().stdout, "shell `git push` -> deny");
}

#[test]
fn the_later_homes_sessions_and_schedule_go_on() {
    let (home, model) =
        (later_home_moved_here(), Model::script([shell("git push"), text("ok"), text("ok"), text("ok")]));
    let run = |args: &[&str]| home.brant(args).env("OPENAI_HOST", model.url()).ok();
    run(&["run", "--resume", "-n", "birds", "-t", "go"]);
    let request = model.last();
    assert_eq!(request.headers["authorization"], "Bearer not-a-real-key");
    assert_eq!(request.tool_results()[2], "made\n");
    assert_contains(&request.tool_results()[6], "the rule `shell(git push*)`");
    assert_contains(&request.texts("user").concat(), "- [ ] count the egrets");
    assert_contains(&request.system(), "Herons nest by the weir.");

    run(&["run", "--resume", "-n", "compacted", "-t", "go"]);
    assert_contains(&model.last().texts("user")[0], "One café owl, 鷺.");
    assert_eq!(model.last().texts("assistant"), ["Noted.", "Done."]);

    run(&["schedule", "run-now", "--id", "survey"]);
    assert_contains(&model.last().texts("user")[0], "Name a bird of the coast.");
}

#[test]
fn the_later_homes_checkpoints_rewind() {
    let home = later_home_moved_here();
    home.write("work/birds.txt", "owl\negret\n");
    home.write("work/new.txt", "made\n");
    home.brant(&["session", "-r", "-n", "birds"]).model(&Model::script([])).stdin("/rewind 1 files -y").ok();
    assert_eq!(home.read("work/birds.txt"), "heron\negret\n");
    assert!(!home.path("work/new.txt").exists());
}

#[test]
fn nothing_that_was_released_is_edited() {
    for (path, expected) in [
        ("tests/plugins/frozen.c", "b22d795b15d2de49e157f4974b0120d08f0fb40df7c573bb8a220783ba69c50a"),
        ("tests/plugins/frozen.rs", "761824115d8b682d51e8e2ef3996b63f62b8457c053831efc6d789b7d3635246"),
        ("tests/frozen/0.1.0-rust", "c0edcdac334bb5e37bbf2d933e6915239d495bcd68256725e7671d42fbd67060"),
        ("tests/abi-1", "b7c1bc78dd733f6d07ee34601f5294daf1a93a3679c46a482e539a6ad0e80534"),
        (RELEASE, "6edc930951ca792cfb9b61f0ba03d1603c9b958a444421bf50ba108ef4c72f60"),
        (LATER, "6f9a87855f0b44b3ce0a92fa68ab36e19a73fc6b753158f56fffeb091f588a46"),
        (REWIND, "4221434cf3f00be70acfc813d40b50a6b3d674b81077267b9cd020f01839ae10"),
    ] {
        let bytes: Vec<_> = files(&repository().join(path)).iter().flat_map(|file| fs::read(file).unwrap()).collect();
        let hash: String = hex::encode(Sha256::digest(bytes));
        assert_eq!(hash, expected, "{path} is never changed; a later release adds files of its own beside it");
    }
}
