//! The steps that the kernels share. Each is inlined, as only then is it compiled for AVX2.

use std::arch::x86_64::{__m256, __m256i, _MM_HINT_T0};
use std::sync::LazyLock;

use half::f16;
use pulp::x86::V3;

const CACHE_LINE: usize = 64;

/// Each half-precision number by its bits. AVX2 alone has no instruction for them.
static HALVES: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f32()).collect());

/// Only a processor with AVX2 has one.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub simd: V3,
    halves: &'static [f32; 1 << 16],
}

impl Lanes {
    pub fn detect() -> Option<Self> {
        Some(Self { simd: V3::try_new()?, halves: HALVES.as_array()? })
    }

    /// Asks for `length` bytes, from `distance` after the start of `bytes`. The processor's own fetching stops at the end
    /// of each page. A hint past the end of the file does no harm.
    #[inline(always)]
    pub fn fetch_ahead(self, bytes: &[u8], distance: usize, length: usize) {
        for line in 0..length.div_ceil(CACHE_LINE) {
            self.simd.sse._mm_prefetch::<_MM_HINT_T0>(bytes.as_ptr().wrapping_add(distance + line * CACHE_LINE).cast());
        }
    }

    #[inline(always)]
    pub fn half(self, block: &[u8], at: usize) -> f32 {
        self.halves[usize::from(u16::from_le_bytes(field(block, at)))]
    }

    #[inline(always)]
    pub fn masked(self, bytes: __m256i, mask: i8) -> __m256i {
        self.simd.avx2._mm256_and_si256(bytes, self.simd.avx._mm256_set1_epi8(mask))
    }

    /// 32 unsigned weights times 32 values, each pair times one of 16 factors, added up to eight integers.
    #[inline(always)]
    pub fn scaled_products(self, weights: __m256i, values: __m256i, factors: __m256i) -> __m256i {
        self.simd.avx2._mm256_madd_epi16(self.simd.avx2._mm256_maddubs_epi16(weights, values), factors)
    }

    #[inline(always)]
    pub fn add_scaled(self, total: __m256, integers: __m256i, scale: f32) -> __m256 {
        let V3 { avx, fma, .. } = self.simd;
        fma._mm256_fmadd_ps(avx._mm256_cvtepi32_ps(integers), avx._mm256_set1_ps(scale), total)
    }
}

#[inline(always)]
pub fn field<const N: usize>(block: &[u8], at: usize) -> [u8; N] {
    *block[at..].first_chunk().expect("the field lies within its block")
}

/// Rounds a block of input to bytes, and gives what they are multiples of.
#[inline(always)]
pub fn round_block<const N: usize>(block: &[f32; N]) -> ([i8; N], f32) {
    // Adding 1.5·2²³ rounds to a whole number, and leaves that in the low bits.
    const ROUND: f32 = 12_582_912.0;
    // Positive numbers are in the order of their bits, and a maximum of integers is vectorised.
    let highest = f32::from_bits(block.iter().fold(0, |highest, x| x.abs().to_bits().max(highest)));
    let factor = if highest > 0.0 { 127.0 / highest } else { 0.0 };
    let mut values = [0; N];
    for (value, x) in values.iter_mut().zip(block) {
        *value = (x * factor + ROUND).to_bits() as i8;
    }
    (values, highest / 127.0)
}
