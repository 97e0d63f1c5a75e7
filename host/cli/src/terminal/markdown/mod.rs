//! Markdown that arrives in pieces. What can no longer change is given out once; only the rest is parsed again.

mod blocks;
mod highlight;
mod table;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use self::blocks::{CODE_INDENT, Layout};
use self::highlight::Highlighter;
use super::text::{Line, PLAIN};
use super::theme::Theme;

/// An unfinished block past this size is parsed again only when it has grown by an eighth, which keeps time linear.
const SMALL_BLOCK: usize = 4096;
/// Longer lines are hard to read.
const WIDEST: usize = 120;

pub struct Stream {
    layout: Layout,
    pending: String,
    /// The length of `pending` when it was last parsed.
    parsed: usize,
    /// The open block of code, whose lines are final as soon as they end.
    fence: Option<Fence>,
    /// Whether a blank row is due before the next block.
    gap: bool,
    tail: Vec<Line>,
}

struct Fence {
    marker: String,
    indent: usize,
    highlighter: Highlighter,
}

/// Where a top-level block, or an item of a top-level list, starts.
struct Start {
    offset: usize,
    kind: Kind,
}

enum Kind {
    Block,
    Fence { info: String },
    LaterItem { number: Option<u64> },
}

impl Stream {
    pub fn new(theme: Theme) -> Self {
        let layout = Layout { theme, width: WIDEST, highlight: true, first_number: None };
        Self { layout, pending: String::new(), parsed: 0, fence: None, gap: false, tail: Vec::new() }
    }

    pub fn push(&mut self, text: &str) {
        self.pending.push_str(text);
    }

    /// The unfinished end, as of the last [`advance`](Self::advance).
    pub fn tail(&self) -> &[Line] {
        &self.tail
    }

    /// The lines that have become final.
    pub fn advance(&mut self, width: usize) -> Vec<Line> {
        let grown = self.pending.len() - self.parsed;
        if grown == 0 || (self.parsed > SMALL_BLOCK && grown < self.parsed / 8) {
            return Vec::new();
        }
        let lines = self.take_final(width);
        self.parsed = self.pending.len();
        self.tail = match &self.fence {
            Some(fence) if fence.marker.starts_with(self.pending.trim()) => Vec::new(),
            Some(fence) => vec![Line::of(PLAIN, CODE_INDENT).and(PLAIN, fence.content(&self.pending))],
            None => self.render(&self.pending, false),
        };
        lines
    }

    /// All the lines that are left.
    pub fn finish(mut self, width: usize) -> Vec<Line> {
        if !self.pending.is_empty() && !self.pending.ends_with('\n') {
            self.pending.push('\n');
        }
        let mut lines = self.take_final(width);
        lines.extend(self.render(&self.pending, true));
        lines
    }

    fn take_final(&mut self, width: usize) -> Vec<Line> {
        self.layout.width = width.min(WIDEST);
        let pending = std::mem::take(&mut self.pending);
        // What a line is can change until it has ended.
        let whole = &pending[..pending.rfind('\n').map_or(0, |end| end + 1)];
        let mut lines = Vec::new();
        let mut done = self.take_code(whole, &mut lines);
        let base = done;
        for Start { offset, kind } in starts(&whole[base..], self.layout.first_number) {
            let Some(block) = whole.get(done..base + offset) else { continue };
            done += block.len();
            if !block.trim().is_empty() {
                lines.extend(self.render(block, true));
                self.gap = true;
                self.layout.first_number = None;
            }
            match kind {
                Kind::Block => {}
                Kind::LaterItem { number } => {
                    self.gap = block.lines().next_back().is_some_and(|line| line.trim().is_empty());
                    self.layout.first_number = number;
                }
                Kind::Fence { info } => {
                    done += self.open_fence(&whole[done..], &info, &mut lines);
                    done += self.take_code(&whole[done..], &mut lines);
                }
            }
        }
        self.pending = pending[done..].into();
        lines
    }

    fn render(&self, source: &str, highlight: bool) -> Vec<Line> {
        let mut lines = blocks::render(source, Layout { highlight, ..self.layout });
        if self.gap && !lines.is_empty() {
            lines.insert(0, Line::default());
        }
        lines
    }

    /// Takes the first line of `source`, and gives its length.
    fn open_fence(&mut self, source: &str, info: &str, lines: &mut Vec<Line>) -> usize {
        let opening = source.split_inclusive('\n').next().unwrap_or_default();
        let text = opening.trim_start();
        let marker = text.chars().take_while(|&c| text.starts_with(c)).collect();
        let highlighter = Highlighter::new(info, &self.layout.theme);
        self.fence = Some(Fence { marker, indent: opening.len() - text.len(), highlighter });
        lines.extend(self.gap.then(Line::default));
        self.gap = true;
        opening.len()
    }

    /// Takes the lines of `source` that belong to the open fence, and gives their length. They are not wrapped,
    /// so that they can be copied whole.
    fn take_code(&mut self, source: &str, lines: &mut Vec<Line>) -> usize {
        let mut taken = 0;
        for line in source.split_inclusive('\n') {
            let Some(fence) = &mut self.fence else { break };
            taken += line.len();
            if fence.is_closed_by(line) {
                self.fence = None;
            } else {
                let code = fence.content(line);
                lines.push(Line::of(PLAIN, CODE_INDENT).join(fence.highlighter.line(code)));
            }
        }
        taken
    }
}

impl Fence {
    fn is_closed_by(&self, line: &str) -> bool {
        let text = line.trim();
        !line.starts_with("    ") && text.starts_with(&self.marker) && text.chars().all(|c| self.marker.starts_with(c))
    }

    fn content<'a>(&self, line: &'a str) -> &'a str {
        let indent = line.bytes().take(self.indent).take_while(|&byte| byte == b' ').count();
        line[indent..].trim_end_matches(['\r', '\n'])
    }
}

/// `continued` is the number of the first item, if `source` goes on with a list.
fn starts(source: &str, mut continued: Option<u64>) -> Vec<Start> {
    let mut starts = Vec::new();
    let (mut depth, mut first_number, mut items) = (0_usize, None, 0);
    for (event, range) in blocks::parser(source).into_offset_iter() {
        let kind = match (&event, depth) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), 0) => {
                Some(Kind::Fence { info: info.to_string() })
            }
            (Event::Start(Tag::List(start)), 0) => {
                (first_number, items) = (continued.take().or(*start), 0);
                Some(Kind::Block)
            }
            (Event::Start(Tag::Item), 1) => {
                items += 1;
                (items > 1).then(|| Kind::LaterItem { number: first_number.map(|first| first + items - 1) })
            }
            (_, 0) => Some(Kind::Block),
            _ => None,
        };
        let line_start = || source[..range.start].rfind('\n').map_or(0, |end| end + 1);
        starts.extend(kind.map(|kind| Start { offset: line_start(), kind }));
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    starts
}
