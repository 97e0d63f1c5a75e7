//! A command's output, of which only the start and the end are kept.

use std::collections::VecDeque;

use brant_sdk::process::STDOUT;

/// Limit: what is kept of each end of a command's output, in bytes. Past it: the middle is dropped, and counted.
const KEPT_BYTES: usize = 1 << 20;
/// Output up to this size is also kept by stream.
const SHORT_BYTES: u64 = 2048;
/// The most that one progress report carries.
const LIVE_BYTES: usize = 8192;

/// The word that a cut goes through is left out, up to this length: it may be a secret, and no one would know its half.
const MAX_WORD_BYTES: usize = 4096;

#[derive(Default)]
pub struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// The latest bytes that the user has not been shown.
    live: VecDeque<u8>,
}

impl Capture {
    pub fn push(&mut self, descriptor: u32, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(first);
        keep_last(&mut self.tail, rest, KEPT_BYTES);
        let overflows = self.live.len() + bytes.len() > LIVE_BYTES;
        keep_last(&mut self.live, bytes, LIVE_BYTES);
        if overflows {
            drop_first_word(&mut self.live);
        }
        self.total += bytes.len() as u64;
        if self.total <= SHORT_BYTES {
            if descriptor == STDOUT { &mut self.stdout } else { &mut self.stderr }.extend(bytes);
        }
    }

    /// What has come since the last time, but for a character that has only begun.
    pub fn take_live(&mut self) -> String {
        let bytes = self.live.make_contiguous();
        let whole = bytes.len() - bytes.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
        String::from_utf8_lossy(&self.live.drain(..whole).collect::<Vec<_>>()).into_owned()
    }

    /// Standard output and standard error, if they are short.
    pub fn streams(&self) -> Option<[String; 2]> {
        let streams = [&self.stdout, &self.stderr];
        (self.total <= SHORT_BYTES).then(|| streams.map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
    }

    /// How many bytes from the middle were not kept.
    pub fn dropped(&self) -> u64 {
        self.total - (self.head.len() + self.tail.len()) as u64
    }

    pub fn into_text(mut self) -> String {
        let dropped = self.dropped();
        if dropped > 0 {
            let last_word = self.head.iter().rev().take(MAX_WORD_BYTES).take_while(|it| !it.is_ascii_whitespace());
            self.head.truncate(self.head.len() - last_word.count());
            drop_first_word(&mut self.tail);
            self.head.extend(format!("\n[... {dropped} bytes dropped ...]\n").as_bytes());
        }
        self.head.extend_from_slice(self.tail.make_contiguous());
        super::screen::render(String::from_utf8_lossy(&self.head).into_owned())
    }

    /// Whether its last line is unfinished, as a prompt is.
    pub fn ends_mid_line(&self) -> bool {
        self.tail.back().or(self.head.last()).is_some_and(|last| *last != b'\n')
    }
}

fn keep_last(kept: &mut VecDeque<u8>, bytes: &[u8], limit: usize) {
    let bytes = &bytes[bytes.len().saturating_sub(limit)..];
    kept.drain(..(kept.len() + bytes.len()).saturating_sub(limit));
    kept.extend(bytes);
}

fn drop_first_word(bytes: &mut VecDeque<u8>) {
    let length = bytes.iter().take(MAX_WORD_BYTES).take_while(|byte| !byte.is_ascii_whitespace()).count();
    bytes.drain(..length);
}
