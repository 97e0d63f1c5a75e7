//! Slash commands and status texts.

use std::sync::Arc;
use std::time::Duration;

use brant_base::Cancel;
use brant_sdk::manifest::SlashInfo;
use brant_sdk::middleware::{CompleteSlash, GetStatus, Point, RunSlash, SlashOutcome};
use brant_sdk::wire::Method;
use brant_sdk::{Error, Result};

use crate::Chain;
use crate::member::Member;

/// How long someone at the prompt is kept waiting for a completion or a status text.
const PROMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// Limit: a middleware's status text, in characters. Past it: cut.
const MAX_STATUS_CHARS: usize = 40;

impl Chain {
    /// Of two with one name, the first counts.
    pub fn commands(&self) -> Vec<SlashInfo> {
        self.members().iter().flat_map(|member| member.info.commands.clone()).collect()
    }

    /// None if no member has the command `name`.
    pub fn run_command(&self, name: &str, arguments: &str, cancel: &Cancel) -> Result<Option<SlashOutcome>> {
        let Some(member) = self.owner_of(name) else { return Ok(None) };
        let secrets = &self.app.secrets;
        secrets.learn_from_user(arguments);
        let command = RunSlash { name: name.into(), arguments: secrets.redact(arguments).into_owned() };
        let outcome = member
            .call(&command, cancel)
            .map_err(|error| Error::new(error.kind, format_args!("/{name}: {}", secrets.redact(&error.message))))?;
        member.activate();
        Ok(Some(SlashOutcome { say: secrets.redact(&outcome.say).into_owned(), ..outcome }))
    }

    pub fn complete(&self, name: &str, arguments: &str) -> Vec<String> {
        let typed = CompleteSlash { name: name.into(), arguments: self.app.secrets.redact(arguments).into_owned() };
        self.owner_of(name).and_then(|member| ask_briefly(&member, &typed)).unwrap_or_default().words
    }

    /// Each on one short line.
    pub fn statuses(&self) -> Vec<String> {
        let mut all = Vec::new();
        for member in self.toward_model(Point::Status) {
            let text = ask_briefly(&member, &GetStatus {}).unwrap_or_default().text;
            let line = self.app.secrets.redact(&text).split_whitespace().collect::<Vec<_>>().join(" ");
            match line.chars().count() {
                0 => {}
                1..=MAX_STATUS_CHARS => all.push(line),
                _ => all.push(line.chars().take(MAX_STATUS_CHARS - 1).chain(['…']).collect()),
            }
        }
        all
    }

    fn owner_of(&self, name: &str) -> Option<Arc<Member>> {
        self.members().into_iter().find(|member| member.info.commands.iter().any(|command| command.name == name))
    }
}

/// A failure goes to the log alone: it stops nothing, and a warning would land in what the user is typing.
fn ask_briefly<M: Method>(member: &Member, params: &M) -> Option<M::Output> {
    let cancel = Cancel::new();
    let answer =
        member.instance(&cancel).and_then(|instance| instance.watch::<M>(params, PROMPT_TIMEOUT, &cancel, &mut |_| {}));
    answer
        .inspect_err(|error| tracing::warn!(plugin = member.info.id, method = M::NAME, kind = ?error.kind, "no answer"))
        .ok()
}
