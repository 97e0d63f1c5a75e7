//! Bytes to text and back, in whatever encoding and line endings people saved them.
//!
//! ```
//! use brant_sdk::text;
//!
//! let stored = b"name = caf\xe9\r\nport = 80\r\n";
//! assert_eq!(text::decode(stored), "name = café\r\nport = 80\r\n");
//! let changed = text::rewrite(stored, "name = café\nport = 81\n")?;
//! assert_eq!(changed, b"name = caf\xe9\r\nport = 81\r\n");
//! # Ok::<(), brant_sdk::Error>(())
//! ```

mod words;

use std::borrow::Cow;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, DiffTag};

pub use self::words::{ceil_word_boundary, floor_word_boundary};
use crate::{Error, Result};

/// How far into a file a NUL byte is looked for, as git does.
const BINARY_SAMPLE_BYTES: usize = 8192;
/// After this long the comparison of lines settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// The text of `bytes`, without a byte order mark. What is not valid in their encoding becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    Format::of(bytes).decode(bytes)
}

/// As [`decode`], for the start of something longer, which may end within a character.
pub fn decode_start(bytes: &[u8]) -> Cow<'_, str> {
    Format::detect(bytes, false).decode(bytes)
}

/// As [`decode`], where a header or the like names the encoding. A byte order mark overrules the name.
pub fn decode_as<'a>(bytes: &'a [u8], label: &str) -> Cow<'a, str> {
    match Encoding::for_label_no_replacement(label.as_bytes()) {
        Some(encoding) => encoding.decode(bytes).0,
        None => decode(bytes),
    }
}

/// The text of a whole file.
pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(decode(&std::fs::read(path)?).into_owned())
}

/// Whether a file that starts with `bytes` is something other than text.
pub fn is_binary(bytes: &[u8]) -> bool {
    let is_utf16 = Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8);
    !is_utf16 && bytes[..bytes.len().min(BINARY_SAMPLE_BYTES)].contains(&0)
}

/// The bytes to save in place of `stored`, so that the file says `text` in its own encoding and line endings.
///
/// A line that stays keeps its very bytes, and a new line takes its neighbour's ending. It fails if the encoding
/// lacks a character of `text`, or if a changed line holds bytes that could not be read.
pub fn rewrite(stored: &[u8], text: &str) -> Result<Vec<u8>> {
    let format = Format::of(stored);
    let old = format.decode(stored);
    let mut text = text;
    if format.bom_bytes > 0 && !old.starts_with('\u{feff}') {
        text = text.strip_prefix('\u{feff}').unwrap_or(text);
    }
    if text == old {
        return Ok(stored.to_vec());
    }
    let (bom, body) = stored.split_at(format.bom_bytes);
    let is_exact = format.encode(&old).is_ok_and(|bytes| bytes == body);
    let mut endings = old.split_inclusive('\n').map(|line| split_ending(line).1).filter(|ending| !ending.is_empty());
    let new_body = match endings.next() {
        None if is_exact && old.contains('\r') => format.encode(&with_ending(text, "\r"))?,
        None if is_exact => format.encode(text)?,
        Some(first) if is_exact && endings.all(|ending| ending == first) => format.encode(&with_ending(text, first))?,
        _ => rewrite_lines(format, body, &old, text)?,
    };
    Ok([bom, &new_body].concat())
}

/// How a file stores its text.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    encoding: &'static Encoding,
    bom_bytes: usize,
}

impl Format {
    /// That of a whole file.
    pub fn of(bytes: &[u8]) -> Self {
        Self::detect(bytes, true)
    }

    /// The encoding's name in the WHATWG Encoding Standard, such as `UTF-8` or `Shift_JIS`.
    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    /// The text of the bytes that this is the format of.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_with_bom_removal(bytes).0
    }

    fn detect(bytes: &[u8], is_whole: bool) -> Self {
        if let Some((encoding, bom_bytes)) = Encoding::for_bom(bytes) {
            return Self { encoding, bom_bytes };
        }
        // The detector says the same of valid UTF-8, but takes far longer.
        if str::from_utf8(bytes).is_ok() {
            return Self { encoding: UTF_8, bom_bytes: 0 };
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, is_whole);
        Self { encoding: detector.guess(None, Utf8Detection::Allow), bom_bytes: 0 }
    }

    fn encode(self, text: &str) -> Result<Vec<u8>> {
        // `encoding_rs` decodes UTF-16, and does not encode it.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        // The encoder puts something else in place of a character that it lacks, and does not always say so.
        let exactly = |text: &str| {
            let bytes = self.encoding.encode(text).0.into_owned();
            let is_same = self.encoding.decode_without_bom_handling(&bytes).0 == text;
            is_same.then_some(bytes)
        };
        exactly(text).ok_or_else(|| {
            let lacking = text.chars().find(|c| !c.is_ascii() && exactly(&c.to_string()).is_none());
            Error::invalid(format_args!(
                "it is stored as {}, which has no `{}`; do without that, or convert the file to UTF-8 first",
                self.name(),
                lacking.unwrap_or(char::REPLACEMENT_CHARACTER)
            ))
        })
    }

    /// The lines of `body` with their endings. No encoding here has the newline's bytes within another character.
    fn split_lines(self, body: &[u8]) -> Result<Vec<&[u8]>> {
        let newline = self.encode("\n")?;
        let mut lines = Vec::new();
        let mut start = 0;
        for (index, unit) in body.chunks(newline.len()).enumerate() {
            if unit == newline {
                let end = (index + 1) * newline.len();
                lines.push(&body[start..end]);
                start = end;
            }
        }
        if start < body.len() {
            lines.push(&body[start..]);
        }
        Ok(lines)
    }
}

