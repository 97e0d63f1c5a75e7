//! `plugin index`.

use brant_context::App;
use brant_sdk::Result;
use serde_json::{Value, json};

use super::{indexes, manager};
use crate::commands::plugin::{Format, done};
use crate::{Status, out};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an index to search and install from
    Add {
        /// What to call it
        name: String,
        /// oci://HOST/NAME, the address of a static server, or a folder
        index: String,
        /// The key that signs its catalogue: a .pub file, or the second line of one
        #[arg(short, long, value_name = "PUBLIC_KEY")]
        key: String,
    },
    /// List the indexes, and who has set them
    List {
        /// How to print them
        #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
        format: Format,
    },
    /// Remove an index. What was installed from it stays
    Remove {
        /// Its name
        name: String,
    },
}

impl Command {
    pub fn run(self, app: &App) -> Result<Status> {
        match self {
            Self::Add { name, index, key } => {
                let added = manager(app).add_index(&name, &index, &key)?;
                done(format_args!("Added {}. `{} plugin search` lists what it has.", added.index, app.brand.name))
            }
            Self::List { format } => list(app, format),
            Self::Remove { name } => {
                indexes(app).remove(&name)?;
                done(format_args!("Removed the index {name}."))
            }
        }
    }
}

fn list(app: &App, format: Format) -> Result<Status> {
    let indexes = indexes(app);
    let mut objects = Vec::new();
    let mut rows = Vec::new();
    for index in indexes.all()? {
        let location = index.location.to_string();
        let is_allowed = indexes.check_allowed(&index.location).is_ok();
        objects.push(json!({
            "name": index.name, "location": location, "key": index.key, "set_by": index.set_by, "allowed": is_allowed,
        }));
        let remark = if is_allowed { "" } else { "not allowed by policy" };
        rows.push(vec![index.name, location, index.key.id(), index.set_by.to_string(), remark.into()]);
    }
    match format {
        Format::Json => out::line(Value::from(objects))?,
        Format::Text if rows.is_empty() => {
            out::note(format_args!("None yet; see `{} plugin index add --help`.", app.brand.name))
        }
        Format::Text => out::write(out::columns("", rows))?,
    }
    Ok(Status::DONE)
}
