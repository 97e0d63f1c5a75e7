//! Writing a document that may be far too long for memory.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use brant_base::Cancel;
use brant_sdk::Result;
use serde::Serialize;

use crate::out;

/// Writes the document.
pub type Fill<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

pub fn print(fill: Fill<'_>) -> Result<()> {
    Ok(buffered(&mut Stdout, fill)?)
}

pub fn buffered(sink: &mut dyn Write, fill: Fill<'_>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(64 << 10, sink);
    fill(&mut writer)?;
    writer.flush()
}

pub fn write_json(writer: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *writer, document)?;
    writer.write_all(b"\n")
}

/// A file that takes no more once the work is cancelled.
pub struct UntilCancelled<'a> {
    pub file: &'a mut File,
    pub cancel: &'a Cancel,
}

impl Write for UntilCancelled<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        out::write(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
