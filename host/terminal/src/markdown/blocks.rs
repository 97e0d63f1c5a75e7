//! Whole Markdown blocks as lines.

use anstyle::Style;
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::highlight::Highlighter;
use super::table::Table;
use crate::text::{BOLD, Line, PLAIN};
use crate::theme::Theme;

pub const CODE_INDENT: &str = "  ";

pub fn parser(source: &str) -> Parser<'_> {
    Parser::new_ext(source, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS)
}

/// How to lay blocks out.
#[derive(Clone, Copy)]
pub struct Layout {
    pub theme: Theme,
    pub width: usize,
    /// Off for text that will be drawn again.
    pub highlight: bool,
    /// The number of the first item, when the source goes on with a list that was begun earlier.
    pub first_number: Option<u64>,
}

pub fn render(source: &str, layout: Layout) -> Vec<Line> {
    let mut writer = Writer {
        layout,
        lines: Vec::new(),
        inline: Line::default(),
        styles: Vec::new(),
        margins: Vec::new(),
        lists: Vec::new(),
        link: None,
        code: None,
        table: None,
        gap: false,
    };
    let mut events = parser(source);
    for event in events.by_ref() {
        writer.event(event);
    }
    // The text that refers to these may have been printed before they arrived.
    let mut definitions: Vec<_> = events.reference_definitions().iter().collect();
    definitions.sort_by_key(|(_, definition)| definition.span.start);
    for (label, definition) in definitions {
        writer.inline = Line::of(layout.theme.dim, format!("[{label}]: {}", definition.dest));
        writer.flush();
    }
    writer.lines
}

/// What a quote or a list item puts before its rows.
struct Margin {
    first: Option<Line>,
    rest: Line,
}

struct Writer {
    layout: Layout,
    lines: Vec<Line>,
    inline: Line,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    /// The open link's address, and its text so far.
    link: Option<(String, String)>,
    code: Option<(Highlighter, String)>,
    table: Option<Table>,
    /// Whether a blank row is due before the next one.
    gap: bool,
}

