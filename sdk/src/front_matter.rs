//! The head of a Markdown file, between two `---` lines.

/// A file, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrontMatter<'a> {
    /// It does not start with a `---` line.
    Absent,
    /// No second `---` line follows.
    Unclosed,
    /// It has one.
    Found {
        /// What lies between the two lines.
        head: &'a str,
        /// What follows them.
        body: &'a str,
    },
}

/// Blank lines may come first.
///
/// ```
/// use brant_sdk::front_matter::{FrontMatter, split};
///
/// assert_eq!(split("\n---\r\na: 1\n--- \ntext"), FrontMatter::Found { head: "a: 1\n", body: "text" });
/// assert_eq!(split("---\na: 1"), FrontMatter::Unclosed);
/// assert_eq!(split("text\n---\n"), FrontMatter::Absent);
/// ```
pub fn split(file: &str) -> FrontMatter<'_> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let file = file.trim_start();
    let (first, rest) = file.split_once('\n').unwrap_or((file, ""));
    if !is_fence(first) {
        return FrontMatter::Absent;
    }
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if is_fence(line) {
            return FrontMatter::Found { head: &rest[..end], body: &rest[end + line.len()..] };
        }
        end += line.len();
    }
    FrontMatter::Unclosed
}
