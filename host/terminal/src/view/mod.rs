//! Turns events into rows on the screen.

mod history;
mod jobs;
mod live;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anstyle::Style;
use brant_config::settings::Mode;
use brant_context::Event;
use brant_context::event::SignInPrompt;
use brant_sdk::chat::{Role, ToolCall, ToolOutput};
use brant_sdk::guard::Action;
use brant_sdk::service::Progress;
use brant_sdk::{Error, ErrorKind, Preview};
use brant_store::entry::Entry;

use super::attention::Attention;
use super::message_box::MessageBox;
use super::screen::{self, Screen};
use super::text::{self, BOLD, Line, PLAIN};
use super::theme::{Palette, Theme};
use super::tools::{self, Call, Frame};
use super::{Options, markdown};
use crate::out;

/// How many ended calls can still be unfolded.
const UNFOLDABLE: usize = 50;
/// A message of the user's with more lines than this is shown only that far.
const SAID_LINES: usize = 12;

pub struct View {
    pub options: Options,
    pub theme: Theme,
    /// The brand's colour.
    accent: Option<String>,
    pub debug: bool,
    pub full_output: bool,
    pub show_thinking: bool,
    /// Whether the answer goes to a terminal, as Markdown, or to a pipe, as it is.
    rendered: bool,
    /// Whether there is a live area with a spinner.
    animated: bool,
    screen: Screen,
    activity: Option<Activity>,
    reply: Option<Reply>,
    /// The last line of the model's thinking, until it ends.
    thinking: String,
    calls: Vec<Call>,
    /// What jobs have done, until it can be printed without breaking into something.
    job_news: Vec<Line>,
    /// What the scrollback ends with, if more of it may follow.
    section: Section,
    /// An open question, which takes the live area.
    pub question: Vec<Line>,
    /// These two are there while a conversation has the terminal.
    pub message_box: Option<MessageBox>,
    pub attention: Option<Attention>,
    /// The modes that a key goes through, once it has been pressed.
    pub mode_cycle: Option<Vec<Mode>>,
    /// The latest calls that have ended, oldest first.
    ended: VecDeque<(Call, ToolOutput)>,
    /// Another program has the screen.
    is_hidden: bool,
}

struct Activity {
    label: String,
    since: Instant,
}

struct Reply {
    id: String,
    stream: markdown::Stream,
}

#[derive(Clone, PartialEq)]
enum Section {
    Closed,
    Notes,
    Answer,
    Thinking,
    Jobs,
    Call(String),
}

impl View {
    pub fn new(options: Options, accent: Option<String>) -> Self {
        let rendered = out::is_terminal();
        Self {
            options,
            theme: Theme::new(Palette::default(), accent.as_deref()),
            accent,
            debug: false,
            full_output: false,
            show_thinking: false,
            rendered,
            animated: rendered && screen::can_redraw(),
            screen: Screen::default(),
            activity: None,
            reply: None,
            thinking: String::new(),
            calls: Vec::new(),
            job_news: Vec::new(),
            section: Section::Closed,
            question: Vec::new(),
            message_box: None,
            attention: None,
            mode_cycle: None,
            ended: VecDeque::new(),
            is_hidden: false,
        }
    }

    pub fn use_palette(&mut self, palette: Palette) {
        self.theme = Theme::new(palette, self.accent.as_deref());
    }

    /// Whether it needs [`tick`](Self::tick) to be called.
    pub fn is_moving(&self) -> bool {
        self.animated && self.activity.is_some()
    }

    pub fn event(&mut self, event: Event<'_>) {
        match event {
            Event::Text { id, text } => return self.text(id, text),
            Event::Reasoning { text, .. } => return self.reasoning(text),
            Event::Progress { call_id, progress } => return self.progress(call_id, progress),
            Event::Waiting => self.begin("Waiting"),
            Event::Retry { error, delay } => self.retry(error, delay),
            Event::Recorded(entry) => self.recorded(entry),
            Event::ToolStart { call, preview } => self.tool_start(call, preview),
            Event::ToolEnd(output) => self.tool_end(output),
            Event::Compacting => self.begin("Compacting"),
            Event::Compacted { before, after } => {
                self.remark(&format!("Compacted from {} to {} tokens.", text::tokens(before), text::tokens(after)));
            }
            Event::Meter(meter) => {
                if let Some(message_box) = &mut self.message_box {
                    message_box.status.meter = *meter;
                }
                return;
            }
            Event::Job { job, news } => return self.job(job, news),
            Event::Warning(text) => self.warn(text),
            Event::Debug(text) if self.debug => self.labelled(self.theme.dim, "debug: ", text),
            _ => return,
        }
        self.tick();
    }

    /// Prints what has become final, and redraws the live area.
    pub fn tick(&mut self) {
        if let Some(reply) = &mut self.reply {
            let lines = reply.stream.advance(screen::width());
            self.answer(&lines);
        }
        self.print_job_news();
        self.redraw();
    }

