//! The test plugins and the examples are sound.

use crate::support::plugins;

#[test]
fn each_has_a_valid_manifest() {
    let files = [
        plugins::unruly(),
        plugins::frozen(),
        plugins::panicky(),
        plugins::example_guard(),
        plugins::example_command(),
    ];
    let name = |file| brant_core::plugin::manifest::read(&*std::fs::read(file).unwrap()).unwrap().name;
    assert_eq!(files.map(name), ["unruly", "frozen", "panicky", "keep-out", "matching"]);
}
