//! The `search` tool.

use std::io::{self, Read};
use std::path::Path;

use brant_sdk::mcp::Offer;
use brant_sdk::service::GetWithheld;
use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult, text};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::overrides::OverrideBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::number::Number;
use crate::{Developer, PAGE_BYTES, files};

/// Limit: matches of one `search`. Past it: it says that it stopped.
const MAX_MATCHES: usize = 200;
/// Limit: lines of `context` for `search`. Past it: refused.
const MAX_CONTEXT: usize = 50;
/// Limit: a line that `search` reads in a file too large to `edit`, in bytes. Past it: the file counts as unreadable.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Find text in files, or with only a glob, files by name.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// Regular expression
    pattern: Option<String>,
    /// Folder or file
    path: Option<String>,
    /// File names, such as *.rs
    glob: Option<String>,
    ignore_case: Option<bool>,
    /// Lines around each match
    context: Option<Number>,
    /// List only the files
    names_only: Option<bool>,
}

impl Tool<Developer> for Search {
    const NAME: &'static str = "search";
    const READ_ONLY: bool = true;
    const OFFER: Offer = Offer::First;
    const MAIN_ARGUMENTS: &'static [&'static str] = &["pattern"];

    fn run(self, developer: &Developer, call: &Call) -> Result<ToolResult> {
        let root = developer.locate_existing(self.path())?;
        let glob = self.glob.as_deref().unwrap_or("");
        let mut finder = self.finder()?;
        if finder.is_none() && glob.is_empty() {
            return Err(Error::invalid("give a `pattern` to find text, or a `glob` to find files by name"));
        }
        let mut names = OverrideBuilder::new(&root);
        let names = names.case_insensitive(self.ignore_case == Some(true)).and_then(|names| names.add(glob)?.build());
        let names = names.context("`glob` is not valid")?;
        if !root.is_dir() {
            files::check_regular(&root)?;
        }

        let mut found = Found::default();
        for entry in files::walk(&root)?.build() {
            call.check_cancelled()?;
            let Ok(entry) = entry.inspect_err(|_| found.unreadable += 1) else { continue };
            // Links are not followed, as they may lead out of the folder that the gate was asked about.
            let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
            let path = entry.path();
            if !is_file || names.matched(path, false).is_ignore() {
                continue;
            }
            let Ok(lines) = finder.as_mut().map(|finder| finder.lines_in(path, call)).transpose() else {
                found.unreadable += 1;
                continue;
            };
            if lines.as_ref().is_some_and(Vec::is_empty) || is_withheld(&root, path, call)? {
                continue;
            }
            let name = files::name_within(&developer.working_dir, path);
            match finder.as_ref().zip(lines).filter(|_| self.names_only != Some(true)) {
                Some((finder, lines)) => {
                    finder.report(&lines, &name, &mut found, |line| files::masked(line, path, call))?
                }
                None => found.add(&name, true),
            }
            if found.full {
                break;
            }
        }
        Ok(ToolResult::text(found.report()))
    }

    fn preview(self, developer: &Developer, _call: &Call) -> Result<Preview> {
        let wanted = self.pattern.as_deref().or(self.glob.as_deref()).unwrap_or_default();
        let summary = format!("{wanted} in {}", self.path());
        Ok(Preview { summary, reads: vec![developer.locate(self.path())?], excerpts_only: true, ..Preview::default() })
    }
}

impl Search {
    fn path(&self) -> &str {
        self.path.as_deref().filter(|path| !path.is_empty()).unwrap_or(".")
    }

    /// None if it looks for names alone.
    fn finder(&self) -> Result<Option<Finder>> {
        let Some(pattern) = self.pattern.as_deref().filter(|pattern| !pattern.is_empty()) else { return Ok(None) };
        let mut matcher = RegexMatcherBuilder::new();
        let matcher =
            matcher.multi_line(true).crlf(true).case_insensitive(self.ignore_case == Some(true)).build(pattern);
        let matcher = matcher.context("`pattern` is not a valid regular expression (put \\ before a literal sign)")?;
        let context = self.context.map_or(0, |lines| lines.0 as usize);
        if context > MAX_CONTEXT {
            return Err(Error::invalid(format_args!("`context` is at most {MAX_CONTEXT}; `read` shows more")));
        }
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES));
        searcher.line_terminator(grep_matcher::LineTerminator::crlf()).before_context(context).after_context(context);
        let most = if self.names_only == Some(true) { 1 } else { MAX_MATCHES + 1 };
        Ok(Some(Finder { matcher, searcher: searcher.build(), most }))
    }
}

struct Finder {
    matcher: RegexMatcher,
    searcher: Searcher,
    /// How many matches of one file are of use.
    most: usize,
}

struct Line {
    number: u64,
    text: String,
    is_match: bool,
}

impl Finder {
    fn lines_in(&mut self, path: &Path, call: &Call) -> Result<Vec<Line>> {
        let mut gathered = Gathered { lines: Vec::new(), room: self.most };
        let mut file = files::open(path, call)?;
        let mut bytes = Vec::new();
        // Most of a binary file is never read.
        file.by_ref().take(8192).read_to_end(&mut bytes)?;
        if text::is_binary(&bytes) {
            return Ok(Vec::new());
        }
        if files::is_huge(path) {
            self.searcher.search_reader(&self.matcher, bytes.chain(file), &mut gathered)?;
        } else {
            file.take(files::MAX_WHOLE_BYTES as u64).read_to_end(&mut bytes)?;
            self.searcher.search_slice(&self.matcher, text::decode(&bytes).as_bytes(), &mut gathered)?;
        }
        Ok(gathered.lines)
    }

    /// Adds lines as grep prints them, with `:` for a match and `-` for what lies around it.
    fn report(
        &self,
        lines: &[Line],
        name: &str,
        found: &mut Found,
        mask: impl Fn(&str) -> Result<String>,
    ) -> Result<()> {
        for Line { number, text, is_match } in lines {
            if found.full {
                break;
            }
            let text = mask(text)?;
            let focus = self.matcher.find(text.as_bytes()).ok().flatten().map_or(0, |it| it.start());
            let sign = if *is_match { ':' } else { '-' };
            found.add(&format!("{name}{sign}{number}{sign}{}", files::excerpt(&text, focus)), *is_match);
        }
        Ok(())
    }
}

struct Gathered {
    lines: Vec<Line>,
    /// How many more matches are wanted.
    room: usize,
}

impl Gathered {
    fn push(&mut self, number: Option<u64>, bytes: &[u8], is_match: bool) -> io::Result<bool> {
        self.lines.push(Line { number: number.unwrap_or_default(), text: text::decode(bytes).into_owned(), is_match });
        self.room -= usize::from(is_match);
        Ok(self.room > 0)
    }
}

impl Sink for Gathered {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.push(line.line_number(), line.bytes(), true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.push(line.line_number(), line.bytes(), false)
    }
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
    fn add(&mut self, line: &str, is_match: bool) {
        self.full = (is_match && self.matches == MAX_MATCHES) || self.text.len() + line.len() >= PAGE_BYTES;
        if !self.full {
            self.text.extend([line, "\n"]);
            self.matches += usize::from(is_match);
        }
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
