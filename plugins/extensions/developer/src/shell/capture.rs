//! A command's output, of which only the start and the end are kept.

use std::collections::VecDeque;

use brant_sdk::process::STDOUT;

use super::storage::Storage;

/// Limit: what is kept of each end of a command's output, in bytes. Past it: the middle is dropped, and counted.
const KEPT_BYTES: usize = 1 << 20;
/// Output up to this size is also kept by stream.
const SHORT_BYTES: u64 = 2048;
/// A job's unread output is moved out of memory once it is this long.
const LONG_BYTES: u64 = 16 << 10;
/// The most that one progress report carries.
const LIVE_BYTES: usize = 8192;

/// The word that a cut goes through is left out, up to this length: it may be a secret, and no one would know its half.
const MAX_WORD_BYTES: usize = 4096;

#[derive(Default)]
pub struct Capture {
    /// The start, and then the end as a ring in which new bytes replace the oldest.
    kept: Storage,
    total: u64,
    last_byte: Option<u8>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    /// The latest bytes that the user has not been shown.
    live: VecDeque<u8>,
}

impl Capture {
    pub fn push(&mut self, descriptor: u32, bytes: &[u8]) {
        let mut rest = bytes;
        while !rest.is_empty() {
            let offset = self.next_offset();
            let (piece, after) = rest.split_at(rest.len().min(2 * KEPT_BYTES - offset));
            self.kept.write_at(offset, piece);
            self.total += piece.len() as u64;
            rest = after;
        }
        self.last_byte = bytes.last().copied().or(self.last_byte);
        let overflows = self.live.len() + bytes.len() > LIVE_BYTES;
        keep_last(&mut self.live, bytes, LIVE_BYTES);
        if overflows {
            self.live.drain(..word_length(self.live.iter()));
        }
        if self.total <= SHORT_BYTES {
            if descriptor == STDOUT { &mut self.stdout } else { &mut self.stderr }.extend(bytes);
        }
    }

    /// Where in `kept` the next byte goes.
    fn next_offset(&self) -> usize {
        let start = self.total.min(KEPT_BYTES as u64);
        (start + (self.total - start) % KEPT_BYTES as u64) as usize
    }

    /// For output that may wait long for its reader, beside that of many other jobs.
    pub fn spare_memory(&mut self) {
        if self.total >= LONG_BYTES {
            self.kept.move_to_file();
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
        self.total.saturating_sub(2 * KEPT_BYTES as u64)
    }

    pub fn into_text(self) -> String {
        let dropped = self.dropped();
        let oldest = self.next_offset();
        let mut bytes = self.kept.into_bytes();
        if dropped > 0 {
            let (head, tail) = bytes.split_at_mut(KEPT_BYTES);
            tail.rotate_left(oldest - KEPT_BYTES);
            let cut = KEPT_BYTES - word_length(head.iter().rev())..KEPT_BYTES + word_length(tail.iter());
            bytes.splice(cut, format!("\n[... {dropped} bytes dropped ...]\n").into_bytes());
        }
        super::screen::render(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Whether its last line is unfinished, as a prompt is.
    pub fn ends_mid_line(&self) -> bool {
        self.last_byte.is_some_and(|last| last != b'\n')
    }
}

fn keep_last(kept: &mut VecDeque<u8>, bytes: &[u8], limit: usize) {
    let bytes = &bytes[bytes.len().saturating_sub(limit)..];
    kept.drain(..(kept.len() + bytes.len()).saturating_sub(limit));
    kept.extend(bytes);
}

/// Of the word that `bytes` start with.
fn word_length<'a>(bytes: impl Iterator<Item = &'a u8>) -> usize {
    bytes.take(MAX_WORD_BYTES).take_while(|byte| !byte.is_ascii_whitespace()).count()
}
