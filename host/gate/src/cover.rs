//! Whether the rules that allow add up to a whole call, and which are missing.

use brant_config::settings::Mode;

use crate::call::Call;
use crate::places::Place;
use crate::rule::Rule;
use crate::shell::{Command, Effect, Role};
use crate::{commands, places};
use reqwest::Url;

/// One thing that a call does.
pub struct Part {
    pub what: String,
    pub standing: Standing,
}

pub enum Standing {
    /// By this rule.
    Allowed(String),
    ReadOnly,
    /// A file that `accept_edits` lets it use.
    ProjectFile,
    /// Nothing allows it. `rule` would.
    Open {
        effect: Effect,
        rule: Option<String>,
    },
}

pub struct Cover<'a> {
    rules: &'a [&'a Rule],
    call: &'a Call<'a>,
    mode: Mode,
    parts: Vec<Part>,
}

impl<'a> Cover<'a> {
    /// Never empty.
    pub fn parts(rules: &'a [&'a Rule], call: &'a Call<'a>, mode: Mode) -> Vec<Part> {
        let mut cover = Self { rules, call, mode, parts: Vec::new() };
        let tool = &call.subject.action.tool;
        let approval_name = call.subject.approval_name();
        let whole = rules.iter().find(|rule| rule.allows_whole(call));
        if whole.is_none() && !(mode.passes_reads() && call.subject.read_only) {
            cover.line();
            cover.files();
            cover.addresses();
        }
        if cover.parts.is_empty() {
            let effect = if call.subject.read_only { Effect::Reads } else { Effect::Unknown };
            cover.add(
                call.text().unwrap_or(tool).into(),
                whole,
                effect,
                call.text().is_none().then_some(approval_name),
            );
        }
        cover.parts
    }

    fn add(&mut self, what: String, allowed_by: Option<&&Rule>, effect: Effect, rule: Option<String>) {
        let standing = match allowed_by {
            Some(rule) => Standing::Allowed(rule.text.clone()),
            None if self.mode.passes_reads() && effect == Effect::Reads => Standing::ReadOnly,
            None => Standing::Open { effect, rule },
        };
        self.parts.push(Part { what, standing });
    }

    fn line(&mut self) {
        let Some(line) = self.call.line() else { return };
        for command in &line.commands {
            self.command(command);
        }
        if let Some(why) = line.unreadable {
            self.add(format!("the line cannot be judged, as {why}"), None, Effect::Changes, None);
        } else if line.intricate {
            self.add("the line does more than its commands show".into(), None, Effect::Unknown, None);
        }
    }

    fn command(&mut self, command: &Command) {
        let allowing = self.rules.iter().filter_map(|rule| Some((rule.allows_command(command, self.call)?, rule)));
        let best = allowing.max_by_key(|(with_inner, _)| *with_inner);
        let with_inner = best.is_some_and(|(with_inner, _)| with_inner);
        if with_inner || command.role != Role::Transparent {
            let tool = self.call.subject.approval_name();
            let rule = commands::pattern_for(command).map(|pattern| format!("{tool}({pattern})"));
            let what = command.texts().collect::<Vec<_>>().join(" ");
            self.add(what, best.map(|(_, rule)| rule), command.effect(), rule);
        }
        if !with_inner && command.role != Role::Runner {
            // The rule for `sudo make` is enough, and one for `make` would allow more than was seen.
            let before = self.parts.len();
            let needs_own = best.is_none() && command.role == Role::Itself;
            for inner in &command.inner {
                self.command(inner);
            }
            if needs_own && let Standing::Open { effect, .. } = self.parts[before - 1].standing {
                let worst = self.parts.drain(before..).filter_map(|part| part.effect()).fold(effect, Effect::max);
                if let Standing::Open { effect, .. } = &mut self.parts[before - 1].standing {
                    *effect = worst;
                }
            }
        }
    }

    fn files(&mut self) {
        let call = self.call;
        for file in call.files() {
            let (verb, effect) = match file.writes {
                true => ("write", Effect::Changes),
                false if file.is_redirected || call.subject.read_only => ("read", Effect::Reads),
                false => ("read", Effect::Unknown),
            };
            if !file.is_certain {
                self.add(format!("{verb} a file that is only known at run time"), None, effect, None);
                continue;
            }
            for place in &file.places {
                let what = format!("{verb} {}", place.real.display());
                if effect != Effect::Reads && self.accepts_edit_of(place) {
                    self.parts.push(Part { what, standing: Standing::ProjectFile });
                    continue;
                }
                let pattern = if file.is_redirected {
                    places::exactly(&place.real)
                } else {
                    places::pattern_for(place, call.folder())
                };
                let allowed_by = self.rules.iter().find(|rule| rule.allows_file(file, place, call));
                let rule = format!("{}({pattern})", file.tool(call));
                self.add(what, allowed_by, effect, Some(rule));
            }
        }
    }

    /// Hidden files are left out, as many decide what runs: git's hooks, an editor's tasks, an agent's setup.
    fn accepts_edit_of(&self, place: &Place) -> bool {
        if self.mode != Mode::AcceptEdits || self.call.subject.is_remote {
            return false;
        }
        let paths = &self.call.gate.app.paths;
        let project = paths.project(&self.call.folder().real);
        let Ok(within) = place.real.strip_prefix(project) else { return false };
        !paths.is_or_holds_home(project) && !within.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
    }

    fn addresses(&mut self) {
        let action = self.call.subject.action;
        for address in &action.preview.urls {
            let origin = Url::parse(address).ok().map(|url| url.origin().ascii_serialization());
            let origin = origin.filter(|origin| origin.contains("://") && !origin.contains('*'));
            let allowed_by = self.rules.iter().find(|rule| rule.allows_address(address, self.call));
            let rule = origin.map(|origin| format!("{}({origin}/*)", self.call.subject.approval_name()));
            self.add(format!("contact {address}"), allowed_by, Effect::Changes, rule);
        }
    }
}

impl Part {
    /// What it would do, if nothing allows it.
    pub fn effect(&self) -> Option<Effect> {
        match self.standing {
            Standing::Open { effect, .. } => Some(effect),
            _ => None,
        }
    }
}

/// The narrowest rules that would allow the rest of the call. Empty if only one for the whole tool would.
pub fn missing_rules(parts: &[Part], call: &Call<'_>) -> Vec<String> {
    let missing = parts.iter().filter_map(|part| match &part.standing {
        Standing::Open { rule, .. } => Some(rule.clone()),
        _ => None,
    });
    let whole_line = || {
        // It is also read as a pattern, which must not allow more than the user saw.
        let text = call.text().filter(|text| !text.contains(['*', '\n']))?;
        call.line()?.unreadable.is_none().then(|| vec![format!("{}({})", call.subject.approval_name(), text.trim())])
    };
    distinct(missing.collect::<Option<Vec<_>>>().or_else(whole_line).unwrap_or_default())
}

pub fn distinct(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}
