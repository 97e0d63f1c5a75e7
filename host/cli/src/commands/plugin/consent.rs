//! Whether the user agrees to a plan of installs.

use std::io::{IsTerminal, stderr, stdin};

use brant_loader::{Change, Plan, Step};
use brant_sdk::{Error, Result};

use super::templates::word;

#[derive(Default, clap::Args)]
pub struct Consent {
    /// Grant what a new plugin asks for without a question. It covers nothing that --accept does
    #[arg(short, long)]
    pub yes: bool,
    /// Agree without a question to these changes from the version in use
    #[arg(long, value_enum, value_delimiter = ',', value_name = "CHANGE,...")]
    accept: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum Kind {
    Signer,
    Needs,
    Downgrade,
}

impl Consent {
    /// Fails unless the flags, a lock or the user's answer cover the whole plan, which has been shown.
    pub fn obtain(&self, plan: &Plan) -> Result<()> {
        let mut open = Vec::new();
        for step in &plan.steps {
            open.extend(step.changes.iter().filter(|change| !self.covers(step, change)).map(|change| (step, change)));
        }
        if !(stdin().is_terminal() && stderr().is_terminal()) {
            return if open.is_empty() { Ok(()) } else { Err(refusal(&open)) };
        }
        let question = if !open.is_empty() {
            "Accept these changes and install?"
        } else if self.yes || plan.steps.iter().all(Self::is_settled) {
            return Ok(());
        } else {
            "Grant this and install?"
        };
        if cliclack::confirm(question).interact()? { Ok(()) } else { Err(Error::denied("nothing was installed")) }
    }

    /// A script has `--yes` for every run, and so for changes that its author never saw. It must name those.
    fn covers(&self, step: &Step, change: &Change) -> bool {
        let is_implied = match change {
            Change::Takeover { .. } => self.yes || step.request.trust,
            Change::Needs(_) => step.request.trust,
            Change::Signer { .. } | Change::Downgrade { .. } => false,
        };
        is_implied || step.request.locked.is_some() || self.accept.contains(&kind(change))
    }

    /// Whether a step with no open change needs no question. A lock may be a stranger's, so its changes get one.
    fn is_settled(step: &Step) -> bool {
        if step.changes.is_empty() { step.is_trusted() } else { step.request.locked.is_none() }
    }
}

fn kind(change: &Change) -> Kind {
    match change {
        Change::Takeover { .. } | Change::Signer { .. } => Kind::Signer,
        Change::Needs(_) => Kind::Needs,
        Change::Downgrade { .. } => Kind::Downgrade,
    }
}

fn refusal(open: &[(&Step, &Change)]) -> Error {
    let causes: Vec<_> = open.iter().map(|(step, change)| format!("{}: {change}", step.manifest().name)).collect();
    let flag = if open.iter().all(|(_, change)| matches!(change, Change::Takeover { .. })) {
        "--yes".into()
    } else {
        let kinds: std::collections::BTreeSet<_> = open.iter().map(|(_, change)| kind(change)).collect();
        format!("--accept {}", Vec::from_iter(kinds.into_iter().map(word)).join(","))
    };
    // A manifest's text must not add a line.
    let causes = Vec::from_iter(causes.join("; ").split_whitespace().map(String::from)).join(" ");
    Error::denied(format_args!("nothing was installed. {causes}. To agree, use a terminal or add {flag}"))
}
