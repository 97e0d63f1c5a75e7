//! From tokens to the scores of the next one.
//!
//! candle chooses its kernels among AVX2, AVX-512 and NEON at run time, so a build needs no `target-cpu`.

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
