//! `plugin remove`.

use brant_context::App;
use brant_sdk::Result;

use crate::{Status, out};

pub fn run(app: &App, name: &str) -> Result<Status> {
    app.plugins.remove(name)?;
    // Left behind, they would go to the next plugin of that name.
    if let Err(error) = remove_credentials(app, name) {
        let command = &app.brand.name;
        out::warning(format_args!("its sign-ins, if any, remain: {error}. `{command} secret list` shows them"));
    }
    super::report(app, "Removed", name)
}

fn remove_credentials(app: &App, plugin: &str) -> Result<()> {
    for name in app.secrets.credentials_of_plugin(plugin)? {
        app.secrets.remove(&name)?;
    }
    Ok(())
}
