//! One head's keys and values, and attention over them. Unlike candle's caches, it can be written again from any
//! position, which is what lets a turn reuse the part of the prompt that has not changed.

use half::bf16;

use super::math::{exp, vectorised};

/// As many sums as stay in vector registers. A head's width is a multiple of it.
pub const LANES: usize = 64;

type Lanes = [bf16; LANES];

/// Both are laid out so that attention is a weighted sum of consecutive rows.
#[derive(Clone, Default)]
pub struct Head {
    /// For each run of `LANES` positions, a row for each dimension.
    keys: Vec<Lanes>,
    /// For each run of `LANES` dimensions, a row for each position.
    values: Vec<Vec<Lanes>>,
}

impl Head {
    /// Stores a position's key and value, and forgets later ones.
    pub fn write(&mut self, position: usize, key: &[f32], value: &[f32]) {
        let first = position / LANES * key.len();
        self.keys.resize(first + key.len(), [bf16::ZERO; LANES]);
        self.keys[first..].iter_mut().zip(key).for_each(|(row, x)| row[position % LANES] = bf16::from_f32(*x));
        self.values.resize(value.len() / LANES, Vec::new());
        for (rows, part) in self.values.iter_mut().zip(value.as_chunks().0) {
            rows.truncate(position);
            rows.push(part.map(bf16::from_f32));
        }
    }

    /// Replaces `query` with what it gathers from the first `length` positions.
    pub fn attend(&self, query: &mut [f32], length: usize) {
        vectorised(
            #[inline(always)]
            || {
                let mut scores = vec![[0.0; LANES]; length.div_ceil(LANES)];
                for (run, keys) in scores.iter_mut().zip(self.keys.chunks(query.len())) {
                    *run = weighted_sum(query, keys);
                }
                scores.as_flattened_mut()[length..].fill(f32::MIN);
                let total = exponentiate(&mut scores, (query.len() as f32).sqrt().recip());
                for (part, rows) in query.as_chunks_mut().0.iter_mut().zip(&self.values) {
                    *part = weighted_sum(&scores.as_flattened()[..length], rows).map(|sum| sum / total);
                }
            },
        );
    }
}

#[inline(always)]
fn weighted_sum(weights: &[f32], rows: &[Lanes]) -> [f32; LANES] {
    let mut sums = [0.0; LANES];
    for (weight, row) in weights.iter().zip(rows) {
        for lane in 0..LANES {
            sums[lane] += weight * f32::from_bits(u32::from(row[lane].to_bits()) << 16);
        }
    }
    sums
}

/// Softmax, but for the division by the total that it returns.
#[inline(always)]
fn exponentiate(scores: &mut [[f32; LANES]], scale: f32) -> f32 {
    let (mut highest, mut totals) = ([f32::MIN; LANES], [0.0; LANES]);
    for run in scores.iter() {
        for lane in 0..LANES {
            highest[lane] = if run[lane] > highest[lane] { run[lane] } else { highest[lane] };
        }
    }
    let highest = highest.into_iter().fold(f32::MIN, f32::max);
    for run in scores {
        for lane in 0..LANES {
            run[lane] = exp((run[lane] - highest) * scale);
            totals[lane] += run[lane];
        }
    }
    totals.iter().sum()
}
