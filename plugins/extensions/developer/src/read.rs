//! The `read` tool.

use std::io::{BufRead, BufReader, Read as _};
use std::path::Path;

use brant_sdk::mcp::Offer;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult, text};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::number::Number;
use crate::{Developer, PAGE_BYTES, files};

/// Limit: lines in a page of `read`. Past it: it names the next offset.
const PAGE_LINES: usize = 1900;
/// About what a line's number adds to it.
const NUMBER_BYTES: usize = 5;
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
    const OFFER: Offer = Offer::First;
    const MAIN_ARGUMENTS: &'static [&'static str] = &["path"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let path = developer.locate(&self.path)?;
        let of_text =
            |text: &str| self.page(&path, text.as_bytes(), &files::lines(files::count_lines(text.as_bytes())), call);
        let page = match files::editor_buffer(&path, call) {
            Some(text) => of_text(&text),
            // Its lines are decoded one by one.
            None if files::is_huge(&path) => {
                let length = format!("{} MB", path.metadata()?.len() >> 20);
                self.page(&path, BufReader::with_capacity(64 << 10, files::open(&path, call)?), &length, call)
            }
            None => {
                let file = files::open(&developer.locate_existing(&self.path)?, call)?;
                let bytes = files::read_whole(file, path.display(), files::MAX_WHOLE_BYTES)?;
                files::check_text(&path, &bytes)?;
                of_text(&text::decode(&bytes))
            }
        };
        page.map(ToolResult::text)
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        Ok(Preview { reads: vec![developer.locate(&self.path)?], summary: self.path, ..Preview::default() })
    }
}

impl Read {
    fn page(&self, path: &Path, mut file: impl BufRead, length: &str, call: &Call) -> Result<String> {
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
        let (page, ending) = take_lines(file, limit)?;
        // Before the lines are numbered or cut, as a secret is known by how it stands in the file.
        let page = files::masked(&page, path, call)?;
        let shown =
            if ending == Ending::LongLine { &page[..text::floor_word_boundary(&page, PAGE_BYTES)] } else { &page };
        let mut numbered = String::new();
        let mut next = first;
        for line in shown.split_inclusive('\n') {
            // A carriage return that is more than a line's ending must be seen to be written back.
            let line = line.strip_suffix("\r\n").filter(|rest| !rest.ends_with('\r')).unwrap_or(line);
            let line = line.trim_end_matches('\n');
            numbered += &format!("{next}\t{line}\n");
            next += 1;
        }
        let last = next - 1;
        let note = match ending {
            Ending::EndOfFile => format!("The file has {}.", files::lines(last)),
            Ending::FullPage => format!("The file has {length}. Read on with offset {next}."),
            Ending::LongLine => format!("Line {last} is cut; `shell` can show the rest. The file has {length}."),
        };
        Ok(format!("{numbered}[{note}]"))
    }
}

/// Why a page ends.
#[derive(PartialEq)]
enum Ending {
    EndOfFile,
    FullPage,
    /// Its only line is longer than a page.
    LongLine,
}

/// Up to `limit` lines.
fn take_lines(mut file: impl BufRead, limit: usize) -> Result<(String, Ending)> {
    let mut page = String::new();
    let mut bytes = Vec::new();
    let mut count = 0;
    loop {
        bytes.clear();
        if file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok((page, Ending::EndOfFile));
        }
        let line = str::from_utf8(&bytes).map_or_else(|_| text::decode_start(&bytes), Into::into);
        if page.is_empty() && line.len() > PAGE_BYTES {
            return Ok((line.into(), Ending::LongLine));
        }
        if count == limit || page.len() + count * NUMBER_BYTES + line.len() > PAGE_BYTES {
            return Ok((page, Ending::FullPage));
        }
        page.push_str(&line);
        count += 1;
    }
}
