//! Placing things along a line.

/// A range that ends on round numbers.
pub struct Scale {
    first: f64,
    steps: f64,
    step: f64,
}

impl Scale {
    /// Covers the values in about `steps` steps.
    pub fn covering(values: impl IntoIterator<Item = f64>, steps: f64) -> Self {
        let (mut low, mut high) = extent(values);
        if low == 0.0 && high == 0.0 {
            high = 1.0;
        } else if high - low <= high.abs() * 1e-11 {
            (low, high) = (low - low.abs() / 10.0, high + high.abs() / 10.0);
        }
        let rough = (high - low) / steps;
        let unit = 10f64.powf(rough.log10().floor());
        let step = unit * [1.0, 2.0, 5.0].into_iter().find(|times| times * unit * 1.2 >= rough).unwrap_or(10.0);
        let first = (low / step + 1e-9).floor();
        Self { first, steps: ((high / step - 1e-9).ceil() - first).max(1.0), step }
    }

    pub fn ticks(&self) -> impl Iterator<Item = f64> {
        (0..=self.steps as u32).map(|index| (self.first + f64::from(index)) * self.step)
    }

    /// Where a value lies, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        ((value / self.step - self.first) / self.steps).clamp(0.0, 1.0)
    }
}

/// The least and the greatest; both 0 if there are none.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let pairs = values.into_iter().map(|value| (value, value));
    pairs.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or_default()
}

pub fn greatest(values: impl IntoIterator<Item = f64>) -> f64 {
    extent(values).1
}

/// Moves spans, each a start and a length, so that they keep their order, lie `gap` apart and stay within the ends.
pub fn spread(spans: &mut [(f64, f64)], gap: f64, mut from: f64, mut to: f64) {
    for (start, length) in spans.iter_mut() {
        *start = start.max(from);
        from = *start + *length + gap;
    }
    for (start, length) in spans.iter_mut().rev() {
        *start = start.min(to - *length);
        to = *start - gap;
    }
}
