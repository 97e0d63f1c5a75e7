//! `review`: a model's findings on a git diff.

mod sarif;

use std::path::PathBuf;
use std::sync::Arc;

use brant_automation::review::{Check, Diff, Finding, Request, Severity, Unread};
use brant_base::files;
use brant_context::event::News;
use brant_context::{App, Event, Frontend};
use brant_sdk::{Error, Result};

use crate::{Status, out, signals};

#[derive(clap::Args)]
pub struct Args {
    /// Such as main...HEAD [default: all that is not committed]
    range: Option<String>,
    /// A file that says what the main pass looks for
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,
    /// More for every pass, such as what the change is meant to do
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    /// The provider to use
    #[arg(long, value_name = "ID")]
    provider: Option<String>,
    /// The model, unless a check names its own
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model of every check
    #[arg(long, value_name = "NAME")]
    override_model: Option<String>,
    /// Replies in one pass, unless a check says [default: 25]
    #[arg(long, value_name = "N")]
    turn_limit: Option<u64>,
    /// Only these files or folders
    #[arg(short, long, value_name = "FILE", num_args = 1..)]
    files: Vec<String>,
    /// Only the checks of these names
    #[arg(short, long, value_name = "NAME", num_args = 1..)]
    check_filter: Vec<String>,
    /// Take .agents/checks from this folder instead
    #[arg(short = 's', long, value_name = "DIR")]
    check_scope: Option<PathBuf>,
    /// Leave out the main pass
    #[arg(long)]
    checks_only: bool,
    /// Give the main pass all files together
    #[arg(long)]
    no_orchestrate: bool,
    /// Print the prompts, and ask no model
    #[arg(long)]
    dry_run: bool,
    /// Print what changed, and ask no model
    #[arg(long)]
    summary_only: bool,
    /// The least that is shown: low, medium, high or critical
    #[arg(long, value_name = "LEVEL", default_value = "medium")]
    severity: Severity,
    /// Fail if anything is at least so severe
    #[arg(long, value_name = "LEVEL")]
    fail_on: Option<Severity>,
    /// [default: text on a terminal, else jsonl]
    #[arg(long, alias = "output-format", ignore_case = true)]
    format: Option<Format>,
    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "json")]
    Jsonl,
    Sarif,
}

struct Progress {
    quiet: bool,
}

impl Frontend for Progress {
    fn event(&self, event: Event<'_>) {
        match event {
            Event::Warning(text) => out::warning(text),
            Event::Job { job, news: News::Started } if !self.quiet => {
                out::note(format_args!("Pass: {}", out::inert(&job.name)))
            }
            _ => {}
        }
    }
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let mut diff = Diff::of(&std::env::current_dir()?, self.range.as_deref(), &self.files)?;
        if self.summary_only {
            let rows =
                diff.files.iter().map(|it| vec![it.path.clone(), format!("+{}", it.added), format!("-{}", it.removed)]);
            return out::write(out::columns("", rows)).map(|()| Status::DONE);
        }
        let progress = Arc::new(Progress { quiet: self.quiet });
        diff.withhold_banned(app, progress.clone())?;
        let request = self.request(&diff)?;
        if self.dry_run {
            let passes = request.passes(app, &diff)?;
            for pass in &passes {
                out::line(out::inert(&format!("==== {}\n{}", pass.name, pass.prompt)))?;
            }
            return Ok(Status::DONE);
        }
        for file in diff.files.iter().filter(|file| !file.has_lines()) {
            match file.unread {
                Some(Unread::Binary) => out::note(format_args!("Binary, so not read: {}", out::inert(&file.path))),
                None if !self.quiet => out::note(format_args!("No lines to read: {}", out::inert(&file.path))),
                _ => {}
            }
        }
        let mut review = match signals::interruptible(|cancel| request.run(app, &diff, progress, cancel)) {
            (_, Some(signal)) => return Ok(signal.status()),
            (review, None) => review?,
        };
        let floor = self.fail_on.map_or(self.severity, |bar| bar.min(self.severity));
        review.findings.retain(|finding| finding.severity >= floor);
        match self.format.unwrap_or(if out::is_terminal() { Format::Text } else { Format::Jsonl }) {
            Format::Text => {
                for finding in &review.findings {
                    out::line(out::inert(&text(finding)))?;
                }
            }
            Format::Jsonl => {
                for finding in &review.findings {
                    out::line(serde_json::to_string(finding)?)?;
                }
            }
            Format::Sarif => out::line(format_args!("{:#}", sarif::log(&app.brand, &review)))?,
        }
        if !review.failures.is_empty() {
            return Err(Error::other(format_args!("the review is not complete:\n{}", review.failures.join("\n"))));
        }
        if !self.quiet {
            out::note(format_args!(
                "Files: {}. Findings from {floor} up: {}.",
                diff.files.len(),
                review.findings.len()
            ));
        }
        let fails = |finding: &Finding| self.fail_on.is_some_and(|bar| finding.severity >= bar);
        Ok(if review.findings.iter().any(fails) { Status::FAILED } else { Status::DONE })
    }

    fn request(&self, diff: &Diff) -> Result<Request> {
        let mut checks = Check::find(diff, self.check_scope.as_deref())?;
        for name in self.check_filter.iter().filter(|name| checks.iter().all(|check| check.name != **name)) {
            out::warning(format_args!("no check named `{name}` covers this diff"));
        }
        checks.retain(|check| self.check_filter.is_empty() || self.check_filter.contains(&check.name));
        if self.checks_only && checks.is_empty() && !diff.files.is_empty() {
            return Err(Error::not_found("no check covers this diff, so --checks-only would read nothing"));
        }
        for check in &mut checks {
            check.model = self.override_model.clone().or(check.model.take());
        }
        Ok(Request {
            task: self.prompt.as_deref().map(files::read_text).transpose()?,
            instructions: self.instructions.clone().unwrap_or_default(),
            checks,
            checks_only: self.checks_only,
            joins_files: self.no_orchestrate,
            provider: self.provider.clone(),
            model: self.model.clone(),
            turn_limit: self.turn_limit,
        })
    }
}

/// In a compiler's form, which editors and terminals make a link of.
fn text(Finding { path, line_start, severity, summary, check, .. }: &Finding) -> String {
    format!("{path}:{line_start}: {severity}: {} [{check}]", summary.replace('\n', "\n    "))
}
