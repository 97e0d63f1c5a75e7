//! The `search` tool.

use std::io::{self, Read};
use std::path::Path;

use brant_sdk::service::GetWithheld;
use brant_sdk::{Call, Context, Preview, Result, Tool, ToolResult, text};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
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
            let path = entry.path();
            let Ok(lines) = matching_lines(&mut searcher, &matcher, path, call) else {
                found.unreadable += 1;
                continue;
            };
            if lines.is_empty() || is_withheld(&root, path, call)? {
                continue;
            }
            let name = path.strip_prefix(&developer.working_dir).unwrap_or(path).display();
            for (number, line) in lines {
                let line = files::masked(&line, path, call)?;
                let focus = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |it| it.start());
                if !found.add(&format!("{name}:{number}:{}\n", files::excerpt(&line, focus))) {
                    break;
                }
            }
            if found.full {
                break;
            }
        }
        Ok(ToolResult::text(found.report()))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let summary = format!("{} in {}", self.pattern, self.path());
        Ok(Preview { summary, reads: vec![developer.locate(self.path())?], excerpts_only: true, ..Preview::default() })
    }
}

impl Search {
    fn path(&self) -> &str {
        self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".")
    }
}

/// One more line than can be shown, each with its number.
fn matching_lines(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    path: &Path,
    call: &Call,
) -> Result<Vec<(u64, String)>> {
    let mut lines = Vec::new();
    let sink = sinks::Lossy(|number, line| {
        lines.push((number, line.to_owned()));
        io::Result::Ok(lines.len() <= MAX_MATCHES)
    });
    let mut file = files::open(path, call)?;
    let mut bytes = Vec::new();
    // Most of a binary file is never read.
    file.by_ref().take(8192).read_to_end(&mut bytes)?;
    if text::is_binary(&bytes) {
        return Ok(Vec::new());
    }
    if files::is_huge(path) {
        searcher.search_reader(matcher, bytes.chain(file), sink)?;
    } else {
        file.take(files::MAX_WHOLE_BYTES as u64).read_to_end(&mut bytes)?;
        searcher.search_slice(matcher, text::decode(&bytes).as_bytes(), sink)?;
    }
    Ok(lines)
}

/// Not even that it has a match is told, as that would give away what it holds.
fn is_withheld(root: &Path, path: &Path, call: &Call) -> Result<bool> {
    Ok(!call.request(&GetWithheld { folder: root.into(), paths: vec![path.into()] })?.paths.is_empty())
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
            self.text += "[No matches. Ignored, binary and banned files are not searched.]\n";
        }
        if self.unreadable > 0 {
            self.text += &format!("[{} of the files or folders could not be read.]\n", self.unreadable);
        }
        self.text.pop();
        self.text
    }
}
