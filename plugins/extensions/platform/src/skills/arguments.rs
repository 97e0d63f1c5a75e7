//! Putting a call's `args` into a skill's text.

use brant_sdk::{Error, Result};

/// Limit: a skill with its arguments filled in, in bytes. Past it: refused.
const MAX_BYTES: usize = 1 << 20;

/// Replaces `$ARGUMENTS` with all of `args`, and `$1`, `$2`, ... with its words. A text with no place for them gets
/// them at its end. With no such word a `$2` stays, as it may be part of a script or a price.
///
/// `first_number` is that of the first word. `$ARGUMENTS[0]` is always the first.
pub fn substitute(text: &str, args: &str, first_number: usize) -> Result<String> {
    let words = words(args);
    let mut pieces = text.split('$');
    let (mut filled, mut is_used) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let found = match piece.strip_prefix("ARGUMENTS") {
            Some(rest) => Some(indexed(rest, &words).unwrap_or((args, rest))),
            None => numbered(piece, &words, first_number),
        };
        let (value, rest) = found.unwrap_or(("$", piece));
        filled.extend([value, rest]);
        is_used |= found.is_some();
        if filled.len() > MAX_BYTES {
            return Err(Error::invalid("the skill is over 1 MiB with these `args`; shorten them"));
        }
    }
    Ok(if is_used || args.is_empty() { filled } else { format!("{filled}\n\nArguments: {args}") })
}

/// The word whose index `piece` starts with, as in `[0]`, and the rest of `piece`.
fn indexed<'a>(piece: &'a str, words: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let (index, rest) = piece.strip_prefix('[')?.split_once(']')?;
    Some((words.get(index.parse::<usize>().ok()?).unwrap_or(&""), rest))
}

/// The word whose number `piece` starts with, and the rest of `piece`.
fn numbered<'a>(piece: &'a str, words: &[&'a str], first_number: usize) -> Option<(&'a str, &'a str)> {
    let rest = piece.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: usize = piece[..piece.len() - rest.len()].parse().ok()?;
    Some((words.get(number.checked_sub(first_number)?)?, rest))
}

/// Quotes at the start of a word group it; an apostrophe within one does not.
fn words(args: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), args.trim_start());
    while !rest.is_empty() {
        let quoted = ['"', '\''].into_iter().find_map(|quote| rest.strip_prefix(quote)?.split_once(quote));
        let (word, after) = quoted.or_else(|| rest.split_once(char::is_whitespace)).unwrap_or((rest, ""));
        words.push(word);
        rest = after.trim_start();
    }
    words
}
