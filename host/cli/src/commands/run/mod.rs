//! `run`: one task, with nobody watching.

mod input;
mod json;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use brant_core::agent::{Agent, Stop};
use brant_core::{App, Cancel, Frontend, Result};
use brant_sdk::chat::Message;

use self::json::Json;
use super::agent_args::AgentArgs;
use crate::slash::{self, Effect};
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
    /// A slash command's answer.
    said: Option<String>,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let began = Instant::now();
        let mut progress = Progress::default();
        let task = input::gather(self.text.as_deref(), self.instructions.as_deref());
        let display = terminal::Options { quiet: self.quiet };
        if self.interactive {
            let opening = terminal::Opening { task: Some(task?), ..Default::default() };
            return terminal::converse(app, self.agent.options()?, display, opening);
        }
        let mut work =
            |frontend| signals::interruptible(|cancel| self.work(app, task.clone()?, frontend, &mut progress, cancel));
        let (outcome, signal) = if self.output_format == Format::Text {
            let terminal = Arc::new(Terminal::new(app, display));
            let ended = work(terminal.clone() as Arc<dyn Frontend>);
            terminal.settle();
            progress.said.iter().try_for_each(|said| out::line(out::inert(said)))?;
            ended
        } else {
            let json = Arc::new(Json { streams: self.output_format == Format::StreamJson });
            let ended = work(json.clone());
            json.finish(progress.agent.as_ref(), progress.said.as_deref(), &ended.0)?;
            ended
        };
        if let Some(agent) = progress.agent.as_ref().filter(|_| self.stats) {
            let (usage, seconds) = (agent.scope().total_usage(), began.elapsed().as_secs_f64());
            let (input, cached, output) = (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens);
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

    fn work(
        &self,
        app: &Arc<App>,
        task: String,
        frontend: Arc<dyn Frontend>,
        progress: &mut Progress,
        cancel: &Cancel,
    ) -> Result<Stop> {
        let agent = progress.agent.insert(Agent::start(app, self.agent.options()?, frontend, cancel)?);
        // Only what the user typed can be a command; piped text is data.
        let effect = if self.text.as_ref() == Some(&task) { slash::run(agent, &task, cancel)? } else { None };
        match effect.unwrap_or(Effect::Prompt(task)) {
            Effect::Prompt(text) => agent.prompt(Message::user(text), cancel),
            Effect::Say(text) => {
                progress.said = Some(text);
                Ok(Stop::Done)
            }
        }
    }
}
