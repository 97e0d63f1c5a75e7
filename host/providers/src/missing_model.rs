//! What to tell a user whose model the server does not have.

use brant_sdk::provider::ModelInfo;
use brant_sdk::{Error, ErrorKind};

const NAMES_SHOWN: usize = 8;
/// Many servers answer 400 for this, and not 404.
const WORDINGS: [&str; 10] = [
    "not found",
    "not exist",
    "invalid model",
    "unknown model",
    "no such model",
    "unsupported model",
    "not a valid model",
    "identifier is invalid",
    "decommissioned",
    "no longer",
];

/// Whether `error` may mean that there is no such model.
pub fn is_suspected(error: &Error) -> bool {
    let said = error.message.to_lowercase();
    let says_so = said.contains("model") && WORDINGS.iter().any(|wording| said.contains(wording));
    error.kind == ErrorKind::NotFound || (error.kind == ErrorKind::Invalid && says_so)
}

/// The listed names that are most like `wanted`, as the end of an error. None if the list is empty or has that name.
pub fn alternatives(wanted: &str, mut listed: Vec<ModelInfo>) -> Option<String> {
    if listed.is_empty() || listed.iter().any(|model| model.name == wanted) {
        return None;
    }
    let likeness = |name: &str| (strsim::sorensen_dice(&wanted.to_lowercase(), &name.to_lowercase()) * 1000.0) as u32;
    listed.sort_by_cached_key(|model| std::cmp::Reverse(likeness(&model.name)));
    let names: Vec<_> = listed.iter().take(NAMES_SHOWN).map(|model| model.name.as_str()).collect();
    let more = match listed.len() - names.len() {
        0 => String::new(),
        count => format!(" and {count} more"),
    };
    Some(format!("; the server lists {}{more}; choose one with --model", names.join(", ")))
}
