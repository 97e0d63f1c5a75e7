//! The `search` tool.

use std::io;

use brant_sdk::{Call, Context, Preview, Result, Tool, ToolResult};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use ignore::overrides::OverrideBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Developer, PAGE_BYTES, files};

const MAX_MATCHES: usize = 200;
const MAX_LINE_BYTES: usize = 16 << 20;

/// Find the lines in files that match a regular expression.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    pattern: String,
    /// Folder or file
    path: Option<String>,
    /// File names, such as *.rs
    glob: Option<String>,
}

impl Tool<Developer> for Search {
    const NAME: &'static str = "search";
    const READ_ONLY: bool = true;

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let root = developer.locate(self.path())?;
        let matcher = RegexMatcherBuilder::new().multi_line(true).crlf(true).build(&self.pattern);
        let matcher = matcher.context("`pattern` is not a valid regular expression (put \\ before a literal sign)")?;
        let names = OverrideBuilder::new(&root).add(self.glob.as_deref().unwrap_or("")).and_then(|names| names.build());
        let names = names.context("`glob` is not valid")?;
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES));
        let mut searcher = searcher.line_terminator(grep_matcher::LineTerminator::crlf()).build();

        let mut found = Found::default();
        if !root.is_dir() {
            files::check_regular(&root)?;
        }
        for entry in files::walk(&root)?.build() {
            call.check_cancelled()?;
            let Ok(entry) = entry.inspect_err(|_| found.unreadable += 1) else { continue };
            // Links are not followed, as they may lead out of the folder that the gate was asked about.
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            if !is_file || names.matched(entry.path(), false).is_ignore() {
                continue;
            }
            let name = entry.path().strip_prefix(&developer.working_dir).unwrap_or(entry.path()).display();
            let sink =
                sinks::Bytes(|number, line| Ok(found.add(&format!("{name}:{number}:{}\n", files::excerpt(line)))));
            let file = files::open(entry.path(), call).map_err(io::Error::other);
            if file.and_then(|file| searcher.search_reader(&matcher, file, sink)).is_err() {
                found.unreadable += 1;
            }
            if found.full {
                break;
            }
        }
        Ok(ToolResult::text(found.report()))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let summary = format!("{} in {}", self.pattern, self.path());
        Ok(Preview { summary, reads: vec![developer.locate(self.path())?], ..Preview::default() })
    }
}

impl Search {
    fn path(&self) -> &str {
        self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".")
    }
}

#[derive(Default)]
struct Found {
    text: String,
    matches: usize,
    full: bool,
    unreadable: usize,
}

impl Found {
    /// Gives false once there is no room.
    fn add(&mut self, line: &str) -> bool {
        self.full = self.matches == MAX_MATCHES || self.text.len() + line.len() > PAGE_BYTES;
        if !self.full {
            self.text.push_str(line);
            self.matches += 1;
        }
        !self.full
    }

    fn report(mut self) -> String {
        if self.full {
            self.text += &format!("[Stopped after {} matches. Narrow `pattern`, `path` or `glob`.]\n", self.matches);
        } else if self.matches == 0 {
            self.text += "[No matches. Hidden, ignored and binary files are not searched.]\n";
        }
        if self.unreadable > 0 {
            self.text += &format!("[{} of the files or folders could not be read.]\n", self.unreadable);
        }
        self.text.pop();
        self.text
    }
}
