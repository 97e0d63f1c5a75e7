//! Random changes to bytes and to JSON.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

/// Long enough for thousands of levels of nesting.
const MAX_BYTES: usize = 32 << 10;
const ODD_WORDS: [&str; 16] = [
    "é",
    "İ",
    "😀",
    "\u{feff}",
    "\u{f0000}",
    "\0",
    "\r",
    "\n",
    "\t",
    " ",
    "\\",
    "\"",
    "'",
    "-1",
    "1e999",
    "18446744073709551615",
];

pub struct Mutator {
    pub random: Rng,
}

impl Mutator {
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed) }
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.random.usize(..items.len())]
    }

    pub fn text(&mut self, samples: &[&str], words: &[&str]) -> String {
        let mut bytes = self.pick(samples).as_bytes().to_vec();
        for _ in 0..self.random.usize(1..5) {
            let other = self.pick(samples).as_bytes();
            self.bytes(&mut bytes, other, words);
        }
        String::from_utf8_lossy(&bytes).into()
    }

    /// One change, which may bring in a piece of `other` or one of `words`.
    pub fn bytes(&mut self, bytes: &mut Vec<u8>, other: &[u8], words: &[&str]) {
        let range = self.range(bytes.len());
        let (start, times) = (range.start..range.start, 1 << self.random.u32(1..13));
        let words = if words.is_empty() || self.random.u8(..4) == 0 { &ODD_WORDS[..] } else { words };
        let word = self.pick(words).as_bytes();
        let (range, new) = match self.random.u8(..16) {
            0 => (range.start..bytes.len(), Vec::new()),
            1 | 2 => (range, Vec::new()),
            3 => (range.start..bytes.len().min(range.start + 1), vec![self.random.u8(..)]),
            4..=6 => (start, other[self.range(other.len())].to_vec()),
            7 => (start, bytes[range].repeat(times)),
            8 => (start, word.repeat(times)),
            // What opens and closes around a piece, again and again.
            9 => {
                let cut = range.start + self.random.usize(..=range.len());
                let end = cut + self.random.usize(..=range.end - cut);
                let (opens, closes) = (bytes[range.start..cut].repeat(times), bytes[end..range.end].repeat(times));
                (range, [&opens[..], &bytes[cut..end], &closes[..]].concat())
            }
            10..=12 => (range, word.to_vec()),
            _ => (start, word.to_vec()),
        };
        if bytes.len() - range.len() + new.len() <= MAX_BYTES {
            *bytes = [&bytes[..range.start], &new[..], &bytes[range.end..]].concat();
        }
    }

    /// Replaces one value within `tree` by an odd one, or by a part of `other`, so that it stays JSON.
    pub fn json(&mut self, tree: &mut Value, other: &Value) {
        let mut other = other.clone();
        let new = match self.random.u8(..4) {
            0 => self.node(&mut other).take(),
            1 => json!(self.pick(&ODD_WORDS)),
            _ => {
                let odd = json!([null, true, 0, 1, -1, 0.5, 1e300, u64::MAX, "", [], {}, [null], [[]], [{}], {"": {}}]);
                self.pick(odd.as_array().unwrap()).clone()
            }
        };
        *self.node(tree) = new;
    }

    fn node<'a>(&mut self, tree: &'a mut Value) -> &'a mut Value {
        let count = tree.as_array().map(Vec::len).or(tree.as_object().map(|fields| fields.len())).unwrap_or_default();
        if count == 0 || self.random.u8(..6) == 0 {
            return tree;
        }
        let at = self.random.usize(..count);
        self.node(match tree {
            Value::Object(fields) => fields.values_mut().nth(at).unwrap(),
            items => &mut items[at],
        })
    }

    fn range(&mut self, length: usize) -> Range<usize> {
        let (start, most) = (self.random.usize(..=length), 1_usize << self.random.u32(..7));
        start..length.min(start + self.random.usize(..=most))
    }
}
