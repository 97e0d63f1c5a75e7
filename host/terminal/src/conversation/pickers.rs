//! `/resume`, `/model` and `/effort`, each of which offers a list when it is given no name.

use std::time::Duration;

use brant_agent::Start;
use brant_base::Cancel;
use brant_sdk::{Error, Result};
use brant_slash::{EFFORTS, usage};
use brant_store::session::{Filter, Heading, Kind, Selector};
use jiff::Timestamp;

use super::{Conversation, Next};
use crate::can_ask;
use crate::question::Choice;
use crate::text::count;

const SESSIONS_OFFERED: u32 = 1000;

impl Conversation {
    pub(super) fn resume(&mut self, name: &str, cancel: &Cancel) -> Result<Next> {
        let id = match name {
            "" if !can_ask() => return Err(usage("/resume")),
            "" => match self.pick_session(cancel)? {
                Some(id) => id,
                None => return Ok(Next::Wait),
            },
            name => self.app.sessions()?.find(&Selector::Name(name.into()))?.id,
        };
        if id == self.agent.session().id {
            return self.say("That is this session.");
        }
        // The session brings its own model and folder. The flags that limit this run hold for it too.
        let start = Start::Resume(Selector::Id(id));
        let options = brant_agent::Options { start, name: None, provider: None, model: None, ..self.options.clone() };
        super::trust::ask(&self.app, &brant_agent::Agent::folder_for(&self.app, &options)?, &self.terminal, cancel)?;
        self.switch_to(options, cancel)?;
        self.show_last_exchange()?;
        Ok(Next::Wait)
    }

    fn pick_session(&self, cancel: &Cancel) -> Result<Option<String>> {
        let filter = Filter { kinds: Kind::LISTED.into(), limit: Some(SESSIONS_OFFERED), ..Filter::default() };
        let mut sessions = self.app.sessions()?.headings(&filter)?;
        sessions.retain(|session| session.id != self.agent.session().id);
        if sessions.is_empty() {
            return Err(Error::not_found("there is no other session"));
        }
        let here = self.agent.scope().working_dir.to_string_lossy();
        sessions.sort_by_key(|session| session.working_dir != here);
        let choice = |Heading { id, name, working_dir, updated, .. }: Heading| {
            let time = ago(Timestamp::now().duration_since(updated).unsigned_abs());
            let place = if working_dir == here { String::new() } else { format!(" · in {working_dir}") };
            let label = if name.is_empty() { id.clone() } else { name };
            Choice::new(id, label, format!("{time}{place}"))
        };
        Ok(self.terminal.pick("Go on with which session?", sessions.into_iter().map(choice).collect(), 0, cancel))
    }

    pub(super) fn pick_model(&mut self, cancel: &Cancel) -> Result<Next> {
        let current = self.agent.scope().model()?;
        let now = format!("The model is {} from {}.", current.id.model, current.id.provider);
        if !can_ask() {
            return self.say(&now);
        }
        let mut listed = self.terminal.busy("Listing models", || current.list(cancel)).unwrap_or_default();
        cancel.check()?;
        listed.retain(|model| self.app.policy.check_model(&current.id.provider, &model.name).is_ok());
        if listed.is_empty() {
            return self.say(&format!("{now} It lists no others; name one with /model [--provider ID] NAME."));
        }
        let first = listed.iter().position(|model| model.name == current.id.model).unwrap_or_default();
        let choices = listed.into_iter().map(|model| {
            let hint = if model.name == current.id.model { "in use" } else { "" };
            Choice::new(model.name.clone(), model.name, hint)
        });
        let title = format!("Which model of {}? For another provider: /model --provider ID", current.id.provider);
        let Some(name) = self.terminal.pick(&title, choices.collect(), first, cancel) else { return self.say(&now) };
        let id = self.agent.set_model(None, Some(&name), cancel)?;
        self.say(&format!("The model is now {} from {}.", id.model, id.provider))
    }

    pub(super) fn pick_effort(&mut self, cancel: &Cancel) -> Result<Next> {
        let current = brant_slash::current_effort(&self.agent)?;
        let first = EFFORTS.iter().position(|level| *level == current).unwrap_or_default();
        let choices = EFFORTS.map(|level| Choice::new(level, level, ""));
        let pick = || self.terminal.pick("How hard should the model think?", choices.into(), first, cancel);
        let Some(level) = can_ask().then(pick).flatten() else { return self.say(&format!("The effort is {current}.")) };
        self.agent.set_effort(Some(level).filter(|level| *level != "default"), cancel)?;
        self.say(&format!("The effort is now {level}."))
    }
}

fn ago(time: Duration) -> String {
    match time.as_secs() / 60 {
        0 => "just now".into(),
        minutes @ 1..120 => format!("{} ago", count(minutes as usize, "minute")),
        minutes @ 120..2880 => format!("{} ago", count(minutes as usize / 60, "hour")),
        minutes => format!("{} ago", count(minutes as usize / 1440, "day")),
    }
}
