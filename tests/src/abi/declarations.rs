//! Every released declaration of the table stands unchanged, in C and in Rust. Comments and new ones are free.

use super::read;

/// The top-level declarations of a C or Rust file, without comments and spaces.
fn declarations(source: &str) -> Vec<String> {
    let mut pieces = source.split("/*");
    let first = pieces.next().into_iter();
    let code: String = first.chain(pieces.filter_map(|piece| Some(piece.split_once("*/")?.1))).collect();
    let (mut found, mut current, mut depth) = (Vec::new(), String::new(), 0);
    for line in code.lines().map(|line| line.split("//").next().unwrap().replace(char::is_whitespace, "")) {
        let opens_linkage = line == "extern\"C\"{";
        depth =
            (depth + line.matches('{').count() - usize::from(opens_linkage)).saturating_sub(line.matches('}').count());
        current += &line;
        let is_directive = line.starts_with('#') && !line.starts_with("#[");
        if depth == 0 && (is_directive || opens_linkage || line.ends_with([';', '}'])) {
            found.push(std::mem::take(&mut current));
        }
    }
    found
}

fn lost(released: &str, present: &str) -> Vec<String> {
    let present = declarations(present);
    declarations(released).into_iter().filter(|declaration| !present.contains(declaration)).collect()
}

#[test]
fn the_table_and_the_header_are_as_released() {
    assert_eq!(lost(&read("tests/abi-1/brant.h"), &read("sdk/include/brant.h")), [""; 0]);
    assert_eq!(lost(&read("tests/abi-1/table.rs"), &read("sdk/abi/src/lib.rs")), [""; 0]);
    // The layout check refuses a Rust plugin that was built with another name or major version of this crate.
    let layout = brant_sdk::ffi::abi::layout();
    assert_eq!((layout.package().as_str(), layout.package_version().parsed().unwrap().major), ("brant-abi", 1));
}

#[test]
fn changes_fail_and_additions_pass() {
    for (file, from, to, losses) in [
        ("brant.h", "  uint32_t abi;", "  uint32_t abi; uint32_t flags;", 1),
        ("brant.h", "json, blob", "blob, json", 1),
        ("brant.h", "BRANT_UNSUPPORTED 2", "BRANT_UNSUPPORTED 3", 1),
        ("brant.h", "#define BRANT_ABI 1", "#define BRANT_ABI 1 /* one */\n#define BRANT_NEW 7", 0),
        ("table.rs", "pub len: usize", "pub len: u32", 1),
        ("table.rs", "#[repr(C)]", "", 5),
        ("table.rs", "brant_plugin_v1", "brant_plugin", 1),
        ("table.rs", "pub const OK", "pub const NEW: u8 = 7;\n/// Fine.\npub const OK", 0),
    ] {
        let released = read(&format!("tests/abi-1/{file}"));
        assert!(released.contains(from), "{from}");
        assert_eq!(lost(&released, &released.replace(from, to)).len(), losses, "{to}");
    }
}
