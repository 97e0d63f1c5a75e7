//! How a tool call looks: while it runs, when it needs approval, and when it has ended.

use std::path::Path;
use std::time::Instant;

use anstyle::Style;
use brant_sdk::chat::{Role, ToolCall, ToolOutput};
use brant_sdk::guard::Action;
use brant_sdk::{Content, Preview};
use brant_store::diff::FileDiff;
use brant_store::entry::Ending;
use brant_store::history;
use serde_json::{Map, Value};

use super::diff;
use super::text::{self, BOLD, Line, PLAIN, count, hang};
use super::theme::Theme;

/// The lines that a folded result keeps at each end.
const RESULT_ENDS: usize = 3;
const DIFF_LINES: usize = 24;
const LIVE_LINES: usize = 5;
const LIVE_BYTES: usize = 8192;
const GUTTER: &str = "  │ ";
const GUTTER_WIDTH: usize = 4;

/// What the lines have to fit.
#[derive(Clone, Copy)]
pub struct Frame {
    pub theme: Theme,
    pub width: usize,
    /// Whether nothing is folded or cut short.
    pub full: bool,
}

/// A call that has started.
pub struct Call {
    pub id: String,
    name: String,
    summary: String,
    preview: Preview,
    /// What a log has in place of the preview's diffs, and how it says that the call has ended.
    kept_diffs: Vec<FileDiff>,
    ending: Option<Ending>,
    pub started: Instant,
    /// Whether the user has been shown all of it, to approve it.
    pub reviewed: bool,
    /// What it last said that it is doing.
    pub status: String,
    /// The end of its output so far.
    output: String,
}

impl Call {
    pub fn new(call: &ToolCall, preview: &Preview) -> Self {
        let summary = match &preview.command {
            Some(command) => command.clone(),
            None if !preview.summary.is_empty() => preview.summary.clone(),
            None => serde_json::from_str(&call.arguments).map_or_else(
                |_| call.arguments.clone(),
                |arguments| arguments_text(&arguments).collect::<Vec<_>>().join(", "),
            ),
        };
        Self {
            id: call.id.clone(),
            name: call.name.clone(),
            summary,
            preview: preview.clone(),
            kept_diffs: Vec::new(),
            ending: None,
            started: Instant::now(),
            reviewed: false,
            status: String::new(),
            output: String::new(),
        }
    }

    pub fn of_log(ended: &history::Call<'_>) -> Self {
        let kept_diffs = ended.record.diffs.clone();
        Self { kept_diffs, ending: Some(ended.ending), ..Self::new(&ended.call, &ended.record.preview) }
    }

    pub fn add_output(&mut self, output: &str) {
        self.output.push_str(last_bytes(output, LIVE_BYTES));
        self.output = last_bytes(&self.output, LIVE_BYTES).into();
    }

    /// A plan is shown as a list, which the heading need not repeat.
    pub fn note_result(&mut self, output: &ToolOutput) {
        if !plan(output).is_empty() {
            self.summary.clear();
        }
    }

    pub fn heading(&self, lead: Line, frame: Frame) -> Vec<Line> {
        let title = Line::of(BOLD, &self.name).and(PLAIN, if self.summary.is_empty() { "" } else { " " });
        let title = title.and(PLAIN, self.summary.trim());
        let room = frame.width.saturating_sub(lead.width());
        if frame.full {
            return hang(lead, title.chop(room));
        }
        let time = self.started.elapsed();
        let time = if time.as_secs() == 0 { String::new() } else { format!("  {}", text::duration(time)) };
        vec![lead.join(title.clip(room.saturating_sub(time.len()))).and(frame.theme.dim, time)]
    }

    pub fn live(&self, frame: Frame) -> Vec<Line> {
        let frame = Frame { full: false, ..frame };
        let mut latest: Vec<_> = self.status.lines().chain(self.output.lines()).rev().take(LIVE_LINES).collect();
        latest.reverse();
        let mut lines = self.heading(Line::of(frame.theme.dim, "● "), frame);
        lines.extend(frame.beside_gutter(latest.into_iter().flat_map(|line| frame.output_line(frame.theme.dim, line))));
        lines
    }

