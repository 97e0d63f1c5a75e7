//! The `read` tool.

use std::io::{BufRead, BufReader, Read as _};
use std::path::Path;

use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::number::Number;
use crate::{Developer, PAGE_BYTES, files};

const PAGE_LINES: usize = 1900;
/// How much of a long line is looked at for secrets that lie across the cut.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// Read a text file.
#[derive(Deserialize, JsonSchema)]
pub struct Read {
    path: String,
    /// First line, from 1
    offset: Option<Number>,
    /// Number of lines
    limit: Option<Number>,
}

impl Tool<Developer> for Read {
    const NAME: &'static str = "read";
    const READ_ONLY: bool = true;

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let page = match files::editor_buffer(&path, call) {
            Some(text) => self.page(&path, text.as_bytes(), call),
            // Its lines are decoded one by one.
            None if files::is_huge(&path) => {
                self.page(&path, BufReader::with_capacity(64 << 10, files::open(&path, call)?), call)
            }
            None => {
                let bytes = files::read_whole(files::open(&path, call)?, path.display(), files::MAX_WHOLE_BYTES)?;
                files::check_text(&path, &bytes)?;
                self.page(&path, text::decode(&bytes).as_bytes(), call)
            }
        };
        page.map(ToolResult::text)
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        Ok(Preview { reads: vec![developer.locate(&self.path)?], summary: self.path, ..Preview::default() })
    }
}

impl Read {
    fn page(&self, path: &Path, mut file: impl BufRead, call: &Call) -> Result<String> {
        let start = file.fill_buf().context(format_args!("cannot read {}", path.display()))?;
        files::check_text(path, start)?;
        if start.starts_with(b"\xff\xfe") || start.starts_with(b"\xfe\xff") {
            return Err(Error::invalid(format_args!(
                "{} is too large for UTF-16; use `shell` with iconv",
                path.display()
            )));
        }
        if file.fill_buf()?.is_empty() {
            return Ok("[The file is empty.]".into());
        }
        let first = self.offset.map_or(1, |offset| offset.0.max(1) as usize);
        for skipped in 1..first {
            file.skip_until(b'\n')?;
            if file.fill_buf()?.is_empty() {
                let length = files::lines(skipped);
                return Err(Error::invalid(format_args!("offset {first} is past the end: the file has {length}")));
            }
        }
        let limit = self.limit.filter(|limit| limit.0 > 0).map_or(PAGE_LINES, |limit| PAGE_LINES.min(limit.0 as usize));
        take_lines(file, first, limit, |line| files::masked(line, path, call))
    }
}

/// Up to `limit` lines, numbered from `first`, and how to go on if there are more.
fn take_lines(
    mut file: impl BufRead,
    first: usize,
    limit: usize,
    mask: impl Fn(&str) -> Result<String>,
) -> Result<String> {
    let (mut page, mut bytes, mut next) = (String::new(), Vec::new(), first);
    loop {
        bytes.clear();
        if file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(page);
        }
        let line = str::from_utf8(&bytes).map_or_else(|_| text::decode_start(&bytes), Into::into);
        if page.is_empty() && line.len() > PAGE_BYTES {
            let line = mask(&line)?;
            let start = &line[..text::floor_word_boundary(&line, PAGE_BYTES)];
            let after = next + 1;
            return Ok(format!("{start}\n[Line {next} is cut; `shell` can show the rest. Next line: offset {after}.]"));
        }
        if next - first == limit || page.len() + line.len() > PAGE_BYTES {
            return Ok(format!("{page}[Lines {first}-{} shown. Read on with offset {next}.]", next - 1));
        }
        page.push_str(&line);
        next += 1;
    }
}
