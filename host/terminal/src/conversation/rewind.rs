//! `/rewind` and `/diff`.

use brant_agent::{Plan, Restore};
use brant_base::Cancel;
use brant_sdk::extension::Diff;
use brant_sdk::{Error, Result};
use brant_store::attachment::words_or_names;
use brant_store::entry::Entry;
use brant_store::rewind::{FileChange, Kind, Side};

use super::{Conversation, Next};
use crate::question::Choice;
use crate::text::{self, BOLD, Line, PLAIN, count};
use crate::theme::Theme;
use crate::{can_ask, diff, screen};
use brant_slash::usage;

/// What is shown unless output is unfolded: so many files, and so many lines of each.
const FOLDED: (usize, usize) = (100, 40);

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    /// What the session did.
    Forward,
    /// What a rewind will do.
    Back,
}

impl Conversation {
    pub(super) fn diff(&mut self, _: &str, _: &Cancel) -> Result<Next> {
        if self.agent.turn_count() == 0 {
            return self.say("No file has changed.");
        }
        let plan = self.agent.plan_rewind(1)?;
        self.show_plan(&plan, Direction::Forward)
    }

    pub(super) fn rewind(&mut self, arguments: &str, cancel: &Cancel) -> Result<Next> {
        let mut turn = None;
        let mut restore = None;
        let mut agreed = false;
        for word in arguments.to_lowercase().split_whitespace() {
            match word {
                "files" => restore = Some(Restore::Files),
                "chat" => restore = Some(Restore::Chat),
                "both" => restore = Some(Restore::Both),
                "--yes" | "-y" => agreed = true,
                number => turn = Some(number.parse().map_err(|_| usage("/rewind"))?),
            }
        }
        if turn.is_none() {
            turn = self.choose_turn(&self.agent.turns()?, cancel);
        }
        let Some(turn) = turn else { return Ok(Next::Wait) };
        let plan = self.agent.plan_rewind(turn)?;
        if restore != Some(Restore::Chat) {
            self.show_plan(&plan, Direction::Back)?;
        }
        let restore = match restore {
            _ if agreed => Some(restore.unwrap_or(Restore::Both)),
            _ if !can_ask() => return Err(Error::denied("nothing was rewound, as there is no one to ask; add --yes")),
            Some(restore) => {
                self.terminal.confirm(&format!("Go back to before turn {turn}?"), cancel).then_some(restore)
            }
            None => self.choose_restore(turn, cancel),
        };
        let Some(restore) = restore else { return self.say("Nothing was rewound.") };
        let failures = self.agent.rewind(&plan, restore)?;
        for failure in &failures {
            self.terminal.view().warn(&failure.message);
        }
        if !failures.is_empty() {
            return Err(Error::other(format_args!("{} could not be put back", count(failures.len(), "file"))));
        }
        let kept = plan.files.iter().filter(|file| file.kept.is_some()).count();
        if kept > 0 && restore != Restore::Chat {
            self.terminal.view().warn(&format!("{} did not go back; the list above says why", count(kept, "file")));
        }
        self.say(&format!("To undo that: /rewind {}", self.agent.turn_count()))
    }

    /// Where no one can choose, it lists the turns.
    fn choose_turn(&self, turns: &[Entry], cancel: &Cancel) -> Option<usize> {
        let dim = self.terminal.theme().dim;
        let room = screen::width().saturating_sub(20);
        let start = |text: String| Line::of(PLAIN, text.lines().next().unwrap_or_default()).clip(room).render(false);
        let turns: Vec<_> = (1..).zip(turns).map(|(n, entry)| (n, start(words_or_names(&entry.message)))).collect();
        if turns.is_empty() {
            self.say("There is no turn to go back to yet.").ok()?;
        } else if can_ask() {
            // Oldest first, so that a row's number is the one that `/rewind N` takes.
            let choices: Vec<_> = turns.into_iter().map(|(n, text)| Choice::new(n, text, "")).collect();
            let latest = choices.len() - 1;
            return self.terminal.choose_starting_at(latest, "Go back to before which turn?", choices, cancel);
        } else {
            let rows: Vec<_> = turns.iter().map(|(n, text)| (Line::of(dim, n.to_string()), text.as_str())).collect();
            self.show(&text::columns(&rows, screen::width())).ok()?;
        }
        None
    }

