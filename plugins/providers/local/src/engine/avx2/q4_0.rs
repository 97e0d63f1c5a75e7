//! Eight rows of Q4_0 weights times any number of inputs. Each lane of a vector belongs to one row, so no sum ever
//! crosses lanes, and the work of unpacking a block is shared by all inputs.

use std::arch::x86_64::__m256i;

use pulp::cast;
use pulp::x86::V3;

use super::lanes::{Lanes, field, round_block};

pub const ROWS: usize = 8;
/// A scale, and 32 weights of four bits that count from -8.
const BLOCK_BYTES: usize = 18;

/// 32 numbers of one input, rounded to bytes.
pub struct Input {
    /// Four to a word.
    values: [i32; 8],
    scale: f32,
    /// What makes up for taking the weights to count from 0.
    offset: i32,
}

/// Gives the first block of each input, then the second of each, and so on.
pub fn round(lanes: Lanes, inputs: &[f32], width: usize) -> Vec<Input> {
    lanes.simd.vectorize(
        #[inline(always)]
        || {
            let mut rounded = Vec::with_capacity(inputs.len() / 32);
            for at in 0..width / 32 {
                for input in inputs.chunks(width) {
                    let (values, scale) = round_block::<32>(&input.as_chunks().0[at]);
                    let sum: i32 = values.iter().map(|value| i32::from(*value)).sum();
                    rounded.push(Input { values: cast(values), scale, offset: -8 * sum });
                }
            }
            rounded
        },
    )
}

/// Adds to `sums`, for each input, its products with the rows of `tile`.
pub fn dot(lanes: Lanes, tile: &[u8], inputs: &[Input], sums: &mut [[f32; ROWS]]) {
    let V3 { avx, avx2, fma, .. } = lanes.simd;
    lanes.simd.vectorize(
        #[inline(always)]
        || {
            let blocks = tile.as_chunks::<BLOCK_BYTES>().0;
            let per_row = blocks.len() / ROWS;
            for (at, inputs) in inputs.chunks(sums.len()).enumerate() {
                lanes.fetch_ahead(tile, tile.len() + at * ROWS * BLOCK_BYTES, ROWS * BLOCK_BYTES);
                let mut scales = [0.0; ROWS];
                let mut packed = [[0; 16]; ROWS];
                for row in 0..ROWS {
                    let block = &blocks[row * per_row + at];
                    scales[row] = lanes.half(block, 0);
                    packed[row] = field(block, 2);
                }
                let weights = unpack(lanes, packed);
                for (input, sums) in inputs.iter().zip(&mut *sums) {
                    // 16 products of at most 15 and 127 fit into 16 bits.
                    let mut pairs = avx._mm256_setzero_si256();
                    for (weights, values) in weights.iter().zip(input.values) {
                        let products = avx2._mm256_maddubs_epi16(*weights, avx._mm256_set1_epi32(values));
                        pairs = avx2._mm256_add_epi16(pairs, products);
                    }
                    let sum = avx2._mm256_madd_epi16(pairs, avx._mm256_set1_epi16(1));
                    let sum = avx._mm256_cvtepi32_ps(avx2._mm256_add_epi32(sum, avx._mm256_set1_epi32(input.offset)));
                    let scale = avx._mm256_mul_ps(cast(scales), avx._mm256_set1_ps(input.scale));
                    *sums = cast(fma._mm256_fmadd_ps(sum, scale, cast(*sums)));
                }
            }
        },
    );
}

/// From a block of each row to eight vectors, of which the first holds each row's first four weights, and so on.
#[inline(always)]
fn unpack(lanes: Lanes, packed: [[u8; 16]; ROWS]) -> [__m256i; 8] {
    let V3 { avx, avx2, .. } = lanes.simd;
    let a = avx._mm256_setr_m128i(cast(packed[0]), cast(packed[4]));
    let b = avx._mm256_setr_m128i(cast(packed[1]), cast(packed[5]));
    let c = avx._mm256_setr_m128i(cast(packed[2]), cast(packed[6]));
    let d = avx._mm256_setr_m128i(cast(packed[3]), cast(packed[7]));
    let early = [avx2._mm256_unpacklo_epi32(a, b), avx2._mm256_unpacklo_epi32(c, d)];
    let late = [avx2._mm256_unpackhi_epi32(a, b), avx2._mm256_unpackhi_epi32(c, d)];
    let words = [
        avx2._mm256_unpacklo_epi64(early[0], early[1]),
        avx2._mm256_unpackhi_epi64(early[0], early[1]),
        avx2._mm256_unpacklo_epi64(late[0], late[1]),
        avx2._mm256_unpackhi_epi64(late[0], late[1]),
    ];
    // The low bits of a block's 16 bytes are its first weights, and their high bits the rest.
    let mut weights = [avx._mm256_setzero_si256(); 8];
    for (at, word) in words.into_iter().enumerate() {
        weights[at] = lanes.masked(word, 0x0f);
        weights[at + 4] = lanes.masked(avx2._mm256_srli_epi16::<4>(word), 0x0f);
    }
    weights
}
