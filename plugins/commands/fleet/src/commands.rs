//! The subcommands, which are the same for every store.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use crate::args::{Args, Command, Order, Pace, Which, is_name_character};
use crate::local::Local;
use crate::program::Product;
use crate::progress::{Bar, describe};
use crate::round::Limits;
use crate::store::{Progress, Record, State, Store};
use crate::temporal::Temporal;
use crate::text::{note, print};
use crate::{plan, report};

const POLL: Duration = Duration::from_millis(500);
/// How long a server may be away before whoever watches a job gives up. The job itself goes on.
const PATIENCE: Duration = Duration::from_secs(600);
const TIMEOUT: u32 = 3600;

/// Gives the exit status.
pub fn run(product: &Product, Args { command, server }: Args) -> Result<u8> {
    let address =
        server.temporal.clone().or(product.host.setting("FLEET_TEMPORAL")?).filter(|it| !it.trim().is_empty());
    let ended = match (address, command) {
        (Some(address), Command::Worker(shift)) => Temporal::connect(product, &address, server)?.work(shift),
        (Some(address), command) => {
            FleetCommands { product, store: &Temporal::connect(product, &address, server)? }.perform(command)
        }
        (None, command) => {
            let detaches =
                matches!(&command, Command::Run { pace, .. } | Command::RetryFailed { pace, .. } if pace.detach);
            let is_remote = detaches || server.wants_tls() || server.namespace.or(server.task_queue).is_some();
            ensure!(!is_remote, "that flag needs a server; add --temporal ADDRESS");
            let store = Local::new(product);
            FleetCommands { product, store: &store }
                .perform(command)
                .map(|status| *store.signal.get().unwrap_or(&status))
        }
    };
    match ended {
        // A reader such as `head` has had enough.
        Err(error) if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe) => {
            Ok(0)
        }
        ended => ended,
    }
}

struct FleetCommands<'a, S> {
    product: &'a Product,
    store: &'a S,
}