    pub fn result(&self, output: &ToolOutput, frame: Frame) -> Vec<Line> {
        let Frame { theme, full, .. } = frame;
        let text = text_for_user(&output.content);
        let only_reads = !self.preview.reads.is_empty() && self.preview.writes.is_empty();
        let mut rows = if output.is_error {
            let ending = self.ending.filter(|ending| *ending != Ending::Failed);
            let label = ending.map(|ending| Line::of(theme.yellow, ending.label()));
            label.into_iter().chain(frame.folded(PLAIN, &text)).collect()
        } else if !plan(output).is_empty() {
            plan(output).iter().flat_map(|step| frame.step(step)).collect()
        } else if !self.preview.diffs.is_empty() && !self.reviewed {
            frame.diffs(&self.preview, false)
        } else if !self.kept_diffs.is_empty() {
            frame.kept_diffs(&self.kept_diffs)
        } else if only_reads && self.preview.command.is_none() && !full && text.lines().nth(1).is_some() {
            // A tool's closing note, such as a file's length, is not part of what was read.
            let has_note = text.lines().last().is_some_and(|line| line.starts_with('[') && line.ends_with(".]"));
            vec![Line::of(theme.dim, count(text.lines().count() - usize::from(has_note), "line"))]
        } else {
            frame.folded(theme.dim, &text)
        };
        // A terminal cannot open a `ui://` page, so a link stands in for it.
        let has_link = output.content.iter().any(|block| matches!(block, Content::ResourceLink(_)));
        let is_page =
            |block: &Content| matches!(block, Content::Resource { resource } if resource.uri.starts_with("ui://"));
        let shown = output.content.iter().filter(|block| !(has_link && is_page(block)));
        rows.extend(shown.filter_map(|block| attachment(block, &theme)));
        let bar = if output.is_error { theme.red } else { theme.dim };
        rows.into_iter().map(|row| Line::of(bar, GUTTER).join(row)).collect()
    }
}

/// All that the call would do, with nothing folded or cut short.
pub fn review(action: &Action, frame: Frame) -> Vec<Line> {
    let frame = Frame { full: true, ..frame };
    let Action { preview, arguments, .. } = action;
    let mut rows = Vec::new();
    if let Some(command) = &preview.command {
        let lines = command.lines().flat_map(|line| Line::of(PLAIN, line).chop(frame.room().saturating_sub(2)));
        rows = hang(Line::of(frame.theme.accent, "$ "), lines);
    }
    // A diff stands for the arguments that made it.
    let mut others = if preview.diffs.is_empty() { arguments.clone() } else { Map::new() };
    others.retain(|_, value| value.as_str().is_none_or(|text| Some(text) != preview.command.as_deref()));
    for argument in arguments_text(&others) {
        rows.extend(argument.lines().flat_map(|line| Line::of(PLAIN, line).chop(frame.room())));
    }
    let changed = preview.writes.iter().filter(|path| preview.diffs.iter().all(|diff| diff.path != **path));
    let touched = (preview.reads.iter().filter(|path| !preview.writes.contains(path)))
        .map(|path| format!("reads {}", path.display()))
        .chain(changed.map(|path| format!("changes {}", path.display())))
        .chain(preview.urls.iter().map(|url| format!("contacts {url}")));
    rows.extend(touched.flat_map(|line| Line::of(frame.theme.dim, line).chop(frame.room())));
    rows.extend(frame.diffs(preview, true));
    let mut lines = vec![Line::of(frame.theme.yellow, "● ").and(BOLD, &action.tool)];
    lines.extend(frame.beside_gutter(rows));
    lines
}

impl Frame {
    fn room(self) -> usize {
        self.width.saturating_sub(GUTTER_WIDTH)
    }

    fn beside_gutter(self, rows: impl IntoIterator<Item = Line>) -> impl Iterator<Item = Line> {
        rows.into_iter().map(move |row| Line::of(self.theme.dim, GUTTER).join(row))
    }

    fn output_line(self, style: Style, line: &str) -> Vec<Line> {
        let line = output_text(style, line);
        if self.full { line.chop(self.room()) } else { vec![line.clip(self.room())] }
    }