impl Writer {
    fn event(&mut self, event: Event<'_>) {
        let theme = self.layout.theme;
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) if self.code.is_some() => {
                if let Some((_, code)) = &mut self.code {
                    code.push_str(&text);
                }
            }
            Event::InlineHtml(tag) if self.table.is_some() && tag.starts_with("<br") => self.text(PLAIN, " "),
            Event::Text(text) | Event::InlineHtml(text) => self.text(PLAIN, &text),
            Event::Code(text) if console::colors_enabled_stderr() => self.text(theme.cyan, &text),
            Event::Code(text) => self.text(PLAIN, &format!("`{text}`")),
            // Models break lines where they mean to.
            Event::SoftBreak | Event::HardBreak => self.flush(),
            Event::TaskListMarker(true) => self.tick_box(Line::of(theme.green, "✓ ")),
            Event::TaskListMarker(false) => self.tick_box(Line::of(theme.dim, "☐ ")),
            Event::Rule => {
                self.flush();
                self.emit(vec![Line::of(theme.dim, "─".repeat(self.room()))]);
                self.gap = true;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag<'_>) {
        let theme = self.layout.theme;
        match tag {
            Tag::Emphasis => self.style(PLAIN.italic()),
            Tag::Strong => self.style(BOLD),
            Tag::Strikethrough => self.style(PLAIN.strikethrough()),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.style(theme.blue.underline());
                self.link = Some((dest_url.into_string(), String::new()));
            }
            Tag::TableCell => {}
            block => {
                self.flush();
                self.start_block(block);
            }
        }
    }

    fn start_block(&mut self, tag: Tag<'_>) {
        let theme = self.layout.theme;
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.style(theme.accent.bold().underline()),
            Tag::Heading { level: HeadingLevel::H2, .. } => self.style(theme.accent.bold()),
            Tag::Heading { .. } => self.style(BOLD),
            Tag::BlockQuote(_) => {
                self.close_gap();
                self.style(PLAIN.italic());
                self.margins.push(Margin { first: None, rest: Line::of(theme.dim, "▎ ") });
            }
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) if self.layout.highlight => {
                self.code = Some((Highlighter::new(&info, &theme), String::new()));
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code = Some(Default::default()),
            Tag::List(start) => self.lists.push(self.layout.first_number.take().or(start)),
            Tag::Item => self.start_item(),
            Tag::Table(alignments) => self.table = Some(Table { alignments, rows: Vec::new() }),
            Tag::TableHead | Tag::TableRow => {
                self.style(if tag == Tag::TableHead { BOLD } else { PLAIN });
                if let Some(table) = &mut self.table {
                    table.rows.push(Vec::new());
                }
            }
            _ => {}
        }
    }

    fn start_item(&mut self) {
        let bullet = if self.lists.len() % 2 == 1 { "• " } else { "◦ " };
        let marker = match self.lists.last_mut() {
            Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
            _ => bullet.into(),
        };
        let first = Line::of(self.layout.theme.accent, marker);
        self.margins.push(Margin { rest: Line::of(PLAIN, " ".repeat(first.width())), first: Some(first) });
    }

    /// A box takes the place of a bullet, but follows a number.
    fn tick_box(&mut self, mark: Line) {
        match (self.lists.last(), self.margins.last_mut()) {
            (Some(None), Some(margin)) => margin.first = Some(mark),
            _ => self.inline = mark,
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::TableHead | TagEnd::TableRow => {
                self.styles.pop();
            }
            TagEnd::Link | TagEnd::Image => {
                self.styles.pop();
                // Where a link leads is always in sight.
                if let Some((address, _)) = self.link.take().filter(|(address, text)| address != text) {
                    self.inline.push(self.layout.theme.dim, &format!(" ({address})"), None);
                }
            }
            TagEnd::TableCell => {
                let row = self.table.as_mut().and_then(|table| table.rows.last_mut());
                if let Some(row) = row {
                    row.push(std::mem::take(&mut self.inline));
                }
            }
            TagEnd::Item => {
                self.flush();
                if self.margins.last().is_some_and(|margin| margin.first.is_some()) {
                    self.emit(vec![Line::default()]);
                }
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap |= self.lists.is_empty();
            }
            block => self.end_block(block),
        }
    }

    fn end_block(&mut self, tag: TagEnd) {
        self.flush();
        if let Some((mut highlighter, code)) = self.code.take() {
            let room = self.room().saturating_sub(CODE_INDENT.len());
            let rows = code.lines().flat_map(|line| highlighter.line(line).chop(room));
            self.emit(rows.map(|row| Line::of(PLAIN, CODE_INDENT).join(row)).collect());
        }
        if let Some(table) = self.table.take() {
            self.emit(table.render(self.room(), &self.layout.theme));
        }
        if matches!(tag, TagEnd::Heading(_) | TagEnd::BlockQuote(_)) {
            self.styles.pop();
        }
        if matches!(tag, TagEnd::BlockQuote(_)) {
            self.margins.pop();
        }
        self.gap = true;
    }

    fn over_current(&self, style: Style) -> Style {
        let current = self.styles.last().copied().unwrap_or_default();
        current.fg_color(style.get_fg_color().or(current.get_fg_color())) | style.get_effects()
    }

    fn style(&mut self, style: Style) {
        self.styles.push(self.over_current(style));
    }

    fn text(&mut self, style: Style, text: &str) {
        let style = self.over_current(style);
        let address = self.link.as_mut().map(|(address, shown)| {
            shown.push_str(text);
            address.as_str()
        });
        let opens = |address: &&str| ["https://", "http://", "file://"].iter().any(|start| address.starts_with(start));
        self.inline.push(style, text, address.filter(opens));
    }

    /// Margins past half of the width are left out, so that deep nesting still leaves room for text.
    fn shown_margins(&self) -> usize {
        self.margins.len().min(self.layout.width / 6)
    }

    fn room(&self) -> usize {
        let margins = self.margins[..self.shown_margins()].iter().map(|margin| margin.rest.width());
        self.layout.width.saturating_sub(margins.sum())
    }

    fn flush(&mut self) {
        if !self.inline.is_empty() {
            let rows = std::mem::take(&mut self.inline).wrap(self.room());
            self.emit(rows);
        }
    }

    fn close_gap(&mut self) {
        if std::mem::take(&mut self.gap) {
            let margins = self.margins[..self.shown_margins()].iter();
            self.lines.push(margins.fold(Line::default(), |line, margin| line.join(margin.rest.clone())));
        }
    }

    fn emit(&mut self, rows: Vec<Line>) {
        self.close_gap();
        let shown = self.shown_margins();
        for row in rows {
            let margins = self.margins[..shown].iter_mut();
            let margins = margins.map(|margin| margin.first.take().unwrap_or_else(|| margin.rest.clone()));
            self.lines.push(margins.fold(Line::default(), Line::join).join(row));
        }
    }
}
