//! What the tests share.

mod branded;
mod home;
pub mod model;
mod peer;
pub mod plugins;
mod pty;
pub mod server;

pub use home::{Home, Output, Run};
pub use model::Model;
pub use peer::{Peer, SECRET};
pub use pty::Pty;

use std::time::{Duration, Instant};

/// Waits for something that another process will do. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The number in a variable that sizes or seeds a test.
pub fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect(variable))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
