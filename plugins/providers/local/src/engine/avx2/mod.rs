//! Matrix products for x86-64, where candle's are slow.
//!
//! Writing a token reads every weight once, so it runs at the speed of memory. candle reads a copy of the weights that
//! is a third larger, and does not fetch ahead; these kernels read the file's own blocks, and do. For Q4_0, candle has
//! no fast kernel at all.

mod k_quants;
mod lanes;
mod q4_0;

use candle_core::quantized::GgmlDType;

use self::lanes::Lanes;
use super::math::share;

/// Multiplies each row of `input`, which is `width` long, by `weights`. None if that is better left to candle.
pub fn multiply(dtype: GgmlDType, weights: &[u8], input: &[f32], width: usize) -> Option<Vec<f32>> {
    let lanes = Lanes::detect()?;
    let count = input.len() / width;
    let row_bytes = width / dtype.block_size() * dtype.type_size();
    let rows = weights.len() / row_bytes;
    match dtype {
        GgmlDType::Q4K | GgmlDType::Q6K if count == 1 => {
            let dot = if dtype == GgmlDType::Q4K { k_quants::dot_q4 } else { k_quants::dot_q6 };
            let input = k_quants::round(lanes, input);
            let mut output = vec![0.0; rows];
            in_runs(weights, row_bytes, &mut output, |row, sum| sum[0] = dot(lanes, row, &input));
            Some(output)
        }
        GgmlDType::Q4_0 if rows.is_multiple_of(q4_0::ROWS) => {
            let inputs = q4_0::round(lanes, input, width);
            let mut by_tile = vec![[0.0; q4_0::ROWS]; rows / q4_0::ROWS * count];
            in_runs(weights, row_bytes * q4_0::ROWS, &mut by_tile, |tile, sums| q4_0::dot(lanes, tile, &inputs, sums));
            let mut by_input = Vec::with_capacity(by_tile.len());
            for input in 0..count {
                by_input.extend(by_tile[input..].iter().step_by(count));
            }
            Some(by_input.into_flattened())
        }
        _ => None,
    }
}

/// Does `work` on each piece of `weights` and its equal share of `output`, on the engine's threads.
fn in_runs<T: Send>(weights: &[u8], piece_bytes: usize, output: &mut [T], work: impl Fn(&[u8], &mut [T]) + Sync) {
    let pieces = weights.len() / piece_bytes;
    let per_piece = output.len() / pieces;
    let threads = candle_core::utils::barrier_pool().n_workers() + 1;
    // Long runs keep the fetching ahead of use, and several for each thread even out their speeds.
    let run = pieces.div_ceil(8 * threads);
    share(weights.chunks(run * piece_bytes).zip(output.chunks_mut(run * per_piece)), |(weights, output)| {
        for (piece, output) in weights.chunks(piece_bytes).zip(output.chunks_mut(per_piece)) {
            work(piece, output);
        }
    });
}
