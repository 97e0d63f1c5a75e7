//! Going past the limits of `docs/limits.md`, with 512 MB of memory for each process.

mod constants;
mod files;
mod page;
mod replies;
mod tools;

use std::fs::File;

use crate::support::{Home, as_on_unix};

/// Makes a file of 8 GB that takes no room on the disk, and that nothing under the cap can hold.
fn vast(home: &Home, path: &str, start: &str) {
    File::options().write(true).open(home.write(path, start)).unwrap().set_len(8 << 30).unwrap();
}

/// Takes what was said and what should be in it, and reports all that differ at once.
#[track_caller]
fn assert_said<'a>(cases: impl IntoIterator<Item = (String, &'a str)>) {
    let wrong = cases.into_iter().filter(|(said, expected)| !as_on_unix(said).contains(&as_on_unix(expected)));
    let wrong: String = wrong.map(|(said, expected)| format!("{expected:?} is not in:\n{said:.600}\n\n")).collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
#[cfg(target_os = "linux")]
fn the_cap_holds() {
    let mut home = Home::new().capped();
    home.program = "dd".into();
    home.brant(&["if=/dev/null", "bs=600M", "conv=swab"]).fails(1, "memory");
}
