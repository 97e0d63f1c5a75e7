//! OpenAI's reasoning models, known by their names: the API has no way to ask, and other models refuse an effort.

/// Reasoning models, grouped by the efforts that they take besides low, medium and high.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The o series, and the `codex` and `pro` models.
    Plain,
    /// GPT-5, which has `minimal`.
    Gpt5,
    /// GPT-5.1, which has `none`.
    Gpt51,
    /// Later ones, which have `none` and `xhigh`.
    Later,
}

impl Family {
    /// Also takes gateways' spellings, such as `openai/gpt-5.2` and `databricks-gpt-5-2`.
    pub fn of(model: &str) -> Option<Self> {
        let name = model.rsplit('/').next()?.trim_start_matches("databricks-").to_lowercase();
        let words: Vec<_> = name.split(['-', '.']).collect();
        let has = |word| words.contains(&word);
        match words[..] {
            _ if has("chat") || has("search") => None,
            ["o1" | "o3" | "o4" | "codex", ..] => Some(Self::Plain),
            ["gpt", "5" | "6" | "7" | "8" | "9", ..] if has("codex") || has("pro") => Some(Self::Plain),
            ["gpt", "5", "1", ..] => Some(Self::Gpt51),
            ["gpt", "5", minor, ..] if minor.len() == 1 => Some(Self::Later),
            ["gpt", "5", ..] => Some(Self::Gpt5),
            ["gpt", "6" | "7" | "8" | "9", ..] => Some(Self::Later),
            _ => None,
        }
    }
}

/// The nearest effort that the model takes.
pub fn level(family: Option<Family>, wish: &str) -> String {
    match (wish, family) {
        ("off", Some(Family::Gpt51 | Family::Later)) => "none",
        ("off", Some(Family::Gpt5)) => "minimal",
        ("off", _) => "low",
        ("max", Some(Family::Later)) => "xhigh",
        ("max", _) => "high",
        (other, _) => other,
    }
    .into()
}

/// Splits a name such as `o3-mini-high` into the model and the effort.
pub fn take_suffix(model: &mut String) -> Option<String> {
    let (name, effort) = model.rsplit_once('-').filter(|(_, end)| ["low", "medium", "high", "xhigh"].contains(end))?;
    let effort = effort.to_owned();
    model.truncate(name.len());
    Some(effort)
}