    fn folded(self, style: Style, text: &str) -> Vec<Line> {
        let lines: Vec<_> = text.trim_end().lines().collect();
        // A short text is often one long sentence, such as an error, whose end matters.
        if lines.len() <= 2 && text.len() <= 500 {
            return lines.iter().flat_map(|line| output_text(style, line).wrap(self.room())).collect();
        }
        let rows = |lines: &[&str]| lines.iter().flat_map(|line| self.output_line(style, line)).collect::<Vec<_>>();
        let hidden = lines.len().saturating_sub(2 * RESULT_ENDS);
        if self.full || hidden <= 1 {
            return rows(&lines);
        }
        [rows(&lines[..RESULT_ENDS]), vec![self.more(hidden)], rows(&lines[RESULT_ENDS + hidden..])].concat()
    }

    fn diffs(self, preview: &Preview, with_paths: bool) -> Vec<Line> {
        let mut rows = Vec::new();
        for change in &preview.diffs {
            if with_paths || preview.diffs.len() > 1 {
                rows.extend(self.file_name(&change.path, change.before.is_none()));
            }
            let (lines, hidden) = diff::render(change, self.diff_lines(), self.room(), &self.theme);
            rows.extend(lines);
            rows.extend((hidden > 0).then(|| self.more(hidden)));
        }
        rows
    }

    fn kept_diffs(self, diffs: &[FileDiff]) -> Vec<Line> {
        let mut rows = Vec::new();
        for change in diffs {
            if diffs.len() > 1 {
                rows.extend(self.file_name(&change.path, change.is_new));
            }
            let (lines, hidden) = diff::render_kept(change, self.diff_lines(), self.room(), &self.theme);
            rows.extend(lines);
            rows.extend((hidden > 0).then(|| self.more(hidden)));
        }
        rows
    }

    fn file_name(self, path: &Path, is_new: bool) -> Vec<Line> {
        Line::of(BOLD, path.to_string_lossy()).and(self.theme.dim, if is_new { " (new)" } else { "" }).chop(self.room())
    }

    fn diff_lines(self) -> usize {
        if self.full { usize::MAX } else { DIFF_LINES }
    }

    fn step(self, step: &Value) -> Vec<Line> {
        let (mark, style) = match step["status"].as_str() {
            Some("completed") => (Line::of(self.theme.green, "✓ "), self.theme.dim),
            Some("in_progress") => (Line::of(self.theme.accent, "› "), BOLD),
            _ => (Line::of(self.theme.dim, "○ "), PLAIN),
        };
        text::paragraph(mark, style, step["content"].as_str().unwrap_or_default(), self.room())
    }

    fn more(self, hidden: usize) -> Line {
        Line::of(self.theme.dim.italic(), format!("… {}", count(hidden, "more line")))
    }
}

/// The steps of a to-do list, which any tool can give as `plan` in its structured result.
fn plan(output: &ToolOutput) -> &[Value] {
    let steps = output.structured.as_ref().map_or(&[][..], |data| brant_sdk::adapt::list(&data["plan"]));
    if steps.iter().all(|step| step["content"].is_string()) { steps } else { &[] }
}

/// A line of a program's output as it would have looked, without its colours.
fn output_text(style: Style, line: &str) -> Line {
    let latest = line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
    Line::of(style, console::strip_ansi_codes(latest))
}

fn arguments_text(arguments: &Map<String, Value>) -> impl Iterator<Item = String> {
    arguments.iter().map(|(name, value)| match value {
        Value::String(text) => format!("{name}: {text}"),
        other => format!("{name}: {other}"),
    })
}

fn text_for_user(content: &[Content]) -> String {
    let texts = content.iter().filter_map(|block| match block {
        Content::Text { annotations: Some(hints), .. } if hints.audience == [Role::Assistant] => None,
        Content::Text { text, .. } => Some(text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// A line for what is not text. An address is left whole, so that it can be clicked or copied.
fn attachment(block: &Content, theme: &Theme) -> Option<Line> {
    let address = match block {
        Content::ResourceLink(resource) => &resource.uri,
        Content::Resource { resource } => &resource.uri,
        Content::Image { data, mime_type } | Content::Audio { data, mime_type } => {
            return Some(Line::of(theme.dim, format!("{mime_type}, {} kB", (data.len() * 3 / 4).div_ceil(1000))));
        }
        _ => return None,
    };
    let mut line = Line::of(theme.dim, "→ ");
    line.push(theme.blue.underline(), address, Some(address));
    Some(line)
}

pub fn last_bytes(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}
