//! Markdown that arrives in pieces. What can no longer change is given out once; only the rest is parsed again.

mod blocks;
mod highlight;
mod table;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use self::blocks::{CODE_INDENT, Layout};
pub use self::highlight::Highlighter;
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
        let can_wait = grown == 0 || (self.parsed > SMALL_BLOCK && grown < self.parsed / 8);
        if can_wait && self.layout.width == width.min(WIDEST) {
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
    let mut depth = 0_usize;
    let mut first_number = None;
    let mut items = 0;
    for (event, range) in blocks::parser(source).into_offset_iter() {
        let kind = match (&event, depth) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))), 0) => {
                Some(Kind::Fence { info: info.to_string() })
            }
            (Event::Start(Tag::List(start)), 0) => {
                first_number = continued.take().or(*start);
                items = 0;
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

#[cfg(test)]
mod tests {
    use super::*;

    /// However the source is cut up, the same rows come out.
    #[track_caller]
    fn check(source: &str, width: usize, expected: &str) {
        console::set_colors_enabled_stderr(false);
        let characters: Vec<_> = source.chars().collect();
        for size in [1, 2, 3, 7, 20, usize::MAX] {
            let mut stream = Stream::new(Theme::default());
            let mut lines = Vec::new();
            for piece in characters.chunks(size) {
                stream.push(&String::from_iter(piece));
                lines.extend(stream.advance(width));
            }
            lines.extend(stream.finish(width));
            let rows: Vec<_> = lines.iter().map(|line| line.render(false).trim_end().to_owned()).collect();
            assert_eq!(rows.join("\n"), expected, "in pieces of {size}");
        }
    }

    #[test]
    fn prose() {
        check("# Title\nOne *two* **three** `four`", 40, "Title\n\nOne two three `four`");
        check("one two three four", 9, "one two\nthree\nfour");
        check("abcdefghijkl", 5, "abcde\nfghij\nkl");
        check("日本語のテキスト", 7, "日本語\nのテキ\nスト");
        check("a\n#tag\r\n\r\nb\n\n---\n", 8, "a\n#tag\n\nb\n\n────────");
        check("> a b c d e\n>\n> f", 8, "▎ a b c\n▎ d e\n▎\n▎ f");
        check("a &#27;[2J \x1b[2J", 40, "a ␛[2J ␛[2J");
        check("", 40, "");
    }

    #[test]
    fn links_show_where_they_lead() {
        check("[here](https://a.example) <https://b.example>", 80, "here (https://a.example) https://b.example");
        check("a\n\n[1]: https://a.example\n", 80, "a\n\n[1]: https://a.example");
    }

    #[test]
    fn lists() {
        check("1. a\n1. b\n1. c\n1. d\n\ntext\n\n1. e", 40, "1. a\n2. b\n3. c\n4. d\n\ntext\n\n1. e");
        check("- a b c d e f g\n  - h\n- [x] i\n-", 12, "• a b c d e\n  f g\n  ◦ h\n✓ i\n•");
        check("- a\n\n- b\n\n  c", 40, "• a\n\n• b\n\n  c");
        check("1. a\n   ```sh\n   ls\n   ```\n2. b", 40, "1. a\n     ls\n2. b");
    }

    #[test]
    fn code() {
        check("a\n```rust\n# b\n\n- c\n```\nd", 40, "a\n\n  # b\n\n  - c\n\nd");
        check("````\n```\nx\n```\n````\n~~~\ny", 40, "  ```\n  x\n  ```\n\n  y");
        check(" ```\n a b c d e f\n ```", 5, "  a b c d e f");
    }

    #[test]
    fn tables() {
        let table = "|a|n|\n|-|-:|\n|one two three|1|\n|x|200|";
        check(table, 40, "a                n\n─────────────  ───\none two three    1\nx              200");
        check(table, 13, "a           n\n────────  ───\none two     1\nthree\n\nx         200");
        check(table, 12, "• a: one two\n  three\n  n: 1\n• a: x\n  n: 200");
    }

    #[test]
    fn only_the_last_line_or_item_is_kept_for_parsing_again() {
        for (start, line) in [("```\n", "code\n"), ("", "- item\n"), ("", "text\n\n")] {
            let mut stream = Stream::new(Theme::default());
            stream.push(start);
            for _ in 0..100 {
                stream.push(line);
                stream.advance(40);
            }
            assert!(stream.pending.len() <= line.len(), "{}", stream.pending);
        }
    }
}
