//! `apply_patch`, in memory. A line `====` divides the file from the patch.
#![no_main]

#[path = "../../plugins/extensions/developer/src/files.rs"]
mod files;
#[path = "../../plugins/extensions/developer/src/patch/hunks.rs"]
mod hunks;
#[path = "../../plugins/extensions/developer/src/patch/parse.rs"]
mod parse;
#[path = "../../plugins/extensions/developer/src/replace.rs"]
mod replace;
#[path = "../../plugins/extensions/developer/src/whitespace.rs"]
mod whitespace;

use self::parse::{Line, Operation};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (file, patch) = input.split_once("====\n").unwrap_or(("", input));
    for section in parse::parse(patch).unwrap_or_default() {
        let Operation::Update { hunks, .. } = section.operation else { continue };
        let Ok(patched) = hunks::apply(file, &hunks, &|text| Ok(text.into())) else { continue };
        for line in hunks.iter().flat_map(|hunk| &hunk.lines) {
            if let Line::Added(added) = line {
                assert!(patched.contains(added.trim()), "{added:?} is not in {patched:?}");
            }
        }
    }
});
