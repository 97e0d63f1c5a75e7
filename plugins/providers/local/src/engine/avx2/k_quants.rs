//! One row of Q4_K or Q6_K weights times one input.

use std::arch::x86_64::{__m128i, __m256};

use pulp::cast;
use pulp::x86::V3;

use super::lanes::{Lanes, field, round_block};

/// How far ahead of the weights in use the next ones are asked for, in bytes.
const AHEAD: usize = 2048;

/// 256 numbers of the input, rounded to bytes.
pub struct Input {
    values: [[i8; 32]; 8],
    scale: f32,
    /// The sum of each 16 values.
    sums: [i16; 16],
}

pub fn round(lanes: Lanes, input: &[f32]) -> Vec<Input> {
    lanes.simd.vectorize(
        #[inline(always)]
        || {
            let mut rounded = Vec::new();
            for block in input.as_chunks::<256>().0 {
                let (values, scale) = round_block(block);
                let mut sums = [0; 16];
                for (sum, values) in sums.iter_mut().zip(values.as_chunks::<16>().0) {
                    *sum = values.iter().map(|value| i16::from(*value)).sum();
                }
                rounded.push(Input { values: cast(values), scale, sums });
            }
            rounded
        },
    )
}

/// A block is two scales; a factor and an offset of six bits for each 32 weights; and 256 weights of four bits.
pub fn dot_q4(lanes: Lanes, row: &[u8], input: &[Input]) -> f32 {
    let V3 { sse2, sse4_1, avx, avx2, .. } = lanes.simd;
    lanes.simd.vectorize(
        #[inline(always)]
        || {
            let mut total = avx._mm256_setzero_ps();
            for (block, Input { values, scale, sums }) in row.as_chunks::<144>().0.iter().zip(input) {
                lanes.fetch_ahead(block, AHEAD, block.len());
                let packed = factors_and_offsets(field(block, 4));
                let factors = avx2._mm256_broadcastsi128_si256(sse4_1._mm_cvtepu8_epi16(packed));
                let offsets = avx2._mm256_cvtepu8_epi16(sse2._mm_unpackhi_epi8(packed, packed));
                let mut sum = avx._mm256_setzero_si256();
                for (part, values) in values.iter().enumerate() {
                    let both = cast(field::<32>(block, 16 + part / 2 * 32));
                    let weights = if part % 2 == 0 { both } else { avx2._mm256_srli_epi16::<4>(both) };
                    let its_two_bytes = avx._mm256_set1_epi16(0x0100 + 0x0202 * part as i16);
                    let factor = avx2._mm256_shuffle_epi8(factors, its_two_bytes);
                    let products = lanes.scaled_products(lanes.masked(weights, 0x0f), cast(*values), factor);
                    sum = avx2._mm256_add_epi32(sum, products);
                }
                let offset = avx2._mm256_madd_epi16(offsets, cast(*sums));
                let block_total = lanes.add_scaled(avx._mm256_setzero_ps(), sum, lanes.half(block, 0) * scale);
                let block_total = lanes.add_scaled(block_total, offset, -lanes.half(block, 2) * scale);
                total = avx._mm256_add_ps(total, block_total);
            }
            add_lanes(total)
        },
    )
}

/// A block is the low four bits of 256 weights that count from -32; their high two bits; a factor for each 16
/// weights; and a scale.
pub fn dot_q6(lanes: Lanes, row: &[u8], input: &[Input]) -> f32 {
    let V3 { ssse3, avx, avx2, .. } = lanes.simd;
    lanes.simd.vectorize(
        #[inline(always)]
        || {
            let mut total = avx._mm256_setzero_ps();
            for (block, Input { values, scale, sums }) in row.as_chunks::<210>().0.iter().zip(input) {
                lanes.fetch_ahead(block, AHEAD, block.len());
                let factors: __m128i = cast(field::<16>(block, 192));
                let offset = avx2._mm256_madd_epi16(avx2._mm256_cvtepi8_epi16(factors), cast(*sums));
                let mut sum = avx2._mm256_mullo_epi32(offset, avx._mm256_set1_epi32(-32));
                for half in 0..2 {
                    let first = cast(field::<32>(block, half * 64));
                    let second = cast(field::<32>(block, half * 64 + 32));
                    let high = cast(field::<32>(block, 128 + half * 32));
                    let quarters = [
                        (first, avx2._mm256_slli_epi16::<4>(high)),
                        (second, avx2._mm256_slli_epi16::<2>(high)),
                        (avx2._mm256_srli_epi16::<4>(first), high),
                        (avx2._mm256_srli_epi16::<4>(second), avx2._mm256_srli_epi16::<2>(high)),
                    ];
                    for (quarter, (low, high)) in quarters.into_iter().enumerate() {
                        let part = half * 4 + quarter;
                        let weights = avx2._mm256_or_si256(lanes.masked(low, 0x0f), lanes.masked(high, 0x30));
                        let its_two_factors = cast([[2 * part as u8; 8], [2 * part as u8 + 1; 8]]);
                        let factor = avx2._mm256_cvtepi8_epi16(ssse3._mm_shuffle_epi8(factors, its_two_factors));
                        sum = avx2._mm256_add_epi32(sum, lanes.scaled_products(weights, cast(values[part]), factor));
                    }
                }
                total = lanes.add_scaled(total, sum, lanes.half(block, 208) * scale);
            }
            add_lanes(total)
        },
    )
}

/// Spreads Q4_K's sixteen numbers of six bits over as many bytes: eight factors, then eight offsets.
#[inline(always)]
fn factors_and_offsets(packed: [u8; 12]) -> __m128i {
    const LOW_SIX: u32 = 0x3f3f_3f3f;
    let [factors, offsets, rest]: [u32; 3] = cast(packed);
    // The last four of each have their low bits in `rest`, and their high bits above the first four.
    let last_four = |low: u32, first_four: u32| (low & 0x0f0f_0f0f) | ((first_four >> 2) & 0x3030_3030);
    cast([factors & LOW_SIX, last_four(rest, factors), offsets & LOW_SIX, last_four(rest >> 4, offsets)])
}

#[inline(always)]
fn add_lanes(lanes: __m256) -> f32 {
    let [a, b, c, d, e, f, g, h]: [f32; 8] = cast(lanes);
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
