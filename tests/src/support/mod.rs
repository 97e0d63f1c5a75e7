//! What the tests share.

mod branded;
mod home;
pub mod model;
mod peer;
pub mod plugins;
mod pty;
pub mod server;
mod system;

pub use home::{Home, Output, Run};
pub use model::Model;
pub use peer::{Peer, SECRET};
pub use pty::Pty;
#[cfg(target_os = "linux")]
pub use system::kilobytes_in;
pub use system::{
    ACCEPT, KILLED, MUST_TRUST, PLACEMENTS, as_on_unix, assert_mode, is_running, make_executable, native,
    plugin_command, set_mode, symlink, with_slashes,
};

use std::time::{Duration, Instant};

/// How long to wait for another process. It only keeps a broken test from hanging.
pub fn patience() -> Duration {
    Duration::from_secs(number_in("TEST_PATIENCE").unwrap_or(120))
}

/// Waits for something that another process will do.
#[track_caller]
pub fn wait_until(what: &str, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        assert!(start.elapsed() < patience(), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The number in a variable that sizes or seeds a test.
pub fn number_in(variable: &str) -> Option<u64> {
    std::env::var(variable).ok().map(|text| text.parse().expect(variable))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(as_on_unix(text).contains(&as_on_unix(part)), "{part:?} is not in:\n{text}");
}
