//! Changing any of the product's own settings.

use std::sync::Arc;

use brant_config::settings::known::{KNOWN, Known};
use brant_config::settings::{Kind, Mode, edit};
use brant_context::App;
use brant_sdk::Result;

use super::menus::{self, Asked, ROWS, label};

pub fn change(app: &Arc<App>) -> Result<()> {
    let settings = super::load(app)?;
    let mut offered: Vec<_> = KNOWN.iter().filter(|known| !matches!(known.name, "PROVIDER" | "MODEL")).collect();
    offered.sort_by_key(|known| !matches!(known.name, "MODE" | "MAX_TURNS" | "CLI_THEME"));
    let item = |(index, known): (usize, &&Known)| {
        (index, known.name.to_lowercase(), label(settings.text(known.name).unwrap_or_else(|| "not set".into())))
    };
    let items: Vec<_> = offered.iter().enumerate().map(item).collect();
    let mut menu = cliclack::select("Which setting? Type to search").items(&items).filter_mode().max_rows(ROWS);
    let known = offered[menu.interact().answer()?];
    let key = known.name.to_lowercase();
    match ask(known, &settings.text(known.name).unwrap_or_default())? {
        value if value.is_empty() => edit::unset(app, &key).and_then(|_| menus::done(format_args!("Unset {key}"))),
        value => {
            edit::set(app, &key, value.as_str())?;
            menus::done(format_args!("Set {key} to {value}"))?;
            menus::check_in_force(app, &key)
        }
    }
}

/// The new value; empty to unset it.
fn ask(known: &'static Known, current: &str) -> Result<String> {
    let words: Vec<_> = match known.kind {
        Kind::Mode => Mode::ALL.map(|mode| (mode.as_str(), mode.as_str(), about(mode))).into(),
        Kind::Choice(words) => words.iter().map(|&word| (word, word, "")).collect(),
        Kind::Flag | Kind::Switch => vec![("true", "Yes", ""), ("false", "No", "")],
        _ => {
            let check = |text: &String| {
                if text.is_empty() { Ok(()) } else { known.kind.check(&text.as_str().into()).map(drop) }
            };
            let prompt = cliclack::input(format!("{} (empty to unset)", known.description)).required(false);
            return prompt.placeholder(&label(current)).validate(check).interact().answer();
        }
    };
    cliclack::select(known.description).items(&words).initial_value(current).interact().answer().map(String::from)
}

fn about(mode: Mode) -> &'static str {
    match mode {
        Mode::Auto => "run tools without asking",
        Mode::Approve => "ask before each call",
        Mode::SmartApprove => "ask unless a call only reads",
        Mode::AcceptEdits => "ask unless a call only reads, or edits the project",
        Mode::Plan => "only read, and end with a plan",
        Mode::Chat => "use no tools",
    }
}
