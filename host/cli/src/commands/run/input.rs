//! The task of a headless run: text, a file, and whatever is piped in.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use brant_core::{Context, Error, Result};

use crate::out;

const MAX_BYTES: u64 = 16 << 20;
/// Callers often leave standard input open and never write to it, so input that nobody asked for gets only this long
/// to begin.
const PATIENCE: Duration = Duration::from_secs(5);

/// `text`, then the file, then standard input, with a blank line between them.
pub fn gather(text: Option<&str>, file: Option<&Path>) -> Result<String> {
    let mut pieces = Vec::from_iter(text.map(String::from));
    let wants_stdin = file == Some(Path::new("-")) || (text.is_none() && file.is_none() && !io::stdin().is_terminal());
    if let Some(path) = file.filter(|_| !wants_stdin) {
        pieces.push(std::fs::File::open(path).map_err(Error::from).and_then(read).context(path.display())?);
    }
    if wants_stdin || stdin_has_begun() {
        pieces.push(read(io::stdin()).context("standard input")?);
    }
    pieces.retain(|piece| !piece.trim().is_empty());
    if pieces.is_empty() {
        return Err(Error::invalid("there is no task; give one with -t TEXT, -i FILE or on standard input"));
    }
    Ok(pieces.join("\n\n"))
}

fn read(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(Error::invalid(format_args!(
            "it is over {} MB; name the file in the task instead",
            MAX_BYTES >> 20
        )));
    }
    if bytes.contains(&0) {
        return Err(Error::invalid("it is not text; save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into())
}

fn stdin_has_begun() -> bool {
    if io::stdin().is_terminal() {
        return false;
    }
    let (sender, begun) = mpsc::channel();
    std::thread::spawn(move || sender.send(io::stdin().lock().fill_buf().is_ok_and(|bytes| !bytes.is_empty())));
    begun.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        let seconds = PATIENCE.as_secs();
        out::note(format_args!("warning: no input came in {seconds} s, so none is used; add `-i -` to wait for it"));
        false
    })
}
