//! More files, or larger ones, than a rewind keeps or shows.

use serde_json::{Value, json};

use super::{check_calls, limit, sparse, stating};
use crate::support::model::{shell, text};
use crate::support::{Home, Model, assert_contains};

/// The files that a rewind of a turn with this command would change.
fn plan(home: &Home, command: &str) -> Vec<Value> {
    let model = Model::script([shell(command), text("done")]);
    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    peer.call("_agent/rewind/plan", json!({"sessionId": id, "turn": 1}))["files"].as_array().unwrap().clone()
}

/// Fills `folder` with so many names of empty files. Links are quicker to make than files.
fn fill(home: &Home, folder: &str, count: usize) {
    for first in (0..count).step_by(1000) {
        let file = home.write(&format!("{folder}/{first}/a.py"), "");
        for number in 1..(count - first).min(1000) {
            std::fs::hard_link(&file, file.with_file_name(format!("{number}.py"))).unwrap();
        }
    }
}

#[test]
fn a_large_file_is_not_copied_and_a_long_text_not_shown() {
    let home = Home::new().capped();
    sparse(&home, "work/large", "", limit("version::MAX_FILE_BYTES") as u64 + 1);
    home.write("work/long", "a".repeat(limit("plan::MAX_TEXT_BYTES") + 1));
    let files = plan(&home, "rm large long");
    assert_contains(files[0]["kept"].as_str().unwrap(), "there is no earlier copy");
    assert_eq!([&files[1]["change"], &files[1]["then"]], [&json!("create"), &Value::Null]);
}

#[test]
fn only_so_much_text_is_shown_in_all() {
    let (home, bytes) = (Home::new().capped(), limit("plan::MAX_TEXT_BYTES"));
    let shown = limit("plan::MAX_SHOWN_BYTES") / bytes;
    (0..=shown).for_each(|number| drop(home.write(&format!("work/{number}.txt"), "a".repeat(bytes))));
    let files = plan(&home, "rm *.txt");
    assert_eq!((files.len(), files.iter().filter(|file| file["then"].is_string()).count()), (shown + 1, shown));
}

#[test]
fn removing_more_than_can_be_copied_needs_approval() {
    let (home, bytes) = (Home::new().capped(), limit("version::MAX_FILE_BYTES"));
    fill(&home, "many", limit("named::MAX_PATHS"));
    for number in 0..=limit("named::MAX_BYTES") / bytes {
        sparse(&home, &format!("large/{number}"), "", bytes as u64);
    }
    for folder in ["many", "large"] {
        let model = Model::script([shell(&format!("rm -r ~/{folder}"))]);
        home.run(&model, &[]).fails(1, "which is outside the project and could not be brought back");
        assert!(home.path(folder).exists());
    }
}

/// One folder serves all the limits on its number of files.
#[test]
#[ignore = "it makes 300,000 files"]
fn a_crowded_folder() {
    let (home, found) = (Home::new().capped(), limit("slash::files::MAX_FILES"));
    fill(&home, "work", found.max(limit("scan::MAX_PATHS")));
    let too_many = stating("sources::MAX_FILES", "over {N} source files");
    check_calls(&home, "developer", &[("analyze", json!({"path": "."}), too_many)]);

    let model = Model::script([shell("sh any-script"), text("done")]);
    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let id = peer.open(&home.path("work"));
    peer.prompt(&id, "go");
    assert_contains(&json!(peer.heard).to_string(), &stating("scan::MAX_PATHS", "more than {N} files are here"));

    // The file that a walk meets last is past the limit, so only its whole path finds it.
    let last = std::fs::read_dir(home.path("work")).unwrap().flatten().filter(|it| it.path().is_dir()).last().unwrap();
    let file = std::fs::read_dir(last.path()).unwrap().flatten().last().unwrap();
    let path = format!("{}/{}", last.file_name().display(), file.file_name().display());
    let mut suggests = |typed: &str| {
        let items = peer.call("_agent/session/suggest", json!({"sessionId": id, "line": format!("@{typed}")}));
        items["items"].to_string().contains(&format!("@{path}"))
    };
    assert_eq!([suggests(&path.replace(".py", "py")), suggests(&path)], [false, true]);
}
