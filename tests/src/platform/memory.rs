//! Memories in files that the user has edited.

use serde_json::json;

use crate::support::model::{call, text};
use crate::support::{Home, Model};

#[test]
fn a_memory_is_added_in_the_encoding_and_line_ends_of_its_file() {
    let home = Home::new();
    let file = home.write("work/.brant/memory/food.txt", b"caf\xe9 cr\xe8me\r\n\r\n");
    let remember = call("memory__remember_memory", json!({"category": "food", "data": "thé", "is_global": false}));
    home.run(&Model::script([remember, text("done")]), &["--with-builtin", "memory"]).ok();
    assert_eq!(std::fs::read(file).unwrap(), b"caf\xe9 cr\xe8me\r\n\r\nth\xe9\r\n\r\n");
}
