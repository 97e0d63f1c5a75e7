//! The `developer` extension: a shell, and tools to read, search and change files.
//!
//! The doc comments of the tools' types are sent to the model with every request, so they are kept short.

mod edit;
mod files;
mod missing;
mod number;
mod patch;
mod read;
mod read_image;
mod replace;
mod search;
mod shell;
mod surroundings;
#[cfg(test)]
mod tests;
mod text_file;
mod tree;
mod whitespace;
mod write;

use std::path::PathBuf;

use brant_sdk::mcp::Offer;
use brant_sdk::path::expand_home;
use brant_sdk::service::GetModel;
use brant_sdk::{Call, Error, Extension, Host, Open, Result, Toolbox};

brant_sdk::export!(include_str!("../manifest.json"), extension: Developer);

/// Limit: a page of `read`, `search` or `tree`, in bytes. Past it: it says where it stopped; a longer line is cut.
/// It is under the host's cap, so a page is never cut again.
const PAGE_BYTES: usize = 40_000;

const CONDUCT: &str = "Keep the user's uncommitted work: never discard or overwrite it. Commit or push only when asked. \
    Say what you did not verify.";

/// What larger models know without being told.
const FOR_SMALL_MODELS: &str = "Do the work yourself, with one tool call at a time. Read a file before you change it. \
    Use `shell` for commands such as git, rm and mv.";

struct Developer {
    host: Host,
    working_dir: PathBuf,
    shell: shell::Interpreter,
    jobs: shell::Jobs,
}

impl Extension for Developer {
    fn open(host: &Host, open: Open) -> Result<Self> {
        surroundings::warm_up();
        let shell = shell::Interpreter::new(host.setting("SHELL")?);
        Ok(Self { host: host.unbound(), working_dir: open.working_dir, shell, jobs: shell::Jobs::new(host) })
    }

    fn tools(&self) -> Toolbox<Self> {
        let mut tools = Toolbox::new().with::<shell::Shell>().with::<read::Read>().with::<edit::Edit>();
        if self.prefers_patches() {
            tools = tools.with::<patch::ApplyPatch>();
        }
        // Even a small model must be able to follow a job, once it has one.
        let job_offer = if self.jobs.has_had_any() { Offer::Always } else { Offer::UnlessLean };
        let tools = tools.with::<write::Write>().with::<search::Search>().with::<tree::Tree>();
        tools.offering::<shell::JobControl>(job_offer).with::<read_image::ReadImage>()
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        let shell = self.shell.name();
        let method = if self.is_lean() { FOR_SMALL_MODELS } else { "Read a file before you edit it." };
        Ok(format!("Commands run in {shell}. Paths may be relative to the working folder. {method}\n{CONDUCT}"))
    }

    fn context(&self, call: &Call) -> Result<String> {
        Ok(surroundings::describe(&self.working_dir, call))
    }

    fn unfinished(&self, _call: &Call) -> Result<String> {
        Ok(self.jobs.unfinished())
    }
}

impl Developer {
    fn is_lean(&self) -> bool {
        self.host.request(&GetModel {}).is_ok_and(|model| model.is_lean)
    }

    fn prefers_patches(&self) -> bool {
        match self.host.setting("EDIT_TOOL").ok().flatten().unwrap_or_default().to_lowercase().as_str() {
            "edit" => false,
            "apply_patch" => true,
            _ => patch::is_known_to(&self.host.request(&GetModel {}).unwrap_or_default().name),
        }
    }

    /// As [`locate`](Self::locate), for what must be there. The error says what the model may have meant.
    fn locate_existing(&self, path: &str) -> Result<PathBuf> {
        let located = self.locate(path)?;
        match located.try_exists() {
            Ok(false) => Err(missing::explain(&located, &self.working_dir)),
            _ => Ok(located),
        }
    }

    /// The absolute form of a path from the model. `..` stays, as its meaning depends on links.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Error::invalid("the path is empty; name a file, or `.` for the working folder"));
        }
        // The model has seen its paths as Git's bash prints them.
        let on_windows = || brant_shell::of_git_bash(path, &std::env::temp_dir().to_string_lossy());
        let path = if cfg!(windows) { on_windows() } else { path.into() };
        Ok(std::path::absolute(self.working_dir.join(expand_home(path)))?)
    }
}
