//! Standard output and standard error. Standard output holds only the result.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_config::settings::Settings;
use brant_sdk::{Context, Error, Result};
use brant_system::stdout;
use console::style;

static SHOWS_DEBUG: AtomicBool = AtomicBool::new(false);
static STDOUT: OnceLock<File> = OnceLock::new();
/// The first write that failed. Not every writer has a caller to tell.
static FAILURE: OnceLock<Error> = OnceLock::new();

/// Keeps the real standard output for this module, and points descriptor 1 at standard error,
/// so that a plugin's `println!` cannot get into a result or a protocol stream.
pub fn reserve_stdout() -> Result<()> {
    if let Some(real) = stdout::reserve().context("standard output")? {
        STDOUT.get_or_init(|| real);
    }
    Ok(())
}

/// The descriptors that this module holds besides the standard three.
pub fn descriptors() -> Vec<u32> {
    STDOUT.get().and_then(stdout::descriptor).into_iter().collect()
}

/// Writes to the real standard output, unbuffered. A reader that has gone, as `head` does, is no error.
pub fn write(bytes: impl AsRef<[u8]>) -> Result<()> {
    let written = match STDOUT.get() {
        Some(file) => write_all(file, bytes.as_ref()),
        None => io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()),
    };
    judge(written)
}

/// What the outcome of a write to standard output means for this run.
pub fn judge(written: io::Result<()>) -> Result<()> {
    match written {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        failed => failed.context("cannot write to standard output").inspect_err(|error| {
            FAILURE.get_or_init(|| error.clone());
        }),
    }
}

/// Fails if any part of the result could not be written.
pub fn check_all_written() -> Result<()> {
    FAILURE.get().cloned().map_or(Ok(()), Err)
}

/// Waits for room also where the caller has set the descriptor not to block.
fn write_all(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(count) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Whether a write to standard output would have to wait for its reader.
pub fn is_stalled() -> bool {
    STDOUT.get().is_some_and(stdout::is_stalled)
}

/// Whether the real standard output is a terminal.
pub fn is_terminal() -> bool {
    STDOUT.get().map_or_else(|| io::stdout().is_terminal(), File::is_terminal)
}

pub fn line(text: impl Display) -> Result<()> {
    write(format!("{text}\n"))
}

/// Writes a line to standard error.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

pub fn warning(text: impl Display) {
    note(format_args!("{} {}", style("warning:").for_stderr().yellow().bold(), inert(&text.to_string())));
}

/// Has [`debug`] lines shown if the settings of a session ask for them.
pub fn configure_debug(settings: &Settings) {
    SHOWS_DEBUG.fetch_or(settings.flag("DEBUG").unwrap_or_default(), Ordering::Relaxed);
}

pub fn debug(text: &str) {
    if SHOWS_DEBUG.load(Ordering::Relaxed) {
        note(format_args!("debug: {}", inert(text)));
    }
}

pub fn error(text: impl Display) {
    note(format_args!("{} {}", style("error:").for_stderr().red().bold(), inert(&text.to_string())));
}

/// Rows as lines of aligned, [`inert`] cells. A very long cell pushes on the rest of its own row only.
pub fn columns(indent: &str, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    const WIDEST: usize = 48;
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |column: usize| {
        let widths = rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count());
        widths.filter(|width| *width <= WIDEST).max().unwrap_or_default()
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}", inert(cell))).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

/// `text` with each control character but newline and tab made visible, so that it cannot drive a terminal.
pub fn inert(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\t')) || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let picture = |c: char| match c {
        c if !is_active(c) => c,
        // Unicode's Control Pictures block follows the order of the C0 controls.
        '\0'..='\x1f' => char::from_u32(0x2400 + u32::from(c)).unwrap_or_default(),
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.replace("\r\n", "\n").chars().map(picture).collect()
}
