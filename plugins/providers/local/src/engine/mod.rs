//! From tokens to the scores of the next one.

mod attention;
#[cfg(target_arch = "x86_64")]
mod avx2;
mod gguf;
mod mapped;
mod math;
mod network;

pub use gguf::Gguf;
pub use mapped::map;
pub use network::{Memory, Network, SMOLLM3_UNROTATED_EVERY};
