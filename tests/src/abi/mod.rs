//! The promise to plugins in the field: what was released keeps its meaning.
//!
//! `tests/abi-1` holds the definitions as released. The SDK may add to them; the files never change.

mod declarations;
mod frozen;
mod messages;
pub mod schema;

fn read(relative: &str) -> String {
    std::fs::read_to_string(crate::support::plugins::repository().join(relative)).unwrap().replace("\r\n", "\n")
}
