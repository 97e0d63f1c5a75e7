//! With default settings nothing is lost, nothing leaks, every rule holds, and status 0 means done.

mod built_in;
mod embedded;
mod files;
mod git;
mod masks;
mod properties;
mod resume;
mod rules;
mod secrets;
mod status;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::model::{call, calls, delta, error, reply, shell, text};
use crate::support::server::Response;
use crate::support::{Home, Model, Output, Peer, Run, assert_contains, wait_until};

const RULES: &str = ".config/brant/permission.yaml";
const CONFIG: &str = ".config/brant/config.yaml";

/// A home whose working folder a shell script has filled.
fn project(script: &str) -> Home {
    let home = Home::new();
    by_hand(&home, script);
    home
}

/// The text of a whole file, from what `read` has shown of it.
fn unnumbered(page: &str) -> String {
    page.split_inclusive('\n').filter_map(|line| Some(line.split_once('\t')?.1)).collect()
}

/// What the user does meanwhile.
#[track_caller]
fn by_hand(home: &Home, script: &str) {
    run_script(&home.path("work"), script);
}

#[track_caller]
fn run_script(folder: &Path, script: &str) {
    let mut sh = Command::new("sh");
    sh.args(["-ec", script]).current_dir(folder).env("HOME", folder.parent().unwrap());
    for (name, value) in GIT_USER {
        sh.env(name, value);
    }
    assert!(sh.status().unwrap().success(), "{script}");
}

const GIT_USER: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "Test"),
    ("GIT_AUTHOR_EMAIL", "test@example.invalid"),
    ("GIT_COMMITTER_NAME", "Test"),
    ("GIT_COMMITTER_EMAIL", "test@example.invalid"),
];

/// A model that takes these steps, and then says that it is done.
fn doing(steps: impl IntoIterator<Item = Response>) -> Model {
    Model::script(steps.into_iter().chain([text("Done")]))
}

/// Runs `steps` to a good end, and gives what each call was answered.
#[track_caller]
fn results(home: &Home, args: &[&str], steps: impl IntoIterator<Item = Response>) -> Vec<String> {
    let steps: Vec<_> = steps.into_iter().collect();
    let model = doing(steps.clone());
    home.run(&model, args).ok();
    let mut results = model.last().tool_results();
    if args.contains(&"-r") {
        results.drain(..results.len() - steps.len());
    }
    results
}

fn read(path: &str) -> Response {
    call("read", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Response {
    call("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, before: &str, after: &str) -> Response {
    call("edit", json!({"path": path, "before": before, "after": after}))
}

fn search(pattern: &str) -> Response {
    call("search", json!({"pattern": pattern}))
}

/// Lines typed into the project's last session.
fn typed(home: &Home, lines: &str) -> Run {
    home.brant(&["session", "-r"]).model(&Model::script([])).stdin(lines)
}

/// Rewinds the files to before the first turn, and gives what the user was shown.
#[track_caller]
fn rewind(home: &Home) -> String {
    typed(home, "/rewind 1 files -y").ok().stderr
}

/// Every file beneath `folder` with its bytes, and every link with its target.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        if let Ok(target) = fs::read_link(&path) {
            all.insert(path, target.into_os_string().into_encoded_bytes());
        } else if path.is_dir() {
            all.extend(files_in(&path));
        } else {
            all.insert(path.clone(), fs::read(&path).unwrap_or_default());
        }
    }
    all
}

/// All that the model was sent.
fn sent(model: &Model) -> String {
    model.requests().iter().map(|request| String::from_utf8_lossy(&request.body).into_owned()).collect()
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}

fn with_rules(script: &str, lists: Value) -> Home {
    let home = project(script);
    home.write(RULES, json!({"user": lists}).to_string());
    home
}

fn editor(home: &Home, model: &Model, abilities: Value) -> (Peer, String) {
    let mut peer = home.brant(&["acp"]).model(model).peer(abilities);
    let session = peer.open(&home.path("work"));
    (peer, session)
}
