//! How much of a reply may be shown before middleware has seen the whole.

/// Splits streaming text at the first mark. A mark that starts with `^` counts only at the start.
pub struct Hold {
    marks: Vec<String>,
    /// Text that may turn out to be the beginning of a mark.
    undecided: String,
    is_at_start: bool,
    is_holding: bool,
}

impl Hold {
    pub fn new(marks: Vec<String>) -> Self {
        Self { marks, undecided: String::new(), is_at_start: true, is_holding: false }
    }

    /// Gives the text that may be shown now.
    pub fn push(&mut self, piece: &str) -> String {
        if self.is_holding {
            return String::new();
        }
        self.undecided += piece;
        if self.is_at_start {
            let text = self.undecided.trim_start();
            let mut marks = self.marks.iter().filter_map(|mark| mark.strip_prefix('^'));
            self.is_holding = marks.clone().any(|mark| text.starts_with(mark));
            if self.is_holding || marks.any(|mark| mark.starts_with(text)) {
                return String::new();
            }
            self.is_at_start = false;
        }
        let marks = self.marks.iter().filter(|mark| !mark.starts_with('^'));
        let whole = marks.clone().filter_map(|mark| self.undecided.find(mark)).min();
        self.is_holding = whole.is_some();
        let begun = || marks.filter_map(|mark| self.beginning_of(mark)).min();
        let end = whole.or_else(begun).unwrap_or(self.undecided.len());
        self.undecided.drain(..end).collect()
    }

    /// Where the text ends in the first part of `mark`.
    fn beginning_of(&self, mark: &str) -> Option<usize> {
        let text = &self.undecided;
        let earliest = text.len().saturating_sub(mark.len());
        (earliest..text.len()).find(|at| text.get(*at..).is_some_and(|end| mark.starts_with(end)))
    }
}
