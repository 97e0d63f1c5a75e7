//! AWS's binary event stream.

use std::io::{BufRead, ErrorKind, Read};

use brant_sdk::{Error, Result};

/// Two lengths and their checksum.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
/// Limit: one event of a reply from Bedrock, in bytes. Past it: the request fails.
/// The format's limits on a payload and on headers, together.
const MAX_FRAME: usize = (24 << 20) + (128 << 10) + PRELUDE + CHECKSUM;
const STRING: u8 = 7;

pub struct Frame {
    /// Those whose values are strings.
    headers: Vec<(String, String)>,
    pub payload: String,
}

impl Frame {
    /// The next frame, or none at the end of the stream.
    pub fn read(reader: &mut impl BufRead) -> Result<Option<Self>> {
        if reader.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut frame = vec![0; PRELUDE];
        fill(reader, &mut frame)?;
        let [total, headers] = [0, 4].map(|at| number(&frame[at..at + 4]));
        if !is_intact(&frame) || total > MAX_FRAME || total.checked_sub(PRELUDE + CHECKSUM) < Some(headers) {
            return Err(damaged());
        }
        frame.resize(total, 0);
        fill(reader, &mut frame[PRELUDE..])?;
        let (headers, payload) = frame[PRELUDE..total - CHECKSUM].split_at(headers);
        let headers = parse_headers(headers).filter(|_| is_intact(&frame)).ok_or_else(damaged)?;
        Ok(Some(Self { headers, payload: String::from_utf8_lossy(payload).into() }))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(found, _)| found == name).map_or("", |(_, value)| value)
    }
}

fn parse_headers(mut bytes: &[u8]) -> Option<Vec<(String, String)>> {
    let mut headers = Vec::new();
    while let Some(&length) = bytes.split_off_first() {
        let name = bytes.split_off(..usize::from(length))?;
        let kind = *bytes.split_off_first()?;
        let length = match kind {
            0 | 1 => 0,
            2 => 1,
            3 => 2,
            4 => 4,
            5 | 8 => 8,
            6 | STRING => number(bytes.split_off(..2)?),
            9 => 16,
            _ => return None,
        };
        let value = bytes.split_off(..length)?;
        if kind == STRING {
            headers.push((String::from_utf8_lossy(name).into(), String::from_utf8_lossy(value).into()));
        }
    }
    Some(headers)
}

fn fill(reader: &mut impl Read, buffer: &mut [u8]) -> Result<()> {
    reader.read_exact(buffer).map_err(|error| match error.kind() {
        ErrorKind::UnexpectedEof => Error::transient("the reply ended before it was complete"),
        _ => error.into(),
    })
}

/// Whether `bytes` end in the checksum of the rest.
fn is_intact(bytes: &[u8]) -> bool {
    let (checked, checksum) = bytes.split_at(bytes.len() - CHECKSUM);
    crc32fast::hash(checked).to_be_bytes() == checksum
}

fn number(big_endian: &[u8]) -> usize {
    big_endian.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn damaged() -> Error {
    Error::transient("the reply is damaged, or is not an event stream")
}
