//! `session import`: exports in JSON and YAML, and other agents' JSON lines.
#![no_main]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use brant_sdk::chat::Message;
use brant_store::session::Store;
use serde_json::Value;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
static STORE: LazyLock<Store> = LazyLock::new(|| Store::open(FOLDER.path()).unwrap());

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let messages = import(input);
    // YAML is read a message at a time, which must give what reading it whole does.
    let is_block_yaml = input.first().is_some_and(u8::is_ascii_alphabetic);
    if let (Some(messages), Ok(text), true) = (messages, str::from_utf8(input), is_block_yaml)
        && let Ok(whole) = brant_base::files::parse_yaml::<Value>(text, Path::new(""))
        && let Some(expected) = import(format!("{whole:#}").as_bytes())
    {
        assert_eq!(messages, expected);
    }
});

fn import(bytes: &[u8]) -> Option<Vec<Message>> {
    let file = FOLDER.path().join("input");
    fs::write(&file, bytes).unwrap();
    let id = STORE.import(&file).ok()?.pop()?.session.id;
    let entries = STORE.entries(&id).expect("what was imported can be read");
    STORE.remove(&id).unwrap();
    Some(entries.into_iter().map(|entry| entry.message).collect())
}
