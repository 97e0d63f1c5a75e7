//! Seeded mutation fuzzing of the parsers, with no feedback from coverage. `CONTRIBUTING.md` says how to run it long.
//!
//! Each test starts itself again in a scratch home under a memory cap, so that an overflow of the stack, a flood of
//! allocations and an endless loop are findings like a panic.

#[cfg(target_os = "linux")]
pub mod frames;
mod mutate;
mod shell;
mod streams;
mod texts;

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use self::mutate::Mutator;
use crate::support::{Home, assert_contains, number_in};

/// Set in the second process: the file that holds the input being tried.
const INPUT: &str = "FUZZ_INPUT";
/// This only keeps an endless loop from hanging the tests.
const PATIENCE: Duration = Duration::from_secs(120);

struct Fuzzer {
    mutator: Mutator,
    rounds: u64,
    input: File,
    slowest: (Duration, Vec<u8>),
    heartbeat: mpsc::Sender<()>,
}

impl Fuzzer {
    fn attempt<T>(&mut self, input: &[u8], parse: impl FnOnce() -> T) -> T {
        let mut file = &self.input;
        file.rewind().and_then(|()| file.write_all(input)).and_then(|()| file.set_len(input.len() as u64)).unwrap();
        self.heartbeat.send(()).unwrap();
        let start = Instant::now();
        let parsed = parse();
        if start.elapsed() > self.slowest.0 {
            self.slowest = (start.elapsed(), input.into());
        }
        parsed
    }

    /// Gives `parse` a mutant of one of the samples in each round. `words` are what its grammar reacts to.
    fn texts(&mut self, samples: &[&str], words: &[&str], mut parse: impl FnMut(&str)) {
        for _ in 0..self.rounds {
            let text = self.mutator.text(samples, words);
            self.attempt(text.as_bytes(), || parse(&text));
        }
    }
}

/// `test` is the caller's name within this module.
fn fuzz(test: &str, usual_rounds: u64, target: impl FnOnce(&mut Fuzzer)) {
    let (rounds, seed) = (number_in("FUZZ_ROUNDS").unwrap_or(usual_rounds), number_in("FUZZ_SEED").unwrap_or(1));
    let Some(input) = std::env::var_os(INPUT).map(PathBuf::from) else { return start_again(test, rounds, seed) };
    let (heartbeat, beats) = mpsc::channel();
    std::thread::spawn(move || {
        if std::iter::repeat_with(|| beats.recv_timeout(PATIENCE)).find_map(Result::err)
            == Some(RecvTimeoutError::Timeout)
        {
            eprintln!("one input took over {PATIENCE:?}");
            std::process::abort();
        }
    });
    let (mutator, slowest) = (Mutator::new(seed), Default::default());
    let mut fuzzer = Fuzzer { mutator, rounds, input: File::create(&input).unwrap(), slowest, heartbeat };
    target(&mut fuzzer);
    fs::write(&input, &fuzzer.slowest.1).unwrap();
    eprintln!("{test}: {rounds} rounds; the slowest input took {:.0?}: {}", fuzzer.slowest.0, input.display());
}

fn start_again(test: &str, rounds: u64, seed: u64) {
    let input = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{}", test.replace("::", "-")));
    // A long run may take hours, and its heartbeat finds an input that never ends.
    let mut home = Home::new().capped_at(512, None);
    home.program = std::env::current_exe().unwrap();
    let mut run = home.brant(&["--exact", &format!("fuzz::{test}"), "--nocapture"]).env(INPUT, &input);
    run.command.envs(std::env::var_os("CARGO_BUILD_TARGET").map(|target| ("CARGO_BUILD_TARGET", target)));
    let output = run.env("FUZZ_ROUNDS", rounds.to_string()).env("FUZZ_SEED", seed.to_string()).output();
    assert_eq!(output.status, Some(0), "seed {seed} fails on {}:\n{:.4000}", input.display(), output.stderr);
    assert_contains(&output.stdout, " 1 passed");
    eprint!("{}", output.stderr);
}