    /// Ends the turn: what is unfinished is printed as it stands, and the live area goes.
    pub fn settle(&mut self) {
        self.end_reply();
        self.activity = None;
        self.calls.clear();
        self.redraw();
        brant_system::tty::restore();
    }

    /// Prints `lines` as a section of their own.
    pub fn show(&mut self, lines: &[Line]) {
        self.section = Section::Closed;
        self.enter(Section::Notes);
        self.screen.note(lines);
        self.tick();
    }

    pub fn review(&mut self, call_id: &str, action: &Action) {
        self.show(&tools::review(action, self.frame()));
        self.section = Section::Call(call_id.into());
    }

    /// Drops a call that the user refused, whose result is meant for the model.
    pub fn forget(&mut self, call_id: &str) {
        self.calls.retain(|call| call.id != call_id);
    }

    /// Adds the user's decision to the section of the call.
    pub fn decided(&mut self, call_id: &str, decision: Line) {
        self.screen.note(&[decision]);
        for call in self.calls.iter_mut().filter(|call| call.id == call_id) {
            call.reviewed = true;
            call.started = Instant::now();
        }
    }

    pub fn begin(&mut self, label: &str) {
        if self.animated && self.activity.is_none() {
            crate::tty::hush();
        }
        self.activity.get_or_insert_with(|| Activity { label: String::new(), since: Instant::now() }).label =
            label.into();
    }

    fn remark(&mut self, text: &str) {
        if !self.options.quiet {
            self.enter(Section::Notes);
            self.screen.note(&text::paragraph(Line::default(), self.theme.dim, text, self.frame().width));
        }
    }

    pub fn warn(&mut self, text: &str) {
        self.labelled(self.theme.yellow.bold(), "warning: ", text);
    }

    /// The address is left for the terminal to wrap, so that it can be copied whole.
    pub fn sign_in(&mut self, prompt: &SignInPrompt) {
        let address = Line::of(PLAIN, "  ").and(self.theme.accent, &prompt.url);
        let mut lines = vec![Line::of(BOLD, format!("To sign in to {}, open", prompt.provider)), address];
        if !prompt.code.is_empty() {
            lines.push(Line::of(BOLD, "and enter the code ").and(self.theme.accent.bold(), &prompt.code));
        }
        self.show(&lines);
    }

    /// Says why a turn or a command did not finish.
    pub fn fail(&mut self, error: &Error) {
        match error.kind {
            ErrorKind::Cancelled => self.remark("Stopped."),
            _ => self.labelled(self.theme.red.bold(), "error: ", &error.message),
        }
    }

    /// Shows a message of the user's.
    pub fn said(&mut self, text: &str) {
        let hidden = text.lines().count().saturating_sub(SAID_LINES);
        let start = text.lines().take(SAID_LINES).collect::<Vec<_>>().join("\n");
        let mut lines = text::paragraph(Line::of(self.theme.accent.bold(), "❯ "), BOLD, &start, screen::width());
        if hidden > 0 {
            lines.push(Line::of(self.theme.dim.italic(), format!("  … {}", text::count(hidden, "more line"))));
        }
        self.show(&lines);
        self.section = Section::Closed;
    }

    /// Prints in full the latest output that was folded, and has not been unfolded before.
    pub fn unfold(&mut self) {
        let folded = self.frame();
        let full = Frame { full: true, ..folded };
        while let Some((call, output)) = self.ended.pop_back() {
            let whole = call.result(&output, full);
            if whole != call.result(&output, folded) {
                self.show(&[call.heading(Line::of(self.theme.dim, "● "), full), whole].concat());
                self.section = Section::Closed;
                return;
            }
        }
        if let Some(message_box) = &mut self.message_box {
            message_box.notice = "No more output is folded".into();
        }
    }

    /// Ends a call, and folds none of its output.
    pub fn show_whole(&mut self, output: &ToolOutput) {
        let usual = std::mem::replace(&mut self.full_output, true);
        self.tool_end(output);
        self.full_output = usual;
    }

    /// In a log these stay on one line, so that they can be searched for.
    fn labelled(&mut self, style: Style, label: &str, text: &str) {
        self.enter(Section::Notes);
        let width = if self.animated { screen::width() } else { usize::MAX };
        self.screen.note(&text::paragraph(Line::of(style, label), PLAIN, text, width));
    }

    fn frame(&self) -> Frame {
        Frame { theme: self.theme, width: screen::width(), full: self.full_output }
    }

    fn enter(&mut self, section: Section) {
        if self.section != section && self.rendered {
            self.screen.gap();
        }
        self.section = section;
    }

    fn answer(&mut self, lines: &[Line]) {
        if !lines.is_empty() {
            self.enter(Section::Answer);
            self.screen.answer(lines);
        }
    }

