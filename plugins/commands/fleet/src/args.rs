//! The command line.

use std::path::PathBuf;

use clap::value_parser;

use crate::job::Requirement;
use crate::round::{Limits, MAX_JOBS};

/// Run one recipe over many rows or repositories, here or on Temporal
#[derive(clap::Parser)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub server: Server,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a recipe once for each row. The same command again goes on where it stopped
    Run {
        #[command(flatten)]
        order: Order,
        /// What to call the job [default: the recipe's name and a hash]
        #[arg(long, value_parser = name)]
        name: Option<String>,
        #[command(flatten)]
        pace: Pace,
    },
    /// Run each row again that has not succeeded
    RetryFailed {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        pace: Pace,
    },
    /// Say how far a job has come
    Status {
        #[command(flatten)]
        which: Which,
        /// Show a progress bar until it ends
        #[arg(long)]
        wait: bool,
        /// The form of the answer
        #[arg(long, default_value = "text", value_parser = ["text", "json"])]
        format: String,
    },
    /// Print each row's status, output, patch, tokens and cost
    Results {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        view: View,
    },
    /// Stop a job, and keep the results that it has
    Cancel(Which),
    /// List the jobs, newest first
    List,
    /// Run the rows that a Temporal server hands out
    Worker(Shift),
}

#[derive(clap::Args)]
pub struct Which {
    /// The job's name [default: the newest]
    #[arg(value_parser = name)]
    pub job: Option<String>,
}

#[derive(clap::Args)]
pub struct Order {
    /// A recipe: a name or a file
    #[arg(long)]
    pub recipe: String,
    /// A CSV or JSON lines file, whose columns are the recipe's parameters, `repository` and `revision`
    #[arg(long, value_name = "FILE")]
    pub each: PathBuf,
    /// A value for the rows that have none of their own
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub params: Vec<(String, String)>,
    /// One more file that travels with the recipe, such as a script
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub include: Vec<PathBuf>,
    /// A plugin that a worker must have, such as 'developer>=0.1'
    #[arg(long, value_name = "PLUGIN", value_parser = Requirement::parse)]
    pub require: Vec<Requirement>,
    /// Treat `repository` and `revision` as ordinary columns
    #[arg(long)]
    pub no_checkout: bool,
    /// The provider to use
    #[arg(long, value_name = "ID")]
    pub provider: Option<String>,
    /// The model to use
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
}

#[derive(clap::Args)]
pub struct Pace {
    /// How many rows may be under way at once [default: 4 here, 50 on Temporal]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_JOBS)))]
    jobs: Option<u32>,
    /// Start no more rows once all together have cost so many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// How long one row may take [default: 3600]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// Hand the job to Temporal, and do not wait
    #[arg(long)]
    pub detach: bool,
}

impl Pace {
    pub fn over(&self, earlier: Limits) -> Limits {
        Limits {
            jobs: self.jobs.unwrap_or(earlier.jobs),
            max_cost: self.max_cost.or(earlier.max_cost),
            timeout: self.timeout.unwrap_or(earlier.timeout),
        }
    }
}

#[derive(clap::Args)]
pub struct View {
    /// The form of the results
    #[arg(long, default_value = "jsonl")]
    pub format: Format,
    /// Only the rows that failed
    #[arg(long)]
    pub failed: bool,
    /// Print this row's patch alone, for `git apply`
    #[arg(long, value_name = "ROW", conflicts_with_all = ["format", "failed"])]
    pub patch: Option<usize>,
    /// Print this failed row's transcript alone
    #[arg(long, value_name = "ROW", conflicts_with_all = ["format", "failed", "patch"])]
    pub transcript: Option<usize>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Jsonl,
    Csv,
    Html,
}

#[derive(clap::Args)]
pub struct Shift {
    /// How many rows this worker runs at once
    #[arg(short, long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=256))]
    pub jobs: u16,
    /// How long its rows may go on once it is told to stop; then other workers start them anew
    #[arg(long, value_name = "SECONDS", default_value_t = 20)]
    pub grace: u32,
    /// What to start for each row in place of this program, such as a wrapper that limits memory
    #[arg(long, value_name = "PROGRAM")]
    pub runner: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Temporal")]
pub struct Server {
    /// The server, as HOST:PORT [setting: FLEET_TEMPORAL]. Its key is the secret TEMPORAL_API_KEY
    #[arg(long, global = true, value_name = "ADDRESS")]
    pub temporal: Option<String>,
    /// The namespace [setting: FLEET_NAMESPACE]
    #[arg(long, global = true, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Which workers share a job [default: fleet]
    #[arg(long, global = true, value_name = "NAME")]
    pub task_queue: Option<String>,
    /// Use TLS, as a key or any of the next flags also does
    #[arg(long, global = true)]
    pub tls: bool,
    /// The authority that signed the server's certificate, as PEM
    #[arg(long, global = true, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// A client certificate, as PEM
    #[arg(long, global = true, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, global = true, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// The name in the server's certificate, if it is not the address's
    #[arg(long, global = true, value_name = "NAME")]
    pub tls_server_name: Option<String>,
}

impl Server {
    pub fn wants_tls(&self) -> bool {
        self.tls || self.tls_ca.is_some() || self.tls_cert.is_some() || self.tls_server_name.is_some()
    }
}

pub fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.')
}

fn name(text: &str) -> Result<String, &'static str> {
    let fits = text.len() <= 100 && text.starts_with(char::is_alphanumeric) && text.chars().all(is_name_character);
    fits.then(|| text.into()).ok_or("use up to 100 letters, digits, `-`, `_` and `.`, with a letter or digit first")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|usd| *usd > 0.0 && *usd <= 1e9).ok_or("expected a number above 0, such as 25 or 0.5")
}
