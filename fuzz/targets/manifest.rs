//! A plugin's manifest, and the library that holds one.
#![no_main]

use brant_loader::manifest;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = manifest::read_for_any_system(input);
    if let Ok(read) = manifest::parse(input) {
        for pattern in &read.needs.hosts {
            brant_sdk::manifest::covers(pattern, "example.com", 443);
        }
        manifest::parse(&serde_json::to_vec(&read).unwrap()).unwrap();
    }
});
