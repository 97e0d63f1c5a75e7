//! The limits on YAML, which no text in an export may pass, whatever brackets it has. `§` places many.
#![no_main]

use std::path::Path;

use brant_base::files::check_size;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let brackets = "[".repeat(300);
    let (start, end) = text.split_once('§').unwrap_or((text, ""));
    let text = [start, &brackets, end].concat();

    let written = serde_yaml::to_string(&json!([{"text": text}])).unwrap();
    assert!(check_size(&written, Path::new("")).is_ok(), "a text counts as nesting in {written:?}");
});
