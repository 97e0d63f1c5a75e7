//! The task of a headless run: text, a file, and whatever is piped in.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use brant_sdk::{Context, Error, Result, text};

use crate::out;

/// Limit: a task, in bytes. Past it: refused.
const MAX_BYTES: u64 = 16 << 20;
/// Callers often leave standard input open and never write to it. After this long, we look at who holds it.
const PATIENCE: Duration = Duration::from_secs(5);
/// How often to try a standard input that its owner has set not to block.
const RETRY: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Input {
    pub task: String,
    /// Standard input, if the task went without it.
    skipped: Option<Receiver<Start>>,
}

/// How standard input begins.
#[derive(PartialEq, Eq)]
enum Start {
    Text,
    /// With blanks, or with its end.
    Blank,
    Unreadable,
}

impl Input {
    /// `text`, then the file, then standard input, with a blank line between them.
    pub fn gather(text: Option<&str>, file: Option<&Path>) -> Result<Self> {
        let is_piped = !io::stdin().is_terminal();
        let mut reads_stdin = file == Some(Path::new("-")) || (is_piped && text.is_none() && file.is_none());
        let mut pieces = Vec::from_iter(text.map(String::from));
        let mut skipped = None;
        if !reads_stdin && let Some(path) = file {
            let file = std::fs::File::open(path).context(path.display())?;
            pieces.push(read(file).context(path.display())?);
        }
        if !reads_stdin && is_piped {
            let start = watch_stdin();
            match await_start(&start) {
                Some(start) => reads_stdin = start != Start::Unreadable,
                None => skipped = Some(start),
            }
        }
        if reads_stdin {
            pieces.push(read(BlockingStdin).context("standard input")?);
        }
        pieces.retain(|piece| !piece.trim().is_empty());
        if pieces.is_empty() {
            return Err(Error::invalid("there is no task; give one with -t TEXT, -i FILE or on standard input"));
        }
        Ok(Self { task: pieces.join("\n\n"), skipped })
    }

    /// Fails if input has come since the task went without it.
    pub fn check_nothing_missed(&self) -> Result<()> {
        if self.skipped.as_ref().is_some_and(|start| start.try_recv() == Ok(Start::Text)) {
            return Err(Error::other("standard input came too late for the model to see; add `-i -` to wait for it"));
        }
        Ok(())
    }
}

fn read(source: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(Error::invalid(format_args!(
            "it is over {} MB; name the file in the task instead",
            MAX_BYTES >> 20
        )));
    }
    let text = text::decode(&bytes);
    if text.contains('\0') {
        return Err(Error::invalid("it is not text; name the file in the task instead"));
    }
    Ok(text.into_owned())
}

/// Tells how standard input begins, once it does, and takes nothing from it.
fn watch_stdin() -> Receiver<Start> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let is_blank = blocking(|| Ok(io::stdin().lock().fill_buf()?.trim_ascii().is_empty()));
        sender.send(match is_blank {
            Ok(true) => Start::Blank,
            Ok(false) => Start::Text,
            Err(_) => Start::Unreadable,
        })
    });
    receiver
}

/// Waits for as long as a command is piped in. None if standard input was only left open.
fn await_start(start: &Receiver<Start>) -> Option<Start> {
    let mut has_told = false;
    loop {
        match start.recv_timeout(PATIENCE) {
            Ok(start) => return Some(start),
            Err(RecvTimeoutError::Disconnected) => return Some(Start::Unreadable),
            Err(RecvTimeoutError::Timeout) => {}
        }
        let Some(writer) = brant_system::stdin::writer() else { break };
        if !has_told {
            out::note(format_args!("Waiting for input from {}. To go without, add `</dev/null`.", out::inert(&writer)));
            has_told = true;
        }
    }
    // The command may have written and ended while we looked for it.
    let last_chance = start.recv_timeout(RETRY).ok();
    if last_chance.is_none() {
        out::warning("standard input is open, but nothing has come, so none is used; add `-i -` to wait for it");
    }
    last_chance
}

struct BlockingStdin;

impl Read for BlockingStdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        blocking(|| io::stdin().read(buffer))
    }
}

fn blocking<T>(mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                std::thread::sleep(RETRY);
            }
            outcome => return outcome,
        }
    }
}
