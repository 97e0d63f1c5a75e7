//! The arithmetic between the matrix products, written so that the compiler vectorises it.
//!
//! candle's own operators run on a second thread pool, which would fight the kernels' spinning one for the cores.

use std::sync::Mutex;

use crate::lock;

/// Does `work` on each item, on the engine's threads.
pub fn share<T>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let items = Mutex::new(items);
    candle_core::utils::barrier_pool().execute(|_| std::iter::from_fn(|| lock(&items).next()).for_each(&work));
}

/// Runs the copy of `work` that was compiled for this processor. Only what is inlined into it is so compiled, and
/// without this bound a closure would be called through a shim that is not.
pub fn vectorised(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

/// Scales each row to a root mean square of 1, then by `weights`.
pub fn normalise(rows: &mut [f32], weights: &[f32], epsilon: f32) {
    for row in rows.chunks_mut(weights.len()) {
        let scale = (row.iter().map(|x| x * x).sum::<f32>() / row.len() as f32 + epsilon).sqrt().recip();
        row.iter_mut().zip(weights).for_each(|(x, weight)| *x *= scale * weight);
    }
}

/// Adds `addend` to each stretch of `rows` of its length.
pub fn add(rows: &mut [f32], addend: &[f32]) {
    rows.chunks_mut(addend.len()).for_each(|row| row.iter_mut().zip(addend).for_each(|(x, y)| *x += y));
}

/// SwiGLU.
pub fn gate(gates: &mut [f32], values: &[f32]) {
    vectorised(
        #[inline(always)]
        || {
            for (x, value) in gates.iter_mut().zip(values) {
                *x *= value / (1.0 + exp(-*x));
            }
        },
    );
}

/// eˣ to five digits, as 2ⁿ·eʳ with a small r. The standard one is a call, which no loop can vectorise.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding 1.5·2²³ rounds to a whole number, and leaves that in the low bits.
    const ROUND: f32 = 12_582_912.0;
    let x = x.clamp(-60.0, 60.0);
    let rounded = x * std::f32::consts::LOG2_E + ROUND;
    let r = x - (rounded - ROUND) * std::f32::consts::LN_2;
    let series = 1.0 + r * (1.0 + r * (1.0 / 2.0 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0)))));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}
