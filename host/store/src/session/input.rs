//! The text of a file that is being imported, which is read more than once and may be too long for memory.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use brant_sdk::{Error, Result, text};
use tempfile::SpooledTempFile;

use super::spool::scratch_file;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const CHUNK_BYTES: u64 = 64 << 10;

/// A copy in UTF-8. The original may be a pipe, or a transcript that is still growing.
pub struct Input {
    file: SpooledTempFile,
    /// Where the text starts, after any byte order mark.
    start: u64,
}

impl Input {
    /// None if `source` has `limit` bytes or more.
    pub fn copy(source: impl Read, limit: u64, scratch: &Path) -> Result<Option<Self>> {
        let mut file = scratch_file(scratch);
        if io::copy(&mut source.take(limit), &mut file)? == limit {
            return Ok(None);
        }
        let mut input = Self { file, start: 0 };
        let mut first = Vec::new();
        input.reader()?.take(CHUNK_BYTES).read_to_end(&mut first)?;
        if text::is_binary(&first) {
            return Err(Error::invalid("it is neither a database nor text"));
        }
        if !is_utf8(input.reader()?)? {
            // Its encoding is told from all of it.
            let mut bytes = Vec::new();
            input.reader()?.read_to_end(&mut bytes)?;
            input.file = scratch_file(scratch);
            input.file.write_all(text::decode(&bytes).as_bytes())?;
        } else if first.starts_with(BYTE_ORDER_MARK) {
            input.start = BYTE_ORDER_MARK.len() as u64;
        }
        Ok(Some(input))
    }

    pub fn reader(&mut self) -> io::Result<BufReader<&mut SpooledTempFile>> {
        self.reader_at(0)
    }

    pub fn reader_at(&mut self, offset: u64) -> io::Result<BufReader<&mut SpooledTempFile>> {
        self.file.seek(SeekFrom::Start(self.start + offset))?;
        Ok(BufReader::new(&mut self.file))
    }

    /// The first byte that is no white space, and its offset.
    pub fn first_byte(&mut self) -> io::Result<Option<(u64, u8)>> {
        for (offset, byte) in (0..).zip(self.reader()?.bytes()) {
            let byte = byte?;
            if !byte.is_ascii_whitespace() {
                return Ok(Some((offset, byte)));
            }
        }
        Ok(None)
    }

    /// The rest of the line from `offset` on.
    pub fn line_at(&mut self, offset: u64) -> io::Result<impl Read> {
        let length = self.reader_at(offset)?.skip_until(b'\n')?;
        Ok(self.reader_at(offset)?.take(length as u64))
    }
}

fn is_utf8(mut reader: impl Read) -> io::Result<bool> {
    let mut chunk = Vec::new();
    while reader.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        let valid = match str::from_utf8(&chunk) {
            Ok(text) => text.len(),
            // The next chunk has the rest of the character.
            Err(error) if error.error_len().is_none() => error.valid_up_to(),
            Err(_) => return Ok(false),
        };
        chunk.drain(..valid);
    }
    Ok(chunk.is_empty())
}
