//! Jobs that run on this machine. Each has a folder, with a log of results that only grows.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::job::{Job, Row};
use crate::outcome::{Outcome, Verdict};
use crate::program::Product;
use crate::progress::Bar;
use crate::round::{Limits, Round};
use crate::runner::{Machine, Runner};
use crate::signals;
use crate::store::{Progress, Record, State, Store};

const JOB: &str = "job.json";
const NOTE: &str = "progress.json";
const RESULTS: &str = "results.jsonl";
/// Held by the process that runs the job.
const LOCK: &str = "lock";
/// Its presence asks that process to stop.
const CANCEL: &str = "cancel";
const TICK: Duration = Duration::from_millis(200);

pub struct Local {
    product: Product,
    /// The exit status of the signal that has stopped the run.
    pub signal: Arc<OnceLock<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Note {
    limits: Limits,
    progress: Progress,
}

impl Local {
    pub fn new(product: &Product) -> Self {
        Self { product: product.clone(), signal: Arc::default() }
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.product.info.data_dir.join("jobs").join(name)
    }

    /// Runs rows until none is left or it is stopped, and notes the state that this leaves.
    fn work(&self, folder: &Path, runner: &Runner, rows: &[Row], mut round: Round, bar: &Bar) -> Result<()> {
        let mut log = File::options().append(true).create(true).open(folder.join(RESULTS))?;
        log.set_len(scan(&folder.join(RESULTS))?.1)?;
        let (stop, (sender, ended)) = (&AtomicBool::new(false), mpsc::channel());
        let note = |round: &Round, state| {
            write(&folder.join(NOTE), &Note { limits: round.limits, progress: Progress { state, tally: round.tally } })
        };
        note(&round, State::Running)?;
        std::thread::scope(|scope| {
            let (mut running, mut cut_short) = (0, None);
            let mut work = || loop {
                let cancelled = folder.join(CANCEL).exists().then_some(State::Cancelled);
                cut_short = cut_short.or(cancelled).or(self.signal.get().map(|_| State::Interrupted));
                stop.store(cut_short.is_some(), Ordering::Relaxed);
                while let Some(turn) = cut_short.is_none().then(|| round.take(running)).flatten() {
                    let sender = sender.clone();
                    scope.spawn(move || sender.send((turn.row, runner.run(&rows[turn.row], turn, stop))).is_ok());
                    running += 1;
                }
                bar.show(&Progress { state: State::Running, tally: round.tally });
                if running == 0 {
                    return note(&round, cut_short.unwrap_or(State::after(&round.tally)));
                }
                let Ok((row, outcome)) = ended.recv_timeout(TICK) else { continue };
                running -= 1;
                if let Some(outcome) = outcome {
                    let verdict = outcome.verdict(row);
                    log.write_all((serde_json::to_string(&(verdict, outcome))? + "\n").as_bytes())?;
                    log.sync_data()?;
                    round.record(&verdict);
                    note(&round, State::Running)?;
                }
            };
            work().inspect_err(|_| stop.store(true, Ordering::Relaxed))
        })
    }
}

impl Store for Local {
    type Place = (Arc<Path>, u64);
    const JOBS: u32 = 4;

    fn names(&self) -> Result<Vec<String>> {
        let job = |entry: fs::DirEntry| {
            let started = entry.path().join(LOCK).metadata().ok()?.modified().ok()?;
            entry.path().join(NOTE).exists().then_some((started, entry.file_name().into_string().ok()?))
        };
        let mut jobs: Vec<_> = fs::read_dir(self.folder("")).into_iter().flatten().flatten().filter_map(job).collect();
        jobs.sort();
        Ok(jobs.into_iter().rev().map(|(_, name)| name).collect())
    }

    fn progress(&self, name: &str) -> Result<Option<Progress>> {
        let folder = self.folder(name);
        if !folder.join(NOTE).exists() {
            return Ok(None);
        }
        // If the lock is free it is held while the note is read, so that no run starts or ends between the two.
        let lock = File::open(folder.join(LOCK))?;
        let is_running = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        let Progress { state, tally } = read::<Note>(&folder.join(NOTE))?.progress;
        let state = match state {
            _ if is_running => State::Running,
            State::Running => State::Interrupted,
            state => state,
        };
        Ok(Some(Progress { state, tally }))
    }

    fn record(&self, name: &str) -> Result<Record<Self::Place>> {
        let folder = self.folder(name);
        let ((job, rows), log) = (read(&folder.join(JOB))?, Arc::<Path>::from(folder.join(RESULTS)));
        let results = scan(&log)?.0.into_iter().map(|(verdict, at)| (verdict, (log.clone(), at))).collect();
        Ok(Record { job, rows, limits: read::<Note>(&folder.join(NOTE))?.limits, results })
    }

    fn outcome(&self, (log, at): &Self::Place) -> Result<Outcome> {
        let (mut file, mut line) = (BufReader::new(File::open(log)?), String::new());
        file.seek(SeekFrom::Start(*at))?;
        file.read_line(&mut line)?;
        Ok(serde_json::from_str::<(IgnoredAny, Outcome)>(&line)?.1)
    }

    fn start(&self, name: &str, job: &Job, rows: &[Row], round: Round, bar: &Bar) -> Result<()> {
        let (folder, runner) = (self.folder(name), Runner::new(Machine::new(&self.product, None)?, job.clone()));
        runner.check_plugins()?;
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).with_context(|| folder.display().to_string())?;
        let lock = File::create(folder.join(LOCK))?;
        // `status` holds it for a moment.
        let is_ours = (0..5).any(|_| lock.try_lock().inspect_err(|_| std::thread::sleep(TICK)).is_ok());
        ensure!(is_ours, "another process is running the job {name}");
        let _ = fs::remove_file(folder.join(CANCEL));
        write(&folder.join(JOB), &(job, rows))?;
        let signal = self.signal.clone();
        signals::listen(move |status| _ = signal.set(status))?;
        self.work(&folder, &runner, rows, round, bar).with_context(|| folder.display().to_string())
    }

    fn cancel(&self, name: &str) -> Result<()> {
        fs::write(self.folder(name).join(CANCEL), "")?;
        Ok(File::open(self.folder(name).join(LOCK))?.lock_shared()?)
    }
}

/// Each result with its offset, and where the last whole line ends. A kill may have left half of another.
fn scan(log: &Path) -> Result<(Vec<(Verdict, u64)>, u64)> {
    let mut file = BufReader::new(File::open(log).with_context(|| log.display().to_string())?);
    let (mut results, mut end, mut line) = (Vec::new(), 0, Vec::new());
    while file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        let Ok((verdict, IgnoredAny)) = serde_json::from_slice(&line) else {
            bail!(
                "{}:{}: this line is damaged; remove it, and its row will run again",
                log.display(),
                results.len() + 1
            )
        };
        results.push((verdict, end));
        end += line.len() as u64;
        line.clear();
    }
    Ok((results, end))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).with_context(|| path.display().to_string())
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(brant_save::write_atomic(path, serde_json::to_vec(value)?)?)
}
