//! The one way to run a session that nobody converses with: a subagent, a sub-recipe, a review's pass, a scheduled run.
//!
//! A job under a parent shares the parent's gate, settings and budget, so it can do nothing that the parent could not.

mod inherit;
mod relay;
mod service;
mod tool_limits;

use std::num::NonZeroUsize;
use std::sync::Arc;

use brant_base::Cancel;
use brant_context::event::News;
use brant_context::job::{Handle, Outcome};
use brant_context::{App, Frontend, Pool};
use brant_sdk::{Error, Result};
use brant_store::entry::Entry;

use self::relay::Relay;
pub(super) use self::service::Subagents;
use super::Features;
pub use super::options::{Ending, Job, Source, Work};
use crate::{Agent, Scope};

/// Starts jobs. Those past the pool's bound wait their turn.
#[derive(Clone)]
pub struct Runner {
    app: Arc<App>,
    features: &'static Features,
    frontend: Arc<dyn Frontend>,
    parent: Option<Arc<Scope>>,
    pool: Arc<Pool>,
}

impl Runner {
    /// Jobs of a session. They end when it does, or when one of its turns is cancelled.
    fn under(parent: &Arc<Scope>, features: &'static Features) -> Self {
        let app = parent.app.clone();
        let frontend = parent.user.frontend.clone();
        Self { app, features, frontend, parent: Some(parent.clone()), pool: parent.jobs.clone() }
    }

    /// Jobs that each have the settings, gate and budget of a session of their own.
    pub fn alone(
        app: &Arc<App>,
        features: &'static Features,
        frontend: Arc<dyn Frontend>,
        at_once: NonZeroUsize,
    ) -> Self {
        Self {
            app: app.clone(),
            features,
            frontend,
            parent: None,
            pool: Arc::new(Pool::new(at_once.get(), Arc::default())),
        }
    }

    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// Runs a job on this thread. If the user stops the turn at its question, or nobody is there to answer,
    /// the parent's turn ends too.
    pub fn run(&self, job: Job, cancel: &Cancel) -> Outcome {
        match self.pool.admit(&job.name, cancel.child(), false) {
            Ok(handle) => self.see_through(job, &handle),
            Err(error) => Outcome::failed(error),
        }
    }

    /// Runs jobs side by side, and gives their outcomes in order.
    pub fn run_all(&self, jobs: Vec<Job>, cancel: &Cancel) -> Vec<Outcome> {
        let lanes = jobs.len().min(self.pool.at_once());
        let queue = std::sync::Mutex::new(jobs.into_iter().enumerate());
        let lane = |()| {
            let next = || brant_base::sync::lock(&queue).next();
            std::iter::from_fn(next).map(|(index, job)| (index, self.run(job, cancel))).collect::<Vec<_>>()
        };
        let mut outcomes: Vec<_> =
            brant_base::sync::side_by_side(vec![(); lanes], lane).into_iter().flatten().collect();
        outcomes.sort_by_key(|(index, _)| *index);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// Starts a job in the background. Its questions and warnings wait until the parent is in a turn.
    pub fn spawn(&self, job: Job) -> Result<Arc<Handle>> {
        let handle = self.pool.admit(&job.name, Cancel::new(), true)?;
        let runner = self.clone();
        let own = handle.clone();
        let spawned = std::thread::Builder::new().spawn(move || runner.see_through(job, &own));
        spawned.inspect_err(|error| self.pool.release(&handle, Outcome::failed(Error::other(error))))?;
        Ok(handle)
    }

    fn see_through(&self, job: Job, handle: &Arc<Handle>) -> Outcome {
        let relay = Arc::new(Relay::new(self.frontend.clone(), self.pool.clone(), handle.clone()));
        // Whoever waits for the job must hear of its end, whatever that is.
        let outcome =
            brant_base::panics::catch_panic(|| self.attempt(job, handle, &relay)).unwrap_or_else(Outcome::failed);
        if let (Some(parent), Err(error), true) = (&self.parent, &outcome.stop, relay.ends_turn()) {
            parent.halt.set(error.clone());
        }
        relay.tell(News::Ended(&outcome));
        self.pool.release(handle, outcome.clone());
        outcome
    }

    fn attempt(&self, Job { name, mut options, work }: Job, handle: &Handle, relay: &Arc<Relay>) -> Result<Outcome> {
        let cancel = &handle.cancel;
        let _slot = self.pool.slot(cancel)?;
        if let Some(parent) = &self.parent {
            inherit::complete(&mut options, parent)?;
        }
        options.name.get_or_insert(name);
        options.ends_with_turn = true;
        relay.tell(News::Started);
        let mut agent =
            Agent::start_under(&self.app, self.features, self.parent.as_ref(), options, relay.clone(), cancel)?;
        let mut output = None;
        let stop = agent.with_notes(false, |agent| {
            let ending = work(agent, cancel)?;
            output = ending.output;
            Ok(ending.stop)
        });
        let said = agent.log().last(Entry::is_said_by_model);
        let scope = agent.scope().clone();
        // This ends its own jobs, whose usage is part of the total.
        drop(agent);
        let usage = scope.ledger.total();
        let session_id = scope.state.session_id.clone();
        let text = said?.map(|entry| entry.message.text());
        Ok(Outcome { stop, text: text.unwrap_or_default(), output, usage, session_id })
    }
}
