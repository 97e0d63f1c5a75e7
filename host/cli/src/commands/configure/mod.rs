//! `configure`: menus for the provider, extensions and settings. Each change is saved as it is made.

mod extensions;
mod first_run;
mod menus;
mod provider;
mod settings;

use std::sync::Arc;

use brant_config::settings::Settings;
use brant_context::App;
use brant_sdk::{Error, ErrorKind, Result};

pub use self::first_run::first_run;
use self::menus::Asked;
use crate::{Status, terminal};

type Task = fn(&Arc<App>) -> Result<()>;

const TASKS: [(&str, &str, Task); 5] = [
    ("Provider and model", "keys, and a test call", provider::choose),
    ("Add an extension", "an installed one, or an MCP server", extensions::add),
    ("Turn extensions on or off", "", extensions::toggle),
    ("Remove an extension", "", extensions::remove),
    ("Settings", "mode, limits, theme and more", settings::change),
];

pub fn run(app: &Arc<App>) -> Result<Status> {
    if !terminal::can_ask() {
        let name = &app.brand.name;
        return Err(Error::invalid(format_args!(
            "`configure` needs a terminal; in a script, use `{name} config set KEY VALUE` and `{name} secret set KEY`"
        )));
    }
    // A broken file is for the user to mend first.
    let settings = load(app)?;
    menus::begin(app, &settings, "configure")?;
    loop {
        let mut menu = cliclack::select("What would you like to change?");
        for (index, (label, hint, _)) in TASKS.iter().enumerate() {
            menu = menu.item(index, label, hint);
        }
        let chosen = menu.item(TASKS.len(), "Done", "").interact().ok();
        let Some((_, _, task)) = chosen.and_then(|index| TASKS.get(index)) else { break };
        match task(app) {
            Err(error) if error.kind != ErrorKind::Cancelled => menus::problem(&error)?,
            _ => {}
        }
    }
    cliclack::outro(format!("Settings are in {}", app.paths.config_file().display())).answer()?;
    Ok(Status::DONE)
}

/// The settings as they are now.
fn load(app: &App) -> Result<Settings> {
    Settings::load(app, ".")
}
