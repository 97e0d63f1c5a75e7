//! The efforts that a model takes: by the host's facts, and where those are silent by the names of OpenAI's models.

use brant_sdk::provider::ModelFacts;

const LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// A reasoning model, as the efforts that it takes, from the least to the most. It refuses any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Family(&'static [&'static str]);

impl Family {
    /// Also takes gateways' spellings, such as `openai/gpt-5.2` and `databricks-gpt-5-2`.
    pub fn of(model: &str) -> Option<Self> {
        let name = model.rsplit('/').next()?.trim_start_matches("databricks-").to_lowercase();
        let words: Vec<_> = name.split(['-', '.']).collect();
        let has = |word| words.contains(&word);
        let minor = words.get(2).filter(|word| word.len() == 1).and_then(|word| word.parse::<u8>().ok());
        Some(Self(match (&words[..], minor.unwrap_or(0)) {
            _ if has("chat") || has("search") => return None,
            (["o1" | "o3" | "o4" | "codex", ..] | ["gpt", "daybreak" | "rosalind", ..], _) => &LEVELS[2..5],
            (["gpt", "5", ..], 0) if has("pro") => &["high"],
            (["gpt", "5", ..], _) if has("pro") => &LEVELS[3..6],
            (["gpt", "5", ..], 0 | 1) if has("codex") && !has("max") => &LEVELS[2..5],
            (["gpt", "5", ..], _) if has("codex") => &LEVELS[2..6],
            (["gpt", "5", ..], 0) => &LEVELS[1..5],
            (["gpt", "5", ..], 1) => &["none", "low", "medium", "high"],
            (["gpt", "5", ..], 2..=5) => &["none", "low", "medium", "high", "xhigh"],
            (["gpt", "5", ..], _) => &["none", "low", "medium", "high", "xhigh", "max"],
            (["gpt", "6" | "7" | "8" | "9", ..], _) => &LEVELS[2..],
            _ => return None,
        }))
    }
}

/// The nearest effort that the model takes. A word that is not known here is left for the server to judge.
pub fn level(family: Option<Family>, facts: &ModelFacts, wish: &str) -> String {
    let wish = wish.trim().to_lowercase();
    let by_name = family.map_or(&LEVELS[2..5], |Family(levels)| levels);
    let takes = |level: &&str| facts.efforts.get(*level).copied().unwrap_or(by_name.contains(level));
    let is_unknown = family.is_none() && facts.efforts.is_empty();
    let wished = match wish.as_str() {
        "off" => 0,
        "none" | "minimal" | "xhigh" if is_unknown => return wish,
        word => match LEVELS.iter().position(|level| *level == word) {
            Some(rank) => rank,
            None => return wish,
        },
    };
    let next_higher = LEVELS[wished..].iter().copied().find(takes);
    next_higher.or(LEVELS.into_iter().rfind(takes)).map_or(wish, String::from)
}

/// Splits a name such as `o3-mini-high` into the model and the effort.
pub fn take_suffix(model: &mut String) -> Option<String> {
    let (name, effort) = model.rsplit_once('-').filter(|(_, end)| ["low", "medium", "high", "xhigh"].contains(end))?;
    let effort = effort.to_owned();
    model.truncate(name.len());
    Some(effort)
}