/// For a file whose endings are mixed, or whose text does not give its bytes back.
fn rewrite_lines(format: Format, body: &[u8], old: &str, new: &str) -> Result<Vec<u8>> {
    let stored_lines = format.split_lines(body)?;
    let old_lines: Vec<_> = old.split_inclusive('\n').map(split_ending).collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').map(split_ending).collect();
    let damaged = || Error::invalid(format_args!("a changed line holds bytes that are not valid {}", format.name()));
    if stored_lines.len() != old_lines.len() {
        return Err(damaged());
    }
    let ending_near = |index: usize| {
        let nearby = old_lines.iter().take(index + 1).rev().map(|(_, ending)| *ending);
        nearby.take(2).find(|ending| !ending.is_empty()).unwrap_or("\n")
    };
    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Myers, &compared(&old_lines), &compared(&new_lines), deadline);

    let mut result = Vec::new();
    for step in steps {
        let (tag, from, to) = step.as_tag_tuple();
        if tag == DiffTag::Equal {
            result.extend(stored_lines[from].concat());
            continue;
        }
        for (offset, (line, ending)) in new_lines[to].iter().enumerate() {
            if line.contains(char::REPLACEMENT_CHARACTER) {
                return Err(damaged());
            }
            result.extend(format.encode(line)?);
            if !ending.is_empty() {
                let neighbour = from.start + offset.min(from.len().saturating_sub(1));
                result.extend(format.encode(ending_near(neighbour))?);
            }
        }
    }
    Ok(result)
}

/// Two lines are the same if their text is, and both have an ending of some kind.
fn compared<'a>(lines: &[(&'a str, &str)]) -> Vec<(&'a str, bool)> {
    lines.iter().map(|(line, ending)| (*line, ending.is_empty())).collect()
}

/// A line, and its ending, which the last may lack.
fn split_ending(line: &str) -> (&str, &str) {
    let body = line.strip_suffix("\r\n").or(line.strip_suffix('\n')).unwrap_or(line);
    line.split_at(body.len())
}

fn with_ending(text: &str, ending: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for (line, own_ending) in text.split_inclusive('\n').map(split_ending) {
        result.push_str(line);
        if !own_ending.is_empty() {
            result.push_str(ending);
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_goes_back_as_it_was_stored() {
        let cases: [(&[u8], &str, &[u8]); 10] = [
            (b"", "a\r\nb\n", b"a\r\nb\n"),
            (b"a\r\nb\r\n", "a\nc\nd", b"a\r\nc\r\nd"),
            (b"a\rb\r", "a\nc\n", b"a\rc\r"),
            (b"a\nb\r\nc\n", "a\nx\ny\nc\n", b"a\nx\r\ny\r\nc\n"),
            (b"a\r\r\nb\n", "a\r\r\nc\n", b"a\r\r\nc\n"),
            (b"\xef\xbb\xbfa\n", "\u{feff}b\n", b"\xef\xbb\xbfb\n"),
            (b"\xef\xbb\xbf\xff\nb\n", "\u{fffd}\nc\n", b"\xef\xbb\xbf\xff\nc\n"),
            (b"\xff\xfea\0\r\0\n\0", "é\n", b"\xff\xfe\xe9\0\r\0\n\0"),
            (b"caf\xe9 = 1\n", "café = 2 €\n", b"caf\xe9 = 2 \x80\n"),
            (b"\x95\x5c\x8e\xa6\x82\xb7\x82\xe9 a\\b\n", "表示する a/b\n", b"\x95\x5c\x8e\xa6\x82\xb7\x82\xe9 a/b\n"),
        ];
        for (stored, text, expected) in cases {
            assert_eq!(rewrite(stored, text).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn what_cannot_be_stored_is_refused() {
        let lacking = rewrite(b"caf\xe9\n", "café →\n").unwrap_err().message;
        assert!(lacking.starts_with("it is stored as windows-1252, which has no `→`"), "{lacking}");
        let damaged = rewrite(b"\xef\xbb\xbf\xff a\n", "\u{fffd} b\n").unwrap_err().message;
        assert_eq!(damaged, "a changed line holds bytes that are not valid UTF-8");
    }

    #[test]
    fn a_start_that_ends_within_a_character_is_still_utf8() {
        assert_eq!(decode_start(&"été é".as_bytes()[..7]), "été \u{fffd}");
    }
}
