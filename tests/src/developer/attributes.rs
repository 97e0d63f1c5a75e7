//! A file's extended attributes, which macOS gives to most files.

use std::os::unix::fs::MetadataExt;

use rustix::fs::{XattrFlags, getxattr, setxattr};
use serde_json::json;

use super::results;
use crate::support::Home;

#[test]
fn a_file_with_attributes_is_replaced_in_one_step_and_keeps_them() {
    let home = Home::new();
    let file = home.write("work/a.txt", "old\n");
    setxattr(&file, "user.origin", b"https://example.com", XattrFlags::empty()).unwrap();
    let before = file.metadata().unwrap().ino();
    results(&home, &[("edit", json!({"path": "a.txt", "before": "old", "after": "new"}))]);
    assert_eq!(home.read("work/a.txt"), "new\n");
    assert_ne!(file.metadata().unwrap().ino(), before);
    let mut value = [0; 64];
    let length = getxattr(&file, "user.origin", &mut value[..]).unwrap();
    assert_eq!(&value[..length], b"https://example.com");
}
