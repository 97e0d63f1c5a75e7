//! `permissions`: the rules in force, what they make of a call, and changing them.

use std::sync::Arc;

use brant_automation::FEATURES;
use brant_base::Cancel;
use brant_config::settings::{Mode, Settings};
use brant_context::App;
use brant_gate::{Part, Ruling, Standing, StoredRule};
use brant_sdk::guard::Verdict;
use brant_sdk::path::RealPath;
use brant_sdk::{Error, Result};
use serde_json::json;

use super::config;
use super::mcp::Warnings;
use crate::{Status, out, signals};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Judge as in this mode: auto, approve, smart_approve, accept_edits, plan or chat [default: the configured one]
    #[arg(long, global = true)]
    mode: Option<String>,
    /// How to print the answer
    #[arg(short, long, global = true, default_value = "text")]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the rules in force, each with its file
    List,
    /// Say whether a call would run, and why. Nothing is run, and no model or guard is asked
    Explain {
        /// The tool's name, such as shell or write
        tool: String,
        /// Its command or path, or all its arguments as a JSON object
        #[arg(default_value = "", hide_default_value = true)]
        input: String,
    },
    /// Add a rule. It holds from the next call on, in open sessions too
    Add(RuleArgs),
    /// Remove one of your rules
    Remove(RuleArgs),
}

#[derive(clap::Args)]
struct RuleArgs {
    /// The list that it is in
    #[arg(value_parser = ["always_allow", "ask_before", "never_allow"])]
    list: String,
    /// The rule, such as 'shell(git push*)'
    rule: String,
    /// For the project of this folder alone; only with always_allow
    #[arg(long)]
    project: bool,
}

impl RuleArgs {
    fn stored(&self, app: &App) -> Result<StoredRule> {
        let folder = std::env::current_dir()?.real_path()?;
        StoredRule::new(app, &self.list, &self.rule, self.project.then_some(&folder))
    }

    fn add(&self, app: &Arc<App>, settings: Settings) -> Result<Status> {
        let rule = self.stored(app)?;
        let scope = FEATURES.scope(app, settings, std::env::current_dir()?, Arc::new(Warnings))?;
        match signals::interruptible(|cancel| brant_agent::new_rule::add(&scope, &rule, cancel)) {
            (_, Some(signal)) => return Ok(signal.status()),
            (added, None) => added?,
        }
        out::note(out::inert(&format!("Added `{}` to {}.", rule.text, self.list)));
        Ok(Status::DONE)
    }

    fn remove(&self, app: &App) -> Result<Status> {
        let Self { list, rule, .. } = self;
        if !self.stored(app)?.remove(app)? {
            let command = &app.brand.name;
            return Err(Error::not_found(format_args!(
                "your {list} has no rule `{rule}`; `{command} permissions list` shows each rule's file"
            )));
        }
        out::note(out::inert(&format!("Removed `{rule}` from {list}.")));
        Ok(Status::DONE)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Args {
    pub fn run(self, app: &Arc<App>) -> Result<Status> {
        let mut settings = config::settings(app)?;
        if let Some(mode) = &self.mode {
            settings.set_flag("MODE", mode.as_str())?;
        }
        let report = match &self.command {
            None | Some(Command::List) => self.list(app, &settings)?,
            Some(Command::Add(rule)) => return rule.add(app, settings),
            Some(Command::Remove(rule)) => return rule.remove(app),
            Some(Command::Explain { tool, input }) => {
                match signals::interruptible(|cancel| self.explain(app, settings, tool, input, cancel)) {
                    (_, Some(signal)) => return Ok(signal.status()),
                    (report, None) => report?,
                }
            }
        };
        out::write(out::inert(&report).as_bytes()).map(|()| Status::DONE)
    }

    fn list(&self, app: &App, settings: &Settings) -> Result<String> {
        let mode = settings.mode()?;
        let rules = brant_gate::listed(app, &std::env::current_dir()?)?;
        if self.format == Format::Json {
            return Ok(format!(
                "{:#}\n",
                json!({"mode": mode, "rules": serde_json::to_value(rules)?, "built_in": brant_gate::built_in_rules(app)})
            ));
        }
        let mut report = format!("Mode: {mode}\n");
        for rules in rules.chunk_by(|a, b| a.file == b.file) {
            let rows = rules.iter().map(|it| vec![it.list.into(), it.rule.clone()]);
            report += &format!("\n{}\n{}", rules[0].file.display(), out::columns("  ", rows));
        }
        if rules.is_empty() {
            report += &format!(
                "\nYou have no rules. They go in {}\n",
                app.paths.own.config.join(brant_config::settings::RULES_FILE).display()
            );
        }
        report += "\nBuilt in: these ask in every mode, unless `always_allow` has the rule or a narrower one\n";
        report +=
            "  any destruction outside the project and temp that no checkpoint could undo; `write(PATH)` allows it\n";
        report += &out::columns("  ", brant_gate::built_in_rules(app).into_iter().map(|rule| vec![rule]));
        Ok(report)
    }

    fn explain(&self, app: &Arc<App>, settings: Settings, tool: &str, input: &str, cancel: &Cancel) -> Result<String> {
        let scope = FEATURES.scope(app, settings, std::env::current_dir()?, Arc::new(Warnings))?;
        let ruling = brant_agent::explain(&scope, tool, input, cancel);
        scope.close();
        let ruling = ruling?;
        let mode = scope.mode();
        if self.format == Format::Json {
            let parts: Vec<_> =
                ruling.parts.iter().map(|it| json!({"what": it.what, "standing": standing(it)})).collect();
            let answer = json!({
                "verdict": ruling.verdict(), "mode": mode, "by": ruling.by().as_str(), "reason": ruling.ground(),
                "asks_model": ruling.is_for_model, "parts": parts, "allow_with": ruling.missing,
            });
            return Ok(format!("{answer:#}\n"));
        }
        let parts = out::columns("  ", ruling.parts.iter().map(|part| vec![part.what.clone(), standing(part)]));
        let fix = match &ruling.missing[..] {
            [] => String::new(),
            rules => format!(
                "To allow it, add `{}` to `user.always_allow` in {}\n",
                rules.join("`, `"),
                brant_config::settings::RULES_FILE
            ),
        };
        Ok(format!("{}, in {mode} mode: {}\n{parts}{fix}", verdict(&ruling, mode), reason(&ruling)))
    }
}

fn verdict(ruling: &Ruling, mode: Mode) -> &'static str {
    match ruling.verdict() {
        Verdict::Allow => "Allowed",
        Verdict::Ask if ruling.is_for_model && mode == Mode::Plan => "Denied unless the model finds that it only reads",
        Verdict::Ask if ruling.is_for_model => "Needs approval unless the model finds that it only reads",
        Verdict::Ask => "Needs approval",
        Verdict::Deny => "Denied",
    }
}

fn reason(ruling: &Ruling) -> &str {
    match ruling.ground() {
        "" => "no rule allows all of it",
        "auto" => "no rule forbids it",
        ground => ground,
    }
}

fn standing(part: &Part) -> String {
    match &part.standing {
        Standing::Allowed(rule) => format!("allowed by {rule}"),
        Standing::ReadOnly => "only reads".into(),
        Standing::ProjectFile => "a file of the project".into(),
        Standing::Open { .. } => "no rule".into(),
    }
}
