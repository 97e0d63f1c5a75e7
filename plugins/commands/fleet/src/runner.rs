//! Running one row, as `run --recipe` in a child, so that this machine's policy, sandbox and secrets apply.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use brant_sdk::process::Spawn;
use serde_json::{Value, json};

use crate::checkout::Checkout;
use crate::job::{Job, REPOSITORY, REVISION, Row};
use crate::outcome::Outcome;
use crate::program::{Product, Watch, with_keys};
use crate::redactor::Redactor;
use crate::round::Turn;
use crate::scratch::Scratch;
use crate::text::tail;
use crate::transcript;

const MAX_ERROR: usize = 16 << 10;
/// Limit: the transcript of a fleet's failed row, in bytes. Past it: the end is kept.
const MAX_TRANSCRIPT: usize = 1 << 20;
/// A row that has used up its own time still gets this long for its patch.
pub const PATCH_TIME: Duration = Duration::from_secs(300);

/// What the rows of all jobs share in this process.
pub struct Machine {
    product: Product,
    program: PathBuf,
    scratch: Scratch,
    /// The machine's own bound on a run, which a job's flag would override.
    max_cost: Option<f64>,
}

impl Machine {
    pub fn new(product: &Product, program: Option<PathBuf>) -> Result<Arc<Self>> {
        let max_cost = product.host.setting("MAX_COST")?.map(|usd| usd.trim().parse()).transpose();
        Ok(Arc::new(Self {
            product: product.clone(),
            program: program.unwrap_or_else(|| product.info.executable.clone()),
            scratch: Scratch::new(&product.info.name).context("cannot make a folder for the rows; check TMPDIR")?,
            max_cost: max_cost.context("the setting max_cost")?,
        }))
    }
}

/// One job on this machine.
pub struct Runner {
    machine: Arc<Machine>,
    job: Job,
    has_plugins: AtomicBool,
    redactor: Mutex<Option<Redactor>>,
}

impl Runner {
    pub fn new(machine: Arc<Machine>, job: Job) -> Self {
        Self { machine, has_plugins: job.requires.is_empty().into(), job, redactor: Mutex::default() }
    }

    /// The row's outcome, free of secrets; none if `stop` cut it short.
    pub fn run(&self, row: &Row, turn: Turn, stop: &AtomicBool) -> Option<Outcome> {
        let (began, mut outcome, mut messages) = (Instant::now(), Outcome::default(), Value::Null);
        let watch = Watch { stop: Some(stop), deadline: Some(began + Duration::from_secs(turn.timeout.into())) };
        if let Err(error) = self.attempt(&row.over(&self.job.shared), turn, watch, &mut outcome, &mut messages) {
            outcome.error = Some(match watch.is_late() {
                true => format!("it did not end within {} s (--timeout)", turn.timeout),
                false => format!("{error:#}"),
            });
        }
        if outcome.error.is_some() && watch.is_stopped() {
            return None;
        }
        if let Err(error) = self.mask(&mut outcome, messages) {
            outcome = Outcome { error: Some(format!("{error:#}")), output: Value::Null, patch: None, ..outcome };
        }
        let seconds = began.elapsed().as_millis() as f64 / 1000.0;
        Some(Outcome { seconds, worker: Some(process_name()), ..outcome })
    }

    /// Fails unless this machine has the plugins that the job requires.
    pub fn check_plugins(&self) -> Result<()> {
        if self.has_plugins.load(Ordering::Relaxed) {
            return Ok(());
        }
        let spawn = with_keys(&self.machine.program).args(["plugin", "list", "--format", "json"]);
        let listed = self.machine.product.run(spawn, "", Watch::default())?.into_stdout()?;
        let plugins: Vec<Value> = serde_json::from_slice(&listed)?;
        for need in &self.job.requires {
            let found = plugins.iter().find(|it| it["name"] == *need.plugin).and_then(|it| it["version"].as_str());
            if !found.is_some_and(|version| need.accepts(version)) {
                let (plugin, versions, found) = (&need.plugin, &need.versions, found.unwrap_or("none"));
                bail!("the job requires the plugin {plugin} {versions}, and this machine has {found}");
            }
        }
        self.has_plugins.store(true, Ordering::Relaxed);
        Ok(())
    }