    fn text(&mut self, id: &str, text: &str) {
        if !self.rendered {
            return;
        }
        if self.reply.as_ref().is_none_or(|reply| reply.id != id) {
            self.end_reply();
            self.begin("Writing");
        }
        let reply =
            self.reply.get_or_insert_with(|| Reply { id: id.into(), stream: markdown::Stream::new(self.theme) });
        reply.stream.push(text);
        if !self.animated && text.contains('\n') {
            self.tick();
        }
    }

    fn reasoning(&mut self, text: &str) {
        self.begin("Thinking");
        if self.show_thinking && !self.options.quiet {
            let (ended, rest) = text.split_at(text.rfind('\n').map_or(0, |end| end + 1));
            if !ended.is_empty() {
                self.thinking.push_str(ended);
                self.print_thinking();
            }
            self.thinking.push_str(rest);
        }
    }

    fn thinking_lines(&self, text: &str) -> Vec<Line> {
        text::paragraph(Line::default(), self.theme.dim.italic(), text, screen::width())
    }

    fn print_thinking(&mut self) {
        let text = std::mem::take(&mut self.thinking);
        if !text.is_empty() {
            self.enter(Section::Thinking);
            self.screen.note(&self.thinking_lines(&text));
        }
    }

    fn end_reply(&mut self) {
        self.print_thinking();
        if let Some(reply) = self.reply.take() {
            self.answer(&reply.stream.finish(screen::width()));
            self.section = Section::Closed;
        }
    }

    fn retry(&mut self, error: &Error, delay: Duration) {
        let printed = self.reply.take().is_some() && self.section == Section::Answer;
        self.thinking.clear();
        let again = if printed { "the answer starts again" } else { "trying again" };
        let when = if delay.as_secs() == 0 { String::new() } else { format!(" in {}", text::duration(delay)) };
        self.warn(&format!("{error} ({again}{when})"));
        self.begin("Waiting");
    }

    fn recorded(&mut self, entry: &Entry) {
        // A message that has waited in the queue takes its place in the conversation.
        if entry.meta.settles.is_some() && entry.user_sees() && self.message_box.is_some() {
            self.said(&brant_store::attachment::words_or_names(&entry.message));
        }
        if entry.meta.rewinds && self.rendered {
            return self.remark(&entry.message.text());
        }
        self.reply_recorded(entry);
    }

    fn reply_recorded(&mut self, entry: &Entry) {
        if entry.message.role != Role::Assistant || !entry.user_sees() {
            return;
        }
        let text = entry.message.text();
        let is_final = entry.message.tool_calls().next().is_none();
        if self.rendered && self.reply.as_ref().is_none_or(|reply| reply.id != entry.id) {
            self.text(&entry.id, &text);
        }
        if is_final {
            self.settle();
        } else {
            self.end_reply();
        }
        if !self.rendered && (is_final || !self.options.quiet) && !text.trim().is_empty() {
            let end = if text.ends_with('\n') { "" } else { "\n" };
            if let Err(error) = out::write(format!("{}{end}", out::inert(&text))) {
                self.warn(&error.message);
            }
        }
    }

    fn progress(&mut self, call_id: Option<&str>, progress: &Progress) {
        if !self.animated {
            return;
        }
        let status = super::progress::describe(progress);
        match self.calls.iter_mut().find(|call| Some(call.id.as_str()) == call_id) {
            Some(call) => {
                call.add_output(&progress.output);
                call.status = status;
            }
            None if status.is_empty() => {}
            None => {
                if let Some(activity) = &mut self.activity {
                    activity.label.clone_from(&status);
                }
            }
        }
    }

    fn tool_start(&mut self, call: &ToolCall, preview: &Preview) {
        self.begin("Running");
        if self.options.quiet {
            return;
        }
        let call = Call::new(call, preview);
        if !self.animated {
            self.enter(Section::Call(call.id.clone()));
            self.screen.note(&call.heading(Line::of(self.theme.dim, "● "), self.frame()));
        }
        self.calls.push(call);
    }

    fn tool_end(&mut self, output: &ToolOutput) {
        let Some(index) = self.calls.iter().position(|call| call.id == output.id) else { return };
        let mut call = self.calls.remove(index);
        call.note_result(output);
        let section = Section::Call(call.id.clone());
        let frame = self.frame();
        if self.section != section {
            self.enter(section);
            let mark =
                if output.is_error { Line::of(self.theme.red, "✗ ") } else { Line::of(self.theme.green, "● ") };
            self.screen.note(&call.heading(mark, frame));
        }
        self.screen.note(&call.result(output, frame));
        if self.message_box.is_some() && !frame.full {
            if self.ended.len() == UNFOLDABLE {
                self.ended.pop_front();
            }
            self.ended.push_back((call, output.clone()));
        }
    }
}
