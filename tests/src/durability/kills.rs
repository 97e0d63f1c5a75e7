//! Runs that share one home and are killed at seeded random moments. `CONTRIBUTING.md` names the variables.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::Value;

use super::SESSIONS;
use crate::support::model::{shell, text};
use crate::support::{Home, KILLED, Model, Output, Run, number_in, wait_until};

const FINISH: &str = "Finish now.";

/// The longest history that the model has been sent of each session, which its system prompt names.
type Histories = Mutex<HashMap<String, Vec<Value>>>;

struct Trial {
    home: Home,
    model: Model,
    histories: Arc<Histories>,
    /// How many runs were killed before they had sent anything.
    early: AtomicU64,
}

impl Trial {
    fn new() -> Self {
        let mut home = Home::new();
        home.program = std::env::var_os("KILL_PROGRAM").map_or(home.program.clone(), Into::into);
        let histories = Arc::<Histories>::default();
        let sent = histories.clone();
        let model = Model::new(move |turn, request| {
            let (system, messages) = (request.system(), request.messages());
            let is_finished = messages.last().unwrap().to_string().contains(FINISH);
            let mut sent = sent.lock().unwrap();
            let longest = sent.entry(system.split("@@").nth(1).unwrap().into()).or_default();
            // A killed run's last request may be read after its successor's.
            if is_finished || messages.len() > longest.len() {
                *longest = messages;
            }
            if is_finished { text("ok") } else { shell(&format!("echo step {turn}")) }
        });
        Self { home, model, histories, early: AtomicU64::new(0) }
    }

    fn history(&self, name: &str) -> Vec<Value> {
        self.histories.lock().unwrap().get(name).cloned().unwrap_or_default()
    }

    fn run(&self, name: &str, task: &str, resumes: bool) -> Run {
        let system = format!("@@{name}@@");
        let mut args = vec!["run", "-n", name, "-t", task, "--system", &system, "--output-format", "stream-json"];
        args.extend(resumes.then_some("--resume"));
        self.home.brant(&args).model(&self.model)
    }

    /// Kills a run and resumes its session. `span` is how long a whole run takes just now, and so is the result.
    fn kill_and_resume(&self, name: &str, random: &mut Rng, span: Duration) -> Duration {
        let start = self.history(name).len();
        let mut child = self.run(name, "Work.", start > 0).spawn();
        // Half the moments count from the launch, and half from a request.
        if random.bool() {
            std::thread::sleep(span.mul_f64(random.f64() * 1.5));
        } else {
            let target = start + random.usize(1..10);
            let mut is_due = || self.history(name).len() >= target || child.try_wait().unwrap().is_some();
            wait_until("the run is under way", &mut is_due);
            std::thread::sleep(Duration::from_micros(random.u64(..20_000)));
        }
        child.kill().unwrap();
        let (killed, sent) = (Output::of(child), self.history(name));
        assert_eq!(killed.status, KILLED, "{name} ended by itself: {}", killed.stderr);
        self.early.fetch_add(u64::from(sent.len() == start), SeqCst);

        let began = Instant::now();
        let mut resumed = self.run(name, FINISH, true).output();
        if sent.is_empty() && resumed.stderr.contains("no session is named") {
            resumed = self.run(name, FINISH, false).output();
        }
        resumed.expect(0);
        let (span, history) = (began.elapsed(), self.history(name));
        assert!(history.last().unwrap().to_string().contains(FINISH));
        assert!(history.starts_with(&sent), "{name} was sent\n{sent:#?}\nand resumed with\n{history:#?}");
        for line in killed.stdout.lines().flat_map(serde_json::from_str::<Value>) {
            let shown = &line["message"]["content"][0];
            let output = &shown["toolResult"]["value"]["content"][0]["text"];
            let is_kept = |message: &Value| message["tool_call_id"] == shown["id"] && message["content"] == *output;
            assert!(shown["type"] != "toolResponse" || history.iter().any(is_kept), "{name} lost {shown}");
        }
        span
    }

    /// Gives the name of the session of each run. A third of the runs go on with the session before.
    fn work(&self, worker: u64, runs: u64, seed: u64) -> Vec<String> {
        let (mut random, mut span) = (Rng::with_seed((seed << 32) + worker), Duration::from_millis(100));
        let mut names = Vec::<String>::new();
        for run in 0..runs {
            let name = names.last().cloned().filter(|_| random.u8(..3) == 0).unwrap_or(format!("s{worker}-{run}"));
            span = self.kill_and_resume(&name, &mut random, span);
            names.push(name);
        }
        names
    }
}

#[test]
fn killed_runs_in_one_home_lose_no_message_and_every_session_resumes() {
    let (runs, at_once) = (number_in("KILL_RUNS").unwrap_or(8), number_in("KILL_AT_ONCE").unwrap_or(2));
    let (trial, seed) = (&Trial::new(), number_in("KILL_SEED").unwrap_or(1));
    let names: Vec<_> = std::thread::scope(|scope| {
        let share = |worker| (runs + worker) / at_once;
        let workers: Vec<_> = (0..at_once).map(|it| scope.spawn(move || trial.work(it, share(it), seed))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert_eq!(names.len() as u64, runs);

    // No later kill has taken anything from a session that had ended.
    for lives in names.chunk_by(|a, b| a == b) {
        let export = trial.home.brant(&["session", "export", "-n", &lives[0], "--format", "json"]).ok().json();
        let blocks: Vec<_> = export["conversation"].as_array().unwrap().iter().map(|it| &it["content"][0]).collect();
        let results = trial.history(&lives[0]).iter().filter(|message| message["role"] == "tool").count();
        assert_eq!(blocks.iter().filter(|block| block["type"] == "toolResponse").count(), results);
        assert_eq!(blocks.iter().filter(|block| block["text"] == "ok").count(), lives.len());
    }
    let db = rusqlite::Connection::open(trial.home.path(SESSIONS)).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let entries: u32 = db.query_row("SELECT count(*) FROM entries", [], |row| row.get(0)).unwrap();
    eprintln!("{runs} runs, {at_once} at once; {:?} killed before their first request; {entries} entries", trial.early);
}
