//! Running schedules, once or as they fall due.

use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use brant_agent::Agent;
use brant_agent::jobs::{self, Job, Runner};
use brant_base::Cancel;
use brant_context::{Event, Frontend};
use brant_sdk::Result;
use jiff::Timestamp;

use super::store::Claim;
use super::{Outcome, Run, Schedule, Schedules};
use crate::FEATURES;

/// How often the clock and the store are looked at. A sleep until the next run would miss a suspend, and an edit.
const TICK: Duration = Duration::from_millis(500);

impl Run {
    pub(super) fn end(self, outcome: Outcome, reason: &str) -> Self {
        Self { ended: Some(Timestamp::now()), outcome, reason: reason.into(), ..self }
    }
}

impl Schedules {
    /// Runs one now, whether or not it is paused, and waits for its end.
    pub fn run_now(&self, id: &str, frontend: &Arc<dyn Frontend>, cancel: &Cancel) -> Result<Run> {
        self.see_through(self.claim(id)?, frontend, cancel)
    }

    /// Starts one in the background, unless it is running already. The run is on record when this returns.
    pub fn start(self, id: &str, frontend: Arc<dyn Frontend>, cancel: Cancel) -> Result<()> {
        let Some(claim) = self.claim_if_idle(id)? else { return Ok(()) };
        thread::spawn(move || {
            if let Err(error) = self.see_through(claim, &frontend, &cancel) {
                frontend.event(Event::Warning(&error.message));
            }
        });
        Ok(())
    }

    /// Runs each as it falls due, until `cancel`. `report` hears of every run's end.
    pub fn serve(
        &self,
        frontend: &Arc<dyn Frontend>,
        report: &(dyn Fn(&Schedule, &Run) + Sync),
        cancel: &Cancel,
    ) -> Result<()> {
        let _presence = self.announce_daemon()?;
        let warn = |error: brant_sdk::Error| frontend.event(Event::Warning(&error.message));
        thread::scope(|threads| {
            while !cancel.is_cancelled() {
                for claim in self.claim_due().map_err(warn).unwrap_or_default() {
                    let schedule = claim.schedule.clone();
                    threads.spawn(move || match self.see_through(claim, frontend, cancel) {
                        Ok(run) => report(&schedule, &run),
                        Err(error) => warn(error),
                    });
                }
                let _ = cancel.wait_for(TICK, std::future::pending::<()>());
            }
        });
        Ok(())
    }

    fn see_through(&self, mut claim: Claim, frontend: &Arc<dyn Frontend>, cancel: &Cancel) -> Result<Run> {
        if claim.run.outcome == Outcome::Running {
            let cancel = cancel.child();
            let failure = self.attempt(&mut claim, frontend, &cancel).unwrap_or_else(|error| Some(error.message));
            claim.run = match failure {
                None => claim.run.end(Outcome::Succeeded, ""),
                Some(_) if cancel.is_cancelled() => claim.run.end(Outcome::Interrupted, "it was stopped"),
                Some(reason) => claim.run.end(Outcome::Failed, &self.app.secrets.redact(&reason)),
            };
            self.note(&claim)?;
        }
        Ok(claim.run)
    }

    /// Gives why the job failed, if it did.
    fn attempt(&self, claim: &mut Claim, frontend: &Arc<dyn Frontend>, cancel: &Cancel) -> Result<Option<String>> {
        // A daemon may outlive many changes to the policy, the keys and the plugins.
        let app = self.app.reload()?;
        let Job { name, options, work } = claim.schedule.job(&app)?;
        let (started, news) = mpsc::channel();
        let id = claim.schedule.id.clone();
        let work: jobs::Work = Box::new(move |agent: &mut Agent, cancel: &Cancel| {
            let session = &agent.session().id;
            agent.scope().app.sessions()?.update(session, |session| session.schedule = Some(id))?;
            let _ = started.send(session.clone());
            work(agent, cancel)
        });
        let runner = Runner::alone(&app, &FEATURES, frontend.clone(), NonZeroUsize::MIN);
        thread::scope(|threads| {
            let job = threads.spawn(|| runner.run(Job { name, options, work }, cancel));
            // The channel closes when the work is over.
            while let heard @ (Ok(_) | Err(mpsc::RecvTimeoutError::Timeout)) = news.recv_timeout(TICK) {
                if let Ok(session) = heard {
                    claim.run.session_id = Some(session);
                    let _ = self.note(claim);
                }
                if self.may_go_on(claim).is_ok_and(|may| !may) {
                    cancel.cancel();
                }
            }
            Ok(job.join().map_or(Some("the job panicked".into()), |outcome| outcome.failure()))
        })
    }
}
