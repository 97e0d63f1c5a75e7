//! One rule, `tool` or `tool(pattern)`, and what it covers.

use brant_config::policy::wildcard;
use reqwest::Url;

use crate::call::{Call, File};
use crate::commands::CommandPattern;
use crate::footprint::Access;
use crate::matching::Match;
use crate::places::{Listing, PathPattern, Place};
use crate::shell::Command;
use crate::tool_name::{READ, SHELL, ToolName, WRITE};

pub struct Rule {
    pub text: String,
    pub tool: ToolName,
    pattern: Option<Pattern>,
}

/// What a pattern is for shows only when it meets a call.
struct Pattern {
    text: String,
    command: CommandPattern,
    path: PathPattern,
}

impl Rule {
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        // A missing bracket or a capital letter must not void a ban.
        let split = text.split_once('(').map(|(tool, rest)| (tool, rest.strip_suffix(')').unwrap_or(rest).trim()));
        let pattern = split.map(|(_, text)| Pattern {
            text: text.into(),
            command: CommandPattern::new(text),
            path: PathPattern::new(text),
        });
        Self { text: text.into(), tool: ToolName::new(split.map_or(text, |(tool, _)| tool.trim_end())), pattern }
    }

    /// Its pattern, taken for one of paths.
    pub fn paths(&self) -> Option<&PathPattern> {
        self.pattern.as_ref().filter(|pattern| !pattern.text.is_empty()).map(|pattern| &pattern.path)
    }

    fn own_pattern(&self, call: &Call<'_>) -> Option<&Pattern> {
        if self.tool.allows(call.subject) { self.pattern.as_ref() } else { None }
    }

    /// Whether it names the tool alone, or a readable line letter for letter.
    pub fn allows_whole(&self, call: &Call<'_>) -> bool {
        let is_the_line = |pattern: &Pattern| {
            call.text().is_some_and(|text| text.trim() == pattern.text && !text.contains('*'))
                && call.line().is_some_and(|line| line.unreadable.is_none())
        };
        self.tool.allows(call.subject) && self.pattern.as_ref().is_none_or(is_the_line)
    }

    /// None unless it allows the command; then, whether also what that runs in turn.
    pub fn allows_command(&self, command: &Command, call: &Call<'_>) -> Option<bool> {
        let pattern = &self.own_pattern(call)?.command;
        pattern.allows(command).then(|| pattern.allows_inner(command))
    }

    pub fn allows_file(&self, file: &File, place: &Place, call: &Call<'_>) -> bool {
        let extension = &call.subject.action.extension;
        let is_named =
            if file.is_redirected { self.tool.is(&file.tool(call), extension) } else { self.tool.allows(call.subject) };
        is_named && self.pattern.as_ref().is_none_or(|pattern| pattern.path.allows(place, call.folder()))
    }

    pub fn allows_address(&self, address: &str, call: &Call<'_>) -> bool {
        let (Some(pattern), Ok(url)) = (self.own_pattern(call), Url::parse(address)) else { return false };
        // Apart, so that a `*` in the host cannot reach into the path.
        let path = pattern.text.match_indices('/').nth(2).map_or(pattern.text.len(), |(at, _)| at);
        let (origin, path) = pattern.text.split_at(path);
        wildcard(origin, &url.origin().ascii_serialization()) && (path.is_empty() || wildcard(path, url.path()))
    }

    /// Whether it applies, standing in a list that forbids or asks.
    pub fn forbids(&self, call: &Call<'_>) -> Match {
        let action = call.subject.action;
        let is_own = self.tool.forbids(call.subject);
        let Some(pattern) = self.pattern.as_ref().filter(|it| !it.text.is_empty()) else { return is_own.into() };
        let is = |tool| self.tool.is(tool, &action.extension);
        let is_own = is_own || (call.text().is_some() && is(SHELL));
        let of_reads = is(READ);
        // Whoever may not edit a file may not replace it either.
        let of_writes = is(WRITE) || is("edit");
        if !(is_own || of_reads || of_writes) {
            return Match::No;
        }
        let is_bound = |file: &&File| (is_own && !file.is_redirected) || if file.writes { of_writes } else { of_reads };
        let of_file = |file: &File| {
            if file.places.is_empty() { Match::Maybe } else { pattern.path.forbids(&file.places, call.folder()).into() }
        };
        let mut found: Vec<_> = call.files().iter().filter(is_bound).map(of_file).collect();
        if of_reads && call.text().is_some() {
            found.push(pattern.forbids_reading(call));
        }
        if of_writes && call.text().is_some() {
            found.push(pattern.forbids_changing(call));
        }
        if call.line().is_some_and(|line| line.unreadable.is_some()) {
            // What is typed into a debugger or a REPL is seldom a shell line, so there the words decide.
            let is_typed = action.preview.is_typed;
            found.push(if is_typed { pattern.is_within(call.text().unwrap_or_default()).into() } else { Match::Maybe });
        }
        if is_own {
            if let (Some(text), Some(line)) = (call.text(), call.line()) {
                found.extend(line.all_commands().into_iter().map(|command| pattern.command.forbids(command, line)));
                found.push(pattern.command.forbids_line(text, line).into());
            }
            found.extend(action.preview.urls.iter().map(|url| Match::from(pattern.is_within(url))));
            if call.text().is_none() && call.files().is_empty() && action.preview.urls.is_empty() {
                found.push(pattern.is_within(&serde_json::Value::from(action.arguments.clone()).to_string()).into());
            }
        }
        found.into_iter().max().unwrap_or(Match::No)
    }
}

impl Pattern {
    /// Any argument of any program counts as read.
    fn forbids_reading(&self, call: &Call<'_>) -> Match {
        let arguments = call.footprint().arguments.iter().map(|argument| &argument.place);
        if self.path.forbids(arguments, call.folder()) {
            return Match::Yes;
        }
        let of_unknown = if call.footprint().reads_unknown { Match::Maybe } else { Match::No };
        self.forbids_listed(call.read_beneath(), call).max(of_unknown)
    }

    fn forbids_changing(&self, call: &Call<'_>) -> Match {
        let footprint = call.footprint();
        let changed = footprint.targets.iter().filter(|it| it.access >= Access::Changes && !it.is_incidental);
        if self.path.forbids(changed.map(|target| &target.place), call.folder()) {
            return Match::Yes;
        }
        let of_unknown = if footprint.has_unknown_operand { Match::Maybe } else { Match::No };
        self.forbids_listed(call.changed_beneath(), call).max(of_unknown)
    }

    fn forbids_listed(&self, listing: &Listing, call: &Call<'_>) -> Match {
        if self.path.forbids_listed(listing, call.folder()) {
            Match::Yes
        } else if listing.is_cut_short {
            Match::Maybe
        } else {
            Match::No
        }
    }

    /// Whether its words come, in order, anywhere in `text`, quoting and letter case aside.
    fn is_within(&self, text: &str) -> bool {
        let plain = |text: &str| text.replace(['\'', '"', '\\', '`', '^'], "").to_lowercase();
        let pattern = plain(self.text.trim_start_matches("domain:").trim_end_matches("/*")).replace([' ', '?'], "*");
        wildcard(&format!("*{pattern}*"), &plain(text))
    }
}

impl File {
    /// The tool whose rules allow it.
    pub fn tool(&self, call: &Call<'_>) -> String {
        match (self.is_redirected, self.writes) {
            (false, _) => call.subject.approval_name(),
            (true, false) => READ.into(),
            (true, true) => WRITE.into(),
        }
    }
}
