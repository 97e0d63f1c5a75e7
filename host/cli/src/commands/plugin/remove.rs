//! `plugin remove`.

use brant_context::App;
use brant_sdk::Result;

use crate::{Status, out};

pub fn run(app: &App, name: &str) -> Result<Status> {
    if let Some(data_name) = app.plugins.remove(name)?
        && let Err(error) = remove_credentials(app, &data_name)
    {
        let command = &app.brand.name;
        out::warning(format_args!("its sign-ins, if any, remain: {error}. `{command} secret list` shows them"));
    }
    super::report(app, "Removed", name)
}

fn remove_credentials(app: &App, data_name: &str) -> Result<()> {
    for name in app.secrets.credentials_of_plugin(data_name)? {
        app.secrets.remove(&name)?;
    }
    Ok(())
}