    fn attempt(&self, row: &Row, turn: Turn, watch: Watch<'_>, out: &mut Outcome, messages: &mut Value) -> Result<()> {
        self.check_plugins()?;
        let Machine { product, scratch, .. } = &*self.machine;
        let folder = scratch.fresh()?;
        let value = |column| row.values.get(column).filter(|_| self.job.checks_out);
        let checkout = Checkout::make(product, folder.path(), (value(REPOSITORY), value(REVISION)), watch)?;
        out.commit.clone_from(&checkout.commit);

        let ended = product.run(self.command(folder.path(), row, turn)?.dir(checkout.work()), "", watch)?;
        let mut said: Value = serde_json::from_slice(&ended.stdout).unwrap_or_default();
        *messages = said.get_mut("messages").map(Value::take).unwrap_or_default();
        let totals = &said["metadata"];
        out.input_tokens = totals["input_tokens"].as_u64().unwrap_or_default();
        out.output_tokens = totals["output_tokens"].as_u64().unwrap_or_default();
        out.cost_usd = totals["cost_usd"].as_f64();

        let watch = Watch { deadline: Some(Instant::now() + PATCH_TIME), ..watch };
        let patch = checkout.patch(watch, |text| Ok(self.clean(&text.into())? != text)).map(|it| out.patch = it);
        if !ended.exit.success() || totals["status"] != "completed" {
            bail!("{}", totals["error"].as_str().map_or_else(|| ended.complaint(), String::from));
        }
        let answer = transcript::last_answer(messages);
        let structured = answer.as_ref().filter(|_| self.job.has_response).and_then(|it| serde_json::from_str(it).ok());
        out.output = structured.unwrap_or_else(|| answer.into());
        patch.context("cannot make the patch")
    }

    /// Writes the recipe and the row's files into `folder`. Each value is joined to its flag, so none is taken for one.
    fn command(&self, folder: &Path, row: &Row, turn: Turn) -> Result<Spawn> {
        let (job, recipes, temp) = (&self.job, folder.join("recipe"), folder.join("tmp"));
        job.unpack(&recipes)?;
        fs::create_dir(&temp)?;
        let mut args = vec![format!("--recipe={}", recipes.join(&job.recipe).display())];
        for (index, (key, value)) in row.values.iter().filter(|(key, _)| job.parameters.contains(*key)).enumerate() {
            let file = folder.join(format!("file-{index}"));
            args.push(match row.files.get(key) {
                Some(text) => fs::write(&file, text).map(|()| format!("--params={key}={}", file.display()))?,
                None => format!("--params={key}={value}"),
            });
        }
        args.extend(job.provider.iter().map(|provider| format!("--provider={provider}")));
        args.extend(job.model.iter().map(|model| format!("--model={model}")));
        let max_cost = turn.max_cost.filter(|left| self.machine.max_cost.is_none_or(|own| *left < own));
        args.extend(max_cost.map(|usd| format!("--max-cost={usd}")));
        let spawn = with_keys(&self.machine.program).args(["run", "--quiet", "--no-session", "--output-format=json"]);
        // A sandbox lets tools write in temp, which must not be where the other rows and the base of the patch lie.
        Ok(spawn.args(args).env("TMPDIR", temp.to_string_lossy()))
    }

    /// Texts are cut only once they are masked, as half a secret would not be found. A patch never holds one.
    fn mask(&self, outcome: &mut Outcome, messages: Value) -> Result<()> {
        let messages = if outcome.error.is_some() { messages } else { Value::Null };
        let cleaned = self.clean(&json!([outcome.error, outcome.output, messages]))?;
        let (error, output, messages): (Option<String>, Value, Value) = serde_json::from_value(cleaned)?;
        outcome.error = error.map(|error| tail(&error, MAX_ERROR));
        outcome.output = output;
        outcome.transcript = Some(tail(&transcript::render(&messages), MAX_TRANSCRIPT)).filter(|it| !it.is_empty());
        Ok(())
    }

    fn clean(&self, value: &Value) -> Result<Value> {
        let mut kept = self.redactor.lock().unwrap_or_else(PoisonError::into_inner);
        let mut redactor = kept.take().map_or_else(|| Redactor::start(&self.machine.product, &self.job.secrets), Ok)?;
        let cleaned = redactor.clean(value)?;
        *kept = Some(redactor);
        Ok(cleaned)
    }
}

pub fn process_name() -> String {
    format!("{}@{}", std::process::id(), gethostname::gethostname().display())
}
