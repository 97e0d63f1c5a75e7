//! `plugin check`: runs the conformance kit, each check in a child process that may crash or hang.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use brant_base::artifact;
use brant_dist::conformance::{self, CHECKS, Recording};
use brant_loader::manifest;
use brant_sdk::manifest::Manifest;
use brant_sdk::{Context, Error, Result};
use console::style;
use serde::{Deserialize, Serialize};

use crate::{Status, out};

/// In seconds.
const USUAL_TIMEOUT: u64 = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's library
    file: PathBuf,
    /// Also play a provider's recording to it: whole, a byte at a time, and cut at every event
    #[arg(long, value_name = "RECORDING")]
    replay: Vec<PathBuf>,
    /// A value for a setting or secret; required ones get a placeholder otherwise
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// How long one check may take before the plugin is taken to hang
    #[arg(long, value_name = "SECONDS", default_value_t = USUAL_TIMEOUT, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Let it use files and the network as you can, instead of confining it to a scratch folder
    #[arg(long)]
    trust: bool,
    /// Runs this check alone, in this process, and prints `Report`s
    #[arg(long, hide = true)]
    child: Option<usize>,
}

/// A line from the child.
#[derive(Serialize, Deserialize)]
enum Report {
    Starting(String),
    Done(Result<()>),
}

pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("give NAME=VALUE")
}

/// Checks a library that has been read already.
pub fn library(bytes: &[u8], set: &[(String, String)], trust: bool) -> Result<()> {
    let copy = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    fs::write(&copy, bytes).context(copy.path().display())?;
    let file = copy.path().into();
    Args { file, replay: Vec::new(), set: set.into(), timeout: USUAL_TIMEOUT, trust, child: None }.run().map(drop)
}

impl Args {
    pub fn run(mut self) -> Result<Status> {
        let bytes = artifact::read_file(&self.file).context(self.file.display())?;
        let manifest = manifest::read(&*bytes).context(self.file.display())?;
        let recordings = self.recordings(&manifest)?;
        if let Some(check) = self.child.and_then(|index| CHECKS.get(index)) {
            if !self.trust {
                conformance::confine(self.file.parent().unwrap_or(&self.file), &out::descriptors())?;
            }
            let send = |report: Report| out::line(serde_json::to_string(&report)?);
            let starting = |offer: &str| drop(send(Report::Starting(offer.into())));
            let outcome = check.run(&self.file, &manifest, &self.set.into_iter().collect(), &recordings, starting);
            return send(Report::Done(outcome)).map(|()| Status::DONE);
        }

        out::line(format_args!("{} {}", manifest.name, manifest.version))?;
        let faults = conformance::faults(&manifest);
        let sound = if faults.is_empty() { Ok(()) } else { Err(Error::invalid(faults.join("\n"))) };
        let mut failures = usize::from(!show("the manifest is sound", &sound)?);
        for field in conformance::unknown_fields(&bytes, &manifest)? {
            out::line(format_args!("        note: `{}` is no field that this host knows", out::inert(&field)))?;
        }

        if let (false, Err(reason)) = (self.trust, brant_os::confine::available()) {
            out::note(format_args!("warning: the plugin runs unconfined: {reason}"));
            self.trust = true;
        }

        // A private copy, since a build that overwrote the file would crash the child.
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let copy = scratch.path().join(format!("plugin{}", std::env::consts::DLL_SUFFIX));
        fs::write(&copy, &bytes).context(copy.display())?;
        // The same for the recordings, one of which may be a pipe.
        for (index, (path, recording)) in self.replay.iter_mut().zip(&recordings).enumerate() {
            *path = scratch.path().join(format!("recording-{index}.json"));
            fs::write(&path, serde_json::to_vec(recording)?).context(path.display())?;
        }
        for (index, check) in CHECKS.iter().enumerate() {
            if check.needs_a_recording() && recordings.is_empty() {
                continue;
            }
            let passed = show(check.name, &self.in_child(index, &copy, scratch.path()))?;
            failures += usize::from(!passed);
            if !passed && index == 0 {
                break;
            }
        }
        match failures {
            0 => Ok(Status::DONE),
            _ => Err(Error::invalid(format_args!("{} failed {failures} of the checks", manifest.name))),
        }
    }

