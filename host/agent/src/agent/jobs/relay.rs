//! A job's front end, which passes everything to its owner's under the job's name.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use brant_base::Cancel;
use brant_context::event::{Answer, Approval, News};
use brant_context::job::Handle;
use brant_context::{Event, Frontend, Pool};
use brant_sdk::service::{AskUser, UserAnswer};

pub struct Relay {
    owner: Arc<dyn Frontend>,
    pool: Arc<Pool>,
    job: Arc<Handle>,
    /// Whether a question got an answer that ends a turn.
    stopped: AtomicBool,
}

impl Relay {
    pub fn new(owner: Arc<dyn Frontend>, pool: Arc<Pool>, job: Arc<Handle>) -> Self {
        Self { owner, pool, job, stopped: AtomicBool::new(false) }
    }

    pub fn tell(&self, news: News<'_>) {
        match news {
            News::Started => self.job.set_activity("starting".into()),
            News::Event(Event::Waiting) => self.job.set_activity("thinking".into()),
            News::Event(Event::ToolStart { call, preview }) => {
                let detail = preview.command.as_ref().unwrap_or(&preview.summary).lines().next().unwrap_or_default();
                self.job.set_activity(format!("{} {detail:.200}", call.name).trim_end().into());
            }
            _ => {}
        }
        self.owner.event(Event::Job { job: &self.job, news });
    }

    /// Whether the owner's turn ends with this job.
    pub fn ends_turn(&self) -> bool {
        self.stopped.load(Ordering::Relaxed) && !self.job.in_background && !self.job.cancel.is_cancelled()
    }

    fn signed(&self, text: &str) -> String {
        format!("The subagent `{}` asks. {text}", self.job.name).trim_end().into()
    }
}

impl Frontend for Relay {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(text) => self.pool.warn(&self.job, format!("{}: {text}", self.job.name), &*self.owner),
            event => self.tell(News::Event(&event)),
        }
    }

    fn approve(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        let Ok(_held) = self.pool.wait_to_ask(&self.job, cancel) else { return Answer::Cancel };
        // The owner's front end knows nothing of the job's calls, whose ids may be those of its own.
        let answer =
            self.owner.approve(&Approval { call_id: "", reason: &self.signed(request.reason), ..*request }, cancel);
        if matches!(answer, Answer::Cancel | Answer::Nobody) {
            self.stopped.store(true, Ordering::Relaxed);
        }
        if answer == Answer::Cancel && !cancel.is_cancelled() {
            self.pool.cancel_others(&self.job);
        }
        answer
    }

    fn ask(&self, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        let Ok(_held) = self.pool.wait_to_ask(&self.job, cancel) else { return UserAnswer::default() };
        self.owner.ask(&AskUser { message: self.signed(&question.message), ..question.clone() }, cancel)
    }

    fn read_buffer(&self, path: &Path) -> Option<String> {
        self.owner.read_buffer(path)
    }

    fn write_buffer(&self, path: &Path, text: &str) -> brant_sdk::Result<()> {
        self.owner.write_buffer(path, text)
    }
}