    fn choose_restore(&self, turn: usize, cancel: &Cancel) -> Option<Restore> {
        let choices = vec![
            Choice::new(Some(Restore::Both), "Files and chat", ""),
            Choice::new(Some(Restore::Files), "Files", "the model remembers, and is told"),
            Choice::new(Some(Restore::Chat), "Chat", "the files stay as they are"),
            Choice::new(None, "Nothing", ""),
        ];
        self.terminal.choose(&format!("What goes back to before turn {turn}?"), choices, cancel).flatten()
    }

    fn show_plan(&self, plan: &Plan, direction: Direction) -> Result<Next> {
        let theme = self.terminal.theme();
        let (most_files, most_lines) = if self.terminal.view().full_output { (usize::MAX, usize::MAX) } else { FOLDED };
        // What cannot go back must not be among the files that are folded away.
        let shown: Vec<_> =
            plan.files.iter().enumerate().filter(|(at, it)| *at < most_files || it.kept.is_some()).collect();
        let hidden = plan.files.len() - shown.len();
        let shown = shown.into_iter().map(|(_, file)| file);
        let mut lines: Vec<_> = shown.flat_map(|file| render(file, direction, most_lines, &theme)).collect();
        lines.extend((hidden > 0).then(|| folded(hidden, "more file", &theme)));
        if plan.files.is_empty() {
            let nothing = if plan.unrecorded.is_empty() { "No file has changed." } else { "No change is on record." };
            lines.push(Line::of(PLAIN, format!("  {nothing}")));
        }
        if !plan.unrecorded.is_empty() {
            let turns: Vec<_> = plan.unrecorded.iter().map(usize::to_string).collect();
            let warning = format!(
                "Not all changes are on record for turn {}. A command may have changed other files, which stay as they are.",
                turns.join(", ")
            );
            lines.extend(text::paragraph(Line::of(PLAIN, "  "), theme.yellow, &warning, screen::width()));
        }
        self.show(&lines)
    }
}

fn render(file: &FileChange, direction: Direction, limit: usize, theme: &Theme) -> Vec<Line> {
    let (old, new) = if direction == Direction::Back { (&file.now, &file.then) } else { (&file.then, &file.now) };
    let width = screen::width().saturating_sub(4);
    let is_folder = [old, new].into_iter().flatten().all(|side| side.kind == Kind::Folder) && file.acts();
    let name = format!("{}{}", file.path.display(), if is_folder { "/" } else { "" });
    let mut heading = Line::of(BOLD, name).and(theme.dim, summary(old.as_ref(), new.as_ref(), direction));
    heading = match file.kept {
        Some(reason) => heading.and(theme.yellow, format!("  {reason}")),
        None if file.is_presumed && direction == Direction::Back => {
            heading.and(theme.dim, "  changed while a command ran")
        }
        None => heading,
    };
    let mut lines = text::hang(Line::of(PLAIN, "  "), heading.wrap(width));
    let text = |side: &Option<Side>| side.as_ref().filter(|it| it.kind != Kind::Folder).map(|it| it.text.clone());
    let body = match (text(old), text(new)) {
        _ if !file.contents_differ() => Vec::new(),
        (Some(None), _) | (_, Some(None)) => vec![Line::of(theme.dim, "(binary or large)")],
        (before, after) => {
            let before = before.flatten();
            let after = after.flatten().unwrap_or_default();
            let (mut rows, hidden) =
                diff::render(&Diff { path: file.path.clone(), before, after }, limit, width, theme);
            rows.extend((hidden > 0).then(|| folded(hidden, "more line", theme)));
            rows
        }
    };
    lines.extend(body.into_iter().map(|row| Line::of(PLAIN, "    ").join(row)));
    lines
}

fn summary(old: Option<&Side>, new: Option<&Side>, direction: Direction) -> String {
    match (old, new, direction) {
        (None, Some(_), Direction::Forward) => "  new".into(),
        (None, Some(_), Direction::Back) => "  comes back".into(),
        (Some(_), None, Direction::Forward) => "  deleted".into(),
        (Some(old), None, Direction::Back) if old.kind == Kind::Folder => "  will be deleted if left empty".into(),
        (Some(_), None, Direction::Back) => "  will be deleted".into(),
        (Some(old), Some(new), _) if old.kind != new.kind => {
            format!("  {:?} → {:?}", old.kind, new.kind).to_lowercase()
        }
        (Some(old), Some(new), _) if old.mode != new.mode => format!("  mode {:o} → {:o}", old.mode, new.mode),
        _ => String::new(),
    }
}

fn folded(hidden: usize, noun: &str, theme: &Theme) -> Line {
    Line::of(theme.dim.italic(), format!("… {}; /r unfolds", count(hidden, noun)))
}
