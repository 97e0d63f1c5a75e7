//! Where text can be cut. Half of an id or an address gets past whatever would have redacted the whole.

/// How far a cut is moved at most, in bytes. A longer word is cut where it must be.
const REACH: usize = 64;

/// The nearest place at or before `index` that is not inside a word.
///
/// ```
/// let text = "see CUST-4711, then";
/// assert_eq!(&text[..brant_sdk::text::floor_word_boundary(text, 10)], "see ");
/// ```
pub fn floor_word_boundary(text: &str, index: usize) -> usize {
    let index = text.floor_char_boundary(index);
    let earlier = index.saturating_sub(REACH)..=index;
    earlier.rev().find(|at| is_between_words(text, *at)).unwrap_or(index)
}

/// The nearest place at or after `index` that is not inside a word.
///
/// ```
/// let text = "see CUST-4711, then";
/// assert_eq!(&text[brant_sdk::text::ceil_word_boundary(text, 10)..], ", then");
/// ```
pub fn ceil_word_boundary(text: &str, index: usize) -> usize {
    let index = text.ceil_char_boundary(index);
    (index..=index + REACH).find(|at| is_between_words(text, *at)).unwrap_or(index)
}

fn is_between_words(text: &str, at: usize) -> bool {
    let Some((before, after)) = text.split_at_checked(at) else { return false };
    let parts_words = |c: char| c.is_whitespace() || ",;|\\\"'`(){}<>".contains(c);
    before.is_empty() || after.is_empty() || before.ends_with(parts_words) || after.starts_with(parts_words)
}
