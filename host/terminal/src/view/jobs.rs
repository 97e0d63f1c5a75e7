//! What subagents and other jobs do: one row for each of their calls.

use brant_context::Event;
use brant_context::event::News;
use brant_context::job::Handle;

use super::{Section, View};
use crate::screen;
use crate::text::Line;

impl View {
    pub(super) fn job(&mut self, job: &Handle, news: News<'_>) {
        let what = match news {
            _ if self.options.quiet => return,
            News::Event(&Event::Job { job, news }) => return self.job(job, news),
            News::Event(Event::ToolStart { .. }) => job.activity(),
            News::Ended(outcome) if job.in_background => outcome.failure().unwrap_or_else(|| "done".into()),
            _ => return,
        };
        self.job_news.push(Line::of(self.theme.dim, format!("  ↳ {}: {what}", job.name)).clip(screen::width()));
        // Between turns it waits for the next one, so that an idle prompt stays still.
        if self.activity.is_some() {
            self.tick();
        }
    }

    pub(super) fn print_job_news(&mut self) {
        if !self.job_news.is_empty() && self.activity.is_some() && self.reply.is_none() && self.question.is_empty() {
            self.enter(Section::Jobs);
            self.screen.note(&std::mem::take(&mut self.job_news));
        }
    }
}
