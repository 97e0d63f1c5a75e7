//! `run`: one task, with nobody watching.

mod input;
mod json;
mod quiet;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brant_agent::jobs::Ending;
use brant_agent::{Agent, Options};
use brant_automation::FEATURES;
use brant_automation::recipe::{Recipe, Response};
use brant_base::Cancel;
use brant_context::{App, Frontend, Stop};
use brant_sdk::chat::Role;
use brant_sdk::{Error, Result};
use brant_slash::{Effect, Place};

use self::input::Input;
use self::json::Json;
use self::quiet::Muted;
use super::agent_args::AgentArgs;
use super::login;
use super::recipe_args::RecipeArgs;
use crate::terminal::{self, Terminal};
use crate::{Status, out, signals};

#[derive(clap::Args)]
pub struct Args {
    /// The task. Whatever is piped in is added to it
    #[arg(short, long, allow_hyphen_values = true)]
    text: Option<String>,
    /// A file that holds the task; - for standard input
    #[arg(short, long, value_name = "FILE")]
    instructions: Option<PathBuf>,
    /// Go on in a conversation once the task is done
    #[arg(short = 's', long, conflicts_with_all = ["output_format", "stats"])]
    interactive: bool,
    /// Print the answer alone
    #[arg(short, long)]
    quiet: bool,
    /// Print time and tokens on standard error
    #[arg(long)]
    stats: bool,
    /// The form of the result
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output_format: Format,
    /// A file with a JSON Schema. The answer is then JSON that fits it
    #[arg(long, value_name = "FILE", conflicts_with = "interactive")]
    output_schema: Option<PathBuf>,
    #[command(flatten)]
    recipe: RecipeArgs,
    #[command(flatten)]
    agent: AgentArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    StreamJson,
}

/// What a run has made so far, which is reported however it ends.
#[derive(Default)]
struct Progress {
    agent: Option<Agent>,
    /// A slash command's answer, or a recipe's that has been kept back.
    said: Option<String>,
    /// The answer of a run that has finished: its data if a schema was given, and else its text.
    result: Option<serde_json::Value>,
}

