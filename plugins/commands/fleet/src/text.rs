//! Writing what came from rows, models and tools, so that it cannot drive a terminal.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

/// `text` with each control character but newline and tab written as an escape.
pub fn inert(text: &str) -> String {
    let is_active = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if is_active(c) { shown += &format!("\\u{:04x}", u32::from(c)) } else { shown.push(c) }
    }
    shown
}

/// A line on standard error, which may be gone.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&line.to_string()));
}

/// Writes to standard output: exactly, unless that is a terminal.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if out.is_terminal() { out.write_all(inert(text).as_bytes()) } else { out.write_all(text.as_bytes()) }?;
    out.flush()
}

/// At most the last `most` bytes.
pub fn tail(text: &str, most: usize) -> String {
    match text.ceil_char_boundary(text.len().saturating_sub(most)) {
        0 => text.into(),
        cut => format!("[{cut} bytes left out]\n{}", &text[cut..]),
    }
}