    fn recordings(&self, manifest: &Manifest) -> Result<Vec<Recording>> {
        let mut recordings = Vec::new();
        for path in &self.replay {
            let recording = Recording::read(path)?;
            let is_offered = manifest.providers.iter().any(|provider| provider.id == recording.provider);
            let serves_its_file = !recording.config.is_null() && recording.plugin == manifest.name;
            if !is_offered && !serves_its_file {
                return Err(Error::invalid(format_args!(
                    "{}: it is of the provider `{}`, which {} does not offer; check the plugin {} with it",
                    path.display(),
                    recording.provider,
                    manifest.name,
                    recording.plugin
                )));
            }
            recordings.push(recording);
        }
        Ok(recordings)
    }

    fn in_child(&self, index: usize, library: &Path, scratch: &Path) -> Result<()> {
        let log = scratch.join("stderr");
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["plugin", "check", &format!("--child={index}")]).arg(library);
        command.args(self.trust.then_some("--trust"));
        for recording in self.replay.iter().filter(|_| CHECKS[index].needs_a_recording()) {
            command.arg("--replay").arg(recording);
        }
        // The user's keys are none of the plugin's business.
        if !self.trust {
            command.env_clear().env("HOME", scratch);
        }
        command.args(self.set.iter().map(|(name, value)| format!("--set={name}={value}")));
        command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, scratch)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&log)?);
        let mut child = command.spawn().context("cannot start a process")?;
        let outcome = self.watch(&mut child);
        let _ = child.kill();
        child.wait()?;
        outcome.unwrap_or_else(|death| Err(Error::other(format!("{death}\n{}", last_words(&log)).trim_end())))
    }

    /// The child's verdict, or how it came to give none.
    fn watch(&self, child: &mut Child) -> Result<Result<()>, String> {
        let (sender, reports) = mpsc::channel();
        let lines = child.stdout.take().into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n'));
        std::thread::spawn(move || {
            let reports = lines.map_while(io::Result::ok).filter_map(|line| serde_json::from_slice(&line).ok());
            reports.for_each(|report: Report| drop(sender.send(report)));
        });
        let mut place = String::from("while loading");
        loop {
            match reports.recv_timeout(Duration::from_secs(self.timeout)) {
                Ok(Report::Starting(offer)) => place = offer,
                Ok(Report::Done(outcome)) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) => return Err(format!("{place}: it hung for {} s", self.timeout)),
                Err(RecvTimeoutError::Disconnected) => {
                    // A process that has only closed its output would never be seen to end.
                    let _ = child.kill();
                    let status = child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
                    return Err(format!("{place}: it ended the process ({status})"));
                }
            }
        }
    }
}

/// The end of what the child wrote to standard error.
fn last_words(log: &Path) -> String {
    let mut tail = Vec::new();
    if let Ok(mut file) = File::open(log) {
        let _ = io::Seek::seek(&mut file, io::SeekFrom::End(-1000));
        let _ = io::Read::read_to_end(&mut file, &mut tail);
    }
    String::from_utf8_lossy(&tail).into()
}

/// Prints a check's line, and says whether it passed.
fn show(name: &str, outcome: &Result<()>) -> Result<bool> {
    let mark = if outcome.is_ok() { style("ok  ").green() } else { style("FAIL").red().bold() };
    out::line(format_args!("  {mark}  {name}"))?;
    for line in outcome.as_ref().err().into_iter().flat_map(|error| error.message.lines()) {
        out::line(format_args!("        {}", out::inert(line)))?;
    }
    Ok(outcome.is_ok())
}
