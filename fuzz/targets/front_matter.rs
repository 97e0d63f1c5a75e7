//! The head of a skill's or an agent's file, in any encoding.
#![no_main]

#[path = "../../plugins/extensions/platform/src/front_matter.rs"]
mod front_matter;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = front_matter::decode(bytes);
    let _ = front_matter::describe(&file, "folder");
    if let Ok((head, body)) = front_matter::split(&file) {
        assert!(file.contains(head) && file.contains(body));
        front_matter::word(head, "model");
        front_matter::lines_of(head, "tools");
    }
});
