//! Scoring a text by a table of patterns.

use regex::bytes::{Regex, RegexBuilder};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// From 0 to 1. A pattern's is a rank of how sure and how grave, not a probability.
    pub score: f64,
    /// Completes "this call ..." or "a result ...".
    pub what: &'static str,
}

pub struct Signs(Vec<(Finding, Regex)>);

impl Signs {
    /// Each `<NAME>` in a pattern is replaced by that one of `parts`, which may hold later ones.
    pub fn new(table: &[(f64, &'static str, &[&str])], parts: &[(&str, &str)]) -> Self {
        let compile = |&(score, what, patterns): &(f64, &'static str, &[&str])| {
            let fill = |pattern: String, (name, part): &(&str, &str)| pattern.replace(name, &format!("(?:{part})"));
            let pattern = parts.iter().fold(patterns.join("|"), fill);
            debug_assert!(parts.iter().all(|(name, _)| !pattern.contains(name)), "a part holds an earlier one");
            let regex = RegexBuilder::new(&pattern).unicode(false).case_insensitive(true).multi_line(true).build();
            (Finding { score, what }, regex.expect("the tests compile every pattern"))
        };
        Self(table.iter().map(compile).collect())
    }

    /// What each matching row stands for. The time grows with the text's length, and no faster.
    pub fn find(&self, text: &str) -> impl Iterator<Item = Finding> {
        self.0.iter().filter(|(_, regex)| regex.is_match(text.as_bytes())).map(|(finding, _)| *finding)
    }
}

pub fn gravest(findings: impl Iterator<Item = Finding>) -> Option<Finding> {
    findings.max_by(|a, b| a.score.total_cmp(&b.score))
}
