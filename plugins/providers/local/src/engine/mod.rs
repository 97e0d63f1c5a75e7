//! From tokens to the scores of the next one.

mod attention;
mod gguf;
mod mapped;
mod math;
mod network;

pub use gguf::Gguf;
pub use mapped::map;
pub use network::{Memory, Network};
