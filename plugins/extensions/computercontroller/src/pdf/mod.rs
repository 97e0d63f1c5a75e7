//! The `pdf_tool` tool.

mod font;
mod images;
mod text;

use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use lopdf::{DecompressError, Document, LoadOptions};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Computer, files};

/// Limit: one stream of a PDF, unpacked, in bytes. Past it: refused.
const MAX_STREAM_BYTES: usize = 64 << 20;
/// Limit: the pages or pictures of a whole PDF, unpacked, in bytes. Past it: refused.
const MAX_UNPACKED_BYTES: usize = 256 << 20;

/// Read a PDF's text, or save its pictures to the cache.
#[derive(Deserialize, JsonSchema)]
pub struct PdfTool {
    path: String,
    operation: Operation,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    ExtractText,
    ExtractImages,
}

impl Tool<Computer> for PdfTool {
    const NAME: &'static str = "pdf_tool";
    const READ_ONLY: bool = true;

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let bytes = files::read(&computer.locate(&self.path)?)?;
        let text = load(&bytes).and_then(|document| match self.operation {
            Operation::ExtractText => text::extract(&document, call),
            Operation::ExtractImages => images::extract(&document, &computer.cache, call),
        });
        let text = text.context(format_args!("cannot read {}", self.path))?;
        Ok(ToolResult::text(computer.cache.shorten("pdf", text)?))
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        Ok(files::preview(&computer.locate(&self.path)?, self.path, false))
    }
}

fn load(bytes: &[u8]) -> Result<Document> {
    let options = LoadOptions { max_decompressed_size: Some(MAX_STREAM_BYTES), ..LoadOptions::default() };
    let document = Document::load_mem_with_options(bytes, options).map_err(explain)?;
    match document.is_encrypted() {
        true => Err(Error::invalid("it needs a password; ask for a copy without one")),
        false => Ok(document),
    }
}

fn explain(error: lopdf::Error) -> Error {
    match error {
        lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }) => {
            files::too_large("unpacked, a part of it", MAX_STREAM_BYTES as u64)
        }
        other => Error::invalid(format_args!("it is not a PDF, or is damaged ({other})")),
    }
}

/// How much a call has unpacked.
#[derive(Default)]
struct Unpacked(usize);

impl Unpacked {
    fn add(&mut self, stream: lopdf::Result<Vec<u8>>) -> Result<Vec<u8>> {
        let bytes = stream.map_err(explain)?;
        // An empty stream that is drawn without end must run out too.
        self.0 += bytes.len().max(256);
        match self.0 > MAX_UNPACKED_BYTES {
            true => Err(files::too_large("unpacked, it", MAX_UNPACKED_BYTES as u64)),
            false => Ok(bytes),
        }
    }
}