/// What a run is to do.
struct Job {
    task: String,
    recipe: Option<Recipe>,
    response: Option<Response>,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let began = Instant::now();
        let mut progress = Progress::default();
        if self.recipe.show(app)? {
            return Ok(Status::DONE);
        }
        if self.output_format == Format::Text && self.agent.provider.is_none() {
            let status = login::on_first_run(app)?;
            if status != Status::DONE {
                return Ok(status);
            }
        }
        let mut input = Input::default();
        let task = self.task(app, &mut input);
        let display = terminal::Options { quiet: self.quiet };
        if self.interactive {
            let (task, recipe) = task?;
            let options = self.options(app, recipe.as_ref())?;
            let opening = terminal::Opening {
                task: Some(task).filter(|it| !it.is_empty()),
                typed: self.text,
                recipe,
                ..Default::default()
            };
            return terminal::converse(app, options, display, opening);
        }
        let mut work = |frontend| {
            signals::interruptible(|cancel| {
                let stop = self.work(app, task.clone()?, frontend, &mut progress, cancel)?;
                input.check_nothing_missed()?;
                Ok(stop)
            })
        };
        let (outcome, signal) = if self.output_format == Format::Text {
            let terminal = Arc::new(Terminal::new(app, display));
            let ended = work(terminal.clone() as Arc<dyn Frontend>);
            terminal.settle();
            if let Some(said) = &progress.said {
                out::line(out::inert(said))?;
            }
            ended
        } else {
            let json = Arc::new(Json { streams: self.output_format == Format::StreamJson });
            let ended = work(json.clone());
            json.finish(progress.agent.as_ref(), progress.said.as_deref(), progress.result.take(), &ended.0)?;
            ended
        };
        if let Some(agent) = progress.agent.as_ref()
            && self.stats
        {
            let usage = agent.scope().ledger.total();
            let seconds = began.elapsed().as_secs_f64();
            let input = usage.input_tokens;
            let cached = usage.cache_read_tokens;
            let output = usage.output_tokens;
            let cost = usage.cost_usd.map(|usd| format!(", an estimated ${usd:.4}")).unwrap_or_default();
            out::note(format_args!("{seconds:.1} s, {input} tokens in ({cached} cached), {output} out{cost}"));
        }
        match (outcome, signal) {
            (_, Some(signal)) => Ok(signal.status()),
            (Ok(Stop::Done), _) => Ok(Status::DONE),
            (Ok(stop), _) => {
                out::error(stop);
                Ok(Status::after(stop))
            }
            (Err(error), _) => Err(error),
        }
    }

    /// The first message, and the recipe if there is one. Text that is given beside a recipe follows its prompt.
    fn task(&self, app: &Arc<App>, input: &mut Input) -> Result<(String, Option<Recipe>)> {
        let recipe = self.recipe.load(app, self.quiet)?;
        let mut more = None;
        if recipe.is_none() || self.text.is_some() || self.instructions.is_some() {
            *input = Input::gather(self.text.as_deref(), self.instructions.as_deref())?;
            let task = std::mem::take(&mut input.task);
            if let Some(file) = &self.instructions {
                app.secrets.learn_from_file(file);
            }
            // A key that is typed is meant to be used. One in a diff or a log is there by accident.
            app.secrets.learn_from_output(task.strip_prefix(self.text.as_deref().unwrap_or_default()).unwrap_or(&task));
            more = Some(task);
        }
        let Some(recipe) = recipe else { return Ok((more.unwrap_or_default(), None)) };
        let task = Vec::from_iter(recipe.prompt.clone().into_iter().chain(more)).join("\n\n");
        if task.trim().is_empty() && !self.interactive {
            return Err(Error::invalid("the recipe has no `prompt`; add one, give it with -t, or converse with -s"));
        }
        Ok((task, Some(recipe)))
    }

    fn options(&self, app: &Arc<App>, recipe: Option<&Recipe>) -> Result<Options> {
        let mut options = Options { ends_with_turn: !self.interactive, ..self.agent.options()? };
        if let Some(recipe) = &recipe {
            recipe.configure(app, &mut options);
        }
        Ok(options)
    }

    fn work(
        &self,
        app: &Arc<App>,
        (task, mut recipe): (String, Option<Recipe>),
        frontend: Arc<dyn Frontend>,
        progress: &mut Progress,
        cancel: &Cancel,
    ) -> Result<Stop> {
        let response = self.output_schema.as_deref().map(Response::read).transpose()?;
        if let Some(recipe) = &mut recipe
            && response.is_some()
        {
            recipe.response.clone_from(&response);
        }
        let front = Arc::new(Muted::new(frontend));
        let options = self.options(app, recipe.as_ref())?;
        let mut agent = Agent::start(app, &FEATURES, options, front.clone(), cancel)?;
        let job = Job { task, recipe, response };
        let outcome = agent.with_notes(false, |agent| self.perform(agent, job, &front, progress, cancel));
        progress.agent = Some(agent);
        outcome
    }

    fn perform(
        &self,
        agent: &mut Agent,
        Job { task, recipe, response }: Job,
        front: &Muted,
        progress: &mut Progress,
        cancel: &Cancel,
    ) -> Result<Stop> {
        // Only what the user typed can be a command; piped text is data.
        let is_typed = recipe.is_none() && response.is_none() && self.text.as_ref() == Some(&task);
        let effect = if is_typed { brant_slash::run(agent, task.trim(), Place::Elsewhere, cancel)? } else { None };
        let has_schema = response.is_some() || recipe.as_ref().is_some_and(|recipe| recipe.response.is_some());
        // Data is for a program to read, so nothing else may stand beside it.
        let keeps_back = (self.quiet || has_schema) && self.output_format == Format::Text;
        let is_task = has_schema || recipe.is_some() || matches!(effect, Some(Effect::Recipe(..)));
        let is_muted = keeps_back && (is_task || !out::is_terminal());
        front.mute(is_muted);
        let typed = self.text.as_deref().filter(|_| effect.is_none() && recipe.is_none()).unwrap_or_default();
        let message = brant_slash::with_attachments(agent.scope(), &task, typed);
        let in_words = |stop| Ending { stop, output: None };
        let Ending { stop, output } = match (effect, recipe) {
            (Some(Effect::Say(text)), _) => {
                progress.said = Some(text);
                return Ok(Stop::Done);
            }
            (Some(Effect::Table(rows)), _) => {
                progress.said = Some(Effect::lines(&rows));
                return Ok(Stop::Done);
            }
            (Some(Effect::Send { notice, message }), _) => {
                if !notice.is_empty() && !self.quiet {
                    out::note(out::inert(&notice));
                }
                in_words(agent.prompt(message, cancel)?)
            }
            (Some(Effect::Recipe(recipe, task)), _) => recipe.perform_as_command(agent, &task, cancel)?,
            (Some(Effect::FrontEnd(..)) | None, Some(recipe)) => recipe.perform(agent, &message, cancel)?,
            (Some(Effect::FrontEnd(..)) | None, None) => match response {
                Some(response) => response.ask(agent, message, cancel)?,
                None => in_words(agent.prompt(message, cancel)?),
            },
        };
        let answer = last_answer(agent)?;
        progress.result = output.or_else(|| answer.clone().map(Into::into));
        // A task that has not finished has no result.
        if is_muted && (stop == Stop::Done || !is_task) {
            progress.said = answer;
        }
        Ok(stop)
    }
}

/// What the model has just said, if that is how the turn ended.
fn last_answer(agent: &Agent) -> Result<Option<String>> {
    let last = agent.log().last(|entry| entry.user_sees())?.map(|entry| entry.message);
    Ok(last.filter(|last| last.role == Role::Assistant).map(|last| last.text().trim_end_matches('\n').into()))
}