impl<S: Store> FleetCommands<'_, S> {
    fn perform(&self, command: Command) -> Result<u8> {
        match command {
            Command::Run { order, name, pace } => return self.run(&order, name, &pace),
            Command::RetryFailed { which, pace } => {
                let (name, progress) = self.find(which)?;
                ensure!(!progress.state.is_open(), "the job {name} has not ended; wait for it, or cancel it");
                return self.start(&name, &self.store.record(&name)?, &pace, true);
            }
            Command::Status { which, wait, format } => {
                let (name, progress) = self.find(which)?;
                let progress = self.exact(&name, if wait { self.follow(&name, Bar::new())? } else { progress })?;
                let Progress { state, tally } = progress;
                let object = json!({
                    "job": name, "state": state, "rows": tally.rows, "succeeded": tally.succeeded,
                    "failed": tally.failed, "pending": tally.pending(), "tokens": tally.tokens,
                    "cost_usd": (tally.priced > 0).then_some(tally.cost_usd),
                });
                print(&if format == "json" { format!("{object}\n") } else { line(&name, &progress) })?;
                return Ok(if wait { exit_status(&progress) } else { 0 });
            }
            Command::Results { which, view } => {
                let (name, Progress { state, .. }) = self.find(which)?;
                report::print(self.store, &name, state, &view)?;
            }
            Command::Cancel(which) => {
                let (name, progress) =
                    self.find(Which { job: which.job.map_or_else(|| self.only_open(), |it| Ok(Some(it)))? })?;
                if progress.state.is_open() {
                    self.store.cancel(&name)?;
                }
                print(&line(&name, &self.exact(&name, self.progress(&name)?)?))?;
            }
            Command::List => {
                for name in self.store.names()? {
                    self.store.progress(&name)?.map(|progress| print(&line(&name, &progress))).transpose()?;
                }
            }
            Command::Worker(_) => bail!("a worker needs a server; add --temporal ADDRESS"),
        }
        Ok(0)
    }

    fn run(&self, order: &Order, name: Option<String>, pace: &Pace) -> Result<u8> {
        let (job, rows) = plan::make(self.product, order)?;
        let hash = job.hash()?;
        let stem = Path::new(&job.recipe).file_stem().unwrap_or_default().to_string_lossy();
        let stem: String = stem.chars().filter(|c| is_name_character(*c)).collect();
        let usual = format!("{stem:.60}-{hash:.10}");
        let name = name.unwrap_or_else(|| usual.trim_start_matches(['-', '_', '.']).into());
        let Some(progress) = self.store.progress(&name)? else {
            let limits = Limits { jobs: S::JOBS, max_cost: None, timeout: TIMEOUT };
            return self.start(&name, &Record { job, rows, limits, results: Vec::new() }, pace, false);
        };
        let record = self.store.record(&name)?;
        ensure!(record.job.hash()? == hash, "the job {name} has another recipe or other rows; choose another --name");
        if progress.state.is_open() {
            note("This job is under way already, and keeps its limits.");
            print(&format!("{name}\n"))?;
            return self.see_out(&name, pace, Bar::new());
        }
        note(match record.tally().pending() {
            0 => "This job has run already. To run it anew, give it another --name.".into(),
            pending => format!("Going on with the {pending} rows that have no result."),
        });
        self.start(&name, &record, pace, false)
    }

    fn start(&self, name: &str, record: &Record<S::Place>, pace: &Pace, retries: bool) -> Result<u8> {
        let (round, bar) = (record.round(pace.over(record.limits), retries), Bar::new());
        if round.tally.pending() > 0 {
            self.store.start(name, &record.job, &record.rows, round, &bar)?;
        }
        bar.above(|| print(&format!("{name}\n")))?;
        self.see_out(name, pace, bar)
    }

    fn see_out(&self, name: &str, pace: &Pace, bar: Bar) -> Result<u8> {
        if pace.detach {
            return Ok(0);
        }
        let progress = self.exact(name, self.follow(name, bar)?)?;
        note(line(name, &progress).trim_end());
        let command = format!("{} fleet", self.product.info.name);
        match progress.state {
            State::Finished if progress.tally.failed == 0 => {}
            State::Finished => note(format_args!("`{command} results --failed` says why; `retry-failed` tries again.")),
            State::Capped if progress.tally.failed > 0 => {
                note(format_args!(
                    "`{command} retry-failed` with a higher --max-cost goes on, with the failed rows too."
                ));
            }
            State::Capped => note("The same command with a higher --max-cost goes on from here."),
            _ => note("The same command goes on from here."),
        }
        Ok(exit_status(&progress))
    }

    fn follow(&self, name: &str, bar: Bar) -> Result<Progress> {
        let mut heard = Instant::now();
        loop {
            match self.progress(name) {
                Ok(progress) if !progress.state.is_open() => return Ok(progress),
                Ok(progress) => {
                    heard = Instant::now();
                    bar.show(&progress);
                }
                Err(error) if heard.elapsed() > PATIENCE => return Err(error),
                Err(_) => bar.say("the server does not answer"),
            }
            std::thread::sleep(POLL);
        }
    }

    fn find(&self, Which { job }: Which) -> Result<(String, Progress)> {
        let name = match job {
            Some(name) => name,
            None => self.store.names()?.into_iter().next().context("there is no job yet; is --temporal as it was?")?,
        };
        self.progress(&name).map(|progress| (name, progress))
    }

    /// The job under way, if any. A server may hold other people's, so there is no guessing between several.
    fn only_open(&self) -> Result<Option<String>> {
        let mut open = Vec::new();
        for name in self.store.names()? {
            open.extend(self.store.progress(&name)?.is_some_and(|it| it.state.is_open()).then_some(name));
        }
        ensure!(open.len() < 2, "several jobs are under way; name one of {}", open.join(", "));
        Ok(open.pop())
    }

    fn progress(&self, name: &str) -> Result<Progress> {
        let fix = format!("`{} fleet list` shows those that there are", self.product.info.name);
        self.store.progress(name)?.with_context(|| format!("there is no job {name}; {fix}"))
    }

    fn exact(&self, name: &str, progress: Progress) -> Result<Progress> {
        if !matches!(progress.state, State::Cancelled | State::Interrupted) {
            return Ok(progress);
        }
        let tally = self.store.record(name)?.tally();
        Ok(Progress { tally, state: if tally.pending() == 0 { State::Finished } else { progress.state } })
    }
}

fn line(name: &str, progress: &Progress) -> String {
    format!("{name}  {}\n", describe(progress))
}

fn exit_status(progress: &Progress) -> u8 {
    match progress.state {
        State::Finished if progress.tally.failed == 0 => 0,
        State::Capped => 3,
        _ => 1,
    }
}
