//! The `developer` extension: a shell, and tools to read, search and change files.
//!
//! The doc comments of the tools' types are sent to the model with every request, so they are kept short.

mod edit;
mod files;
mod number;
mod read;
mod read_image;
mod replace;
mod search;
mod shell;
#[cfg(test)]
mod tests;
mod text_file;
mod tree;
mod write;

use std::path::PathBuf;

use brant_sdk::path::expand_home;
use brant_sdk::{Call, Error, Extension, Host, Open, Result, Toolbox};

brant_sdk::export!(include_str!("../manifest.json"), extension: Developer);

/// The most text that `read`, `search` and `tree` give at once. It is under the host's cap, so they are never cut.
const PAGE_BYTES: usize = 40_000;

struct Developer {
    working_dir: PathBuf,
    shell: shell::Interpreter,
    jobs: shell::Jobs,
}

impl Extension for Developer {
    fn open(host: &Host, open: Open) -> Result<Self> {
        let shell = shell::Interpreter::new(host.setting("SHELL")?);
        Ok(Self { working_dir: open.working_dir, shell, jobs: shell::Jobs::new(host) })
    }

    fn tools(&self) -> Toolbox<Self> {
        let tools = Toolbox::new().with::<shell::Shell>().with::<read::Read>().with::<write::Write>();
        let tools = tools.with::<edit::Edit>().with::<search::Search>().with::<tree::Tree>();
        tools.with::<read_image::ReadImage>().with::<shell::JobControl>()
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        let shell = self.shell.name();
        Ok(format!(
            "Commands run in {shell}. Paths may be relative to the working folder. Read a file before you edit it."
        ))
    }

    fn unfinished(&self, _call: &Call) -> Result<String> {
        Ok(self.jobs.unfinished())
    }
}

impl Developer {
    /// The absolute form of a path from the model. `..` stays, as its meaning depends on links.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Error::invalid("the path is empty; name a file, or `.` for the working folder"));
        }
        Ok(std::path::absolute(self.working_dir.join(expand_home(path)))?)
    }
}
