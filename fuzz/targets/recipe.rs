//! A recipe's template, its YAML with the limits on that, and its fields. Nothing is run.
#![no_main]

use brant_automation::recipe::{Origin, Template, Values};

// Without libFuzzer's hook, which aborts at once, the template engine's panics are caught as they are in the product.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |text: &str| {
    // These would open any file that the text names. One from a link includes none.
    if text.contains("sub_recipes") || text.contains("file") {
        return;
    }
    let template = Template { text: text.into(), origin: Origin::Link, ..Template::default() };
    template.validate();
    let values = Values::from([("a".into(), "x: \"y'\n- z".into()), ("n".into(), "02".into())]);
    template.preview(&values, "/project".as_ref());
});
