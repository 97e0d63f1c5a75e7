//! Something wrong with a recipe, and where.

use std::fmt::{self, Display};

use super::Recipe;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    /// Whether the recipe runs all the same.
    pub is_warning: bool,
}

impl Problem {
    pub(super) fn new(file: impl Display, line: Option<usize>, message: impl Display) -> Self {
        Self { file: file.to_string(), line, message: message.to_string(), is_warning: false }
    }

    pub(super) fn harmless(self) -> Self {
        Self { is_warning: true, ..self }
    }
}

impl Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(formatter, "{}{line}: {}", self.file, self.message)
    }
}

/// A question that names the one of `known` that `word` is a slip for, or else `otherwise`.
pub fn suggest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>, otherwise: impl Display) -> String {
    let word = format!("{:.64}", word.to_lowercase());
    let distance = |name: &str| strsim::damerau_levenshtein(&word, &format!("{:.64}", name.to_lowercase()));
    match known.into_iter().take(200).map(|name| (distance(name), name)).min() {
        Some((distance, name)) if distance * 3 <= word.len() => format!("did you mean `{name}`?"),
        _ => otherwise.to_string(),
    }
}

/// All that is wrong with a recipe and its sub-recipes, and as much of it as could be read.
#[derive(Debug, Default)]
pub struct Report {
    pub recipe: Recipe,
    pub problems: Vec<Problem>,
}
