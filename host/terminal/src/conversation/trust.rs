//! Asking whether a project's own config and hooks may take effect.

use std::path::Path;

use brant_base::Cancel;
use brant_config::claude_code::Setup;
use brant_config::settings::{Project, Settings, Trust};
use brant_context::App;
use brant_sdk::Result;

use crate::question::Choice;
use crate::text::{self, BOLD, Line, PLAIN};
use crate::{Terminal, can_ask, screen};

#[derive(Clone, Copy)]
enum Answer {
    Trust,
    Revoke,
    Leave,
}

/// Asks about each file of the session's folder that is not trusted.
pub fn ask(app: &App, folder: &Path, terminal: &Terminal, cancel: &Cancel) -> Result<()> {
    let mut projects = Project::all(app, folder)?;
    let of_claude_code = Setup::find(app, folder).projects;
    let is_read = || Settings::load(app, folder).is_ok_and(|settings| !settings.claude_code().is_empty());
    if of_claude_code.iter().any(|it| it.trust != Trust::Trusted) && is_read() {
        projects.extend(of_claude_code);
    }
    let untrusted = projects.iter().filter(|it| it.trust != Trust::Trusted && !it.text.is_empty() && can_ask());
    for project in untrusted {
        ask_about(project, app, terminal, cancel)?;
    }
    Ok(())
}

/// Shows the whole file first.
fn ask_about(project: &Project, app: &App, terminal: &Terminal, cancel: &Cancel) -> Result<()> {
    let theme = terminal.theme();
    let width = screen::width();
    let mut lines = text::paragraph(Line::of(theme.yellow, "● "), BOLD, &project.file.to_string_lossy(), width);
    let rows = project.text.lines().flat_map(|line| Line::of(PLAIN, line).chop(width.saturating_sub(4)));
    lines.extend(rows.map(|row| Line::of(theme.dim, "  │ ").join(row)));
    terminal.view().show(&lines);
    let title = match project.trust {
        Trust::Changed if project.is_claude_codes() => "This file or its hooks' scripts have changed. Trust it again?",
        _ if project.is_claude_codes() => "This project has a setup for Claude Code. Trust this file?",
        Trust::Changed if project.is_hooks() => "This project's hooks or their scripts have changed. Trust them again?",
        _ if project.is_hooks() => "This project has its own hooks. Trust them?",
        Trust::Changed => "This project's config has changed. Trust it again?",
        _ => "This project has its own config. Trust it?",
    };
    let trust = Choice::new(Answer::Trust, "Yes", "it can run programs and redirect your keys");
    let choices = if project.trust == Trust::Changed && !project.is_claude_codes() {
        let revoke = Choice::new(Answer::Revoke, "Drop it", "go on without it, and without what it forbade");
        vec![Choice::new(Answer::Leave, "No", "stop here"), trust, revoke]
    } else {
        vec![Choice::new(Answer::Leave, "No", "go on without it"), trust]
    };
    match terminal.choose(title, choices, cancel) {
        Some(Answer::Trust) => project.grant(app),
        Some(Answer::Revoke) => project.revoke(app),
        Some(Answer::Leave) | None => Ok(()),
    }
}
