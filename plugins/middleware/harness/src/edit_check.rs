//! Runs `EDIT_CHECK` on each file that a tool has written. The model hears what it finds, and what it changes.

use std::fs;
use std::path::{Path, PathBuf};

use brant_sdk::middleware::OnEdit;
use brant_sdk::path::RealPath;
use brant_sdk::text::floor_word_boundary;
use brant_sdk::{Call, Host, Middleware, Open, Result};
use brant_shell::Shell;

const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_QUOTED_BYTES: usize = 4000;

pub struct EditCheck {
    command: String,
    shell: Shell,
    working_dir: PathBuf,
}

impl Middleware for EditCheck {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self {
            command: host.setting("EDIT_CHECK")?.unwrap_or_default().trim().into(),
            shell: Shell::for_scripts(host.setting("SHELL")?.as_deref()),
            working_dir: open.working_dir,
        })
    }

    fn edit(&self, call: &Call, edit: OnEdit) -> Result<String> {
        let mut notes = Vec::new();
        for path in edit.paths.iter().filter(|path| self.covers(path)) {
            let name = path.strip_prefix(&self.working_dir).unwrap_or(path).display();
            let before = fs::read(path)?;
            // The path is an argument and no part of the script, as the model chose it.
            let spawn = self.shell.spawn_with_argument(&self.command, &path.to_string_lossy())?;
            let (exit, printed) = spawn.capture(call)?;
            if !exit.success() {
                let printed =
                    call.request(&brant_sdk::service::MaskText { text: printed, path: Some(path.clone()) })?.text;
                let printed = printed[..floor_word_boundary(&printed, MAX_QUOTED_BYTES)].trim_end();
                notes.push(format!("[The project's check of {name} ended with {exit}.]\n{printed}"));
            }
            if fs::read(path).ok() != Some(before) {
                notes.push(format!("[The project's check has changed {name}. Read it again before you edit it.]"));
            }
        }
        Ok(notes.join("\n"))
    }
}

impl EditCheck {
    /// A project's rules are not for the files of others.
    fn covers(&self, path: &Path) -> bool {
        let is_inside = path.real_path().is_ok_and(|real| real.starts_with(&self.working_dir));
        is_inside && path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
    }
}
