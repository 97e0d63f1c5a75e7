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
            let uncovered = step.changes.iter().filter(|change| !self.covers(step, change));
            open.extend(uncovered.map(|change| (step.manifest().name.as_str(), change)));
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

    /// A script has `--yes` for every run, and so for changes that its author never saw. It must name those. A lock
    /// settles the version and the needs; but it may be a stranger's, so it gives away nothing of another signer's.
    fn covers(&self, step: &Step, change: &Change) -> bool {
        let is_locked = step.request.locked.is_some();
        let is_implied = match change {
            Change::Takeover { .. } => self.yes || step.request.trust,
            Change::Needs(_) => step.request.trust || is_locked,
            Change::AnothersGrants(_) => step.request.trust,
            Change::Downgrade { .. } => is_locked,
            Change::Signer { .. } => false,
        };
        is_implied || self.accept.contains(&kind(change))
    }

    /// Whether a step with no open change needs no question. A lock may be a stranger's, so its changes get one.
    fn is_settled(step: &Step) -> bool {
        if step.changes.is_empty() { step.is_trusted() } else { step.request.locked.is_none() }
    }

    /// As [`obtain`](Self::obtain), for a bundle of skills and hooks.
    pub fn obtain_for_bundle(&self, name: &str, changes: &[Change], is_locked: bool) -> Result<()> {
        let is_settled_by_lock = |change: &Change| is_locked && kind(change) != Kind::Signer;
        let is_open = |change: &&Change| !is_settled_by_lock(change) && !self.accept.contains(&kind(change));
        let open = Vec::from_iter(changes.iter().filter(is_open).map(|change| (name, change)));
        if !(stdin().is_terminal() && stderr().is_terminal()) {
            return if open.is_empty() { Ok(()) } else { Err(refusal(&open)) };
        }
        if (open.is_empty() && self.yes) || cliclack::confirm("Install this bundle?").interact()? {
            return Ok(());
        }
        Err(Error::denied("nothing was installed"))
    }
}

fn kind(change: &Change) -> Kind {
    match change {
        Change::Takeover { .. } | Change::Signer { .. } => Kind::Signer,
        Change::Needs(_) | Change::AnothersGrants(_) => Kind::Needs,
        Change::Downgrade { .. } => Kind::Downgrade,
    }
}

fn refusal(open: &[(&str, &Change)]) -> Error {
    let causes: Vec<_> = open.iter().map(|(name, change)| format!("{name}: {change}")).collect();
    let flag = if open.iter().all(|(_, change)| matches!(change, Change::Takeover { .. })) {
        "--yes".into()
    } else {
        let kinds: std::collections::BTreeSet<_> = open.iter().map(|(_, change)| kind(change)).collect();
        format!("--accept {}", Vec::from_iter(kinds.into_iter().map(word)).join(","))
    };
    // A manifest's text must not add a line.
    let causes = causes.join("; ").replace(char::is_whitespace, " ");
    Error::denied(format_args!("nothing was installed. {causes}. To agree, use a terminal or add {flag}"))
}
