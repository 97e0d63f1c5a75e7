//! Which turns a session's rewinds have taken back.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What one rewind did. Its note in the log is this in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewound {
    pub to_before: usize,
    pub files: bool,
    pub chat: bool,
}

impl fmt::Display for Rewound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match (self.files, self.chat) {
            (true, true) => "the files and the chat",
            (true, false) => "the files",
            _ => "the chat",
        };
        write!(formatter, "Rewound {what} to before turn {}.", self.to_before)
    }
}

impl Rewound {
    pub(super) fn read(note: &str) -> Option<Self> {
        let (what, turn) = note.strip_prefix("Rewound ")?.strip_suffix('.')?.split_once(" to before turn ")?;
        Some(Self { to_before: turn.parse().ok()?, files: what.contains("files"), chat: what.contains("chat") })
    }
}

/// The turns that the model has forgotten, and those whose changes to files have gone back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TakenBack {
    pub chat: Vec<Range<usize>>,
    pub files: Vec<Range<usize>>,
}

impl TakenBack {
    /// Each of `rewinds` comes with the number of its own turn, oldest first.
    pub(super) fn by(rewinds: &[(usize, Rewound)]) -> Self {
        Self { chat: turns(rewinds, |rewound| rewound.chat), files: turns(rewinds, |rewound| rewound.files) }
    }

    /// What to say above a turn, if any of it is taken back.
    pub fn remark(&self, turn: usize) -> Option<&'static str> {
        let has_it = |ranges: &[Range<usize>]| ranges.iter().any(|range| range.contains(&turn));
        match (has_it(&self.chat), has_it(&self.files)) {
            (true, true) => Some("Taken back: this turn, and its changes to files"),
            (true, false) => Some("Taken back: this turn, but not its changes to files"),
            (false, true) => Some("Taken back: this turn's changes to files"),
            (false, false) => None,
        }
    }

    /// The remark for each stretch of turns that has one.
    pub fn remarks(&self) -> Vec<(Range<usize>, &'static str)> {
        let mut bounds = Vec::from_iter(self.chat.iter().chain(&self.files).flat_map(|it| [it.start, it.end]));
        bounds.sort_unstable();
        bounds.dedup();
        bounds.windows(2).filter_map(|pair| Some((pair[0]..pair[1], self.remark(pair[0])?))).collect()
    }
}

fn turns(rewinds: &[(usize, Rewound)], counts: fn(&Rewound) -> bool) -> Vec<Range<usize>> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for (own_turn, rewound) in rewinds.iter().rev().filter(|(_, rewound)| counts(rewound)) {
        // A rewind that is itself taken back takes nothing back.
        if ranges.last().is_none_or(|later| *own_turn < later.start) {
            ranges.push(rewound.to_before..*own_turn);
        }
    }
    ranges
}
