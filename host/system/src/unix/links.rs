//! The links of an installation: to its current version, and from its command.

use std::fs;
use std::io::Result;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Makes `link` lead to `target`, in one step.
pub fn point(link: &Path, target: &Path) -> Result<()> {
    let draft = link.with_extension("new");
    let _left_by_an_interruption = fs::remove_file(&draft);
    symlink(target, &draft)?;
    fs::rename(draft, link)
}

pub fn target(link: &Path) -> Result<PathBuf> {
    fs::read_link(link)
}

/// Makes `command` run `program` within whatever `link` leads to, and gives the file that it made.
pub fn link_command(command: &Path, link: &Path, program: &str) -> Result<PathBuf> {
    point(command, &link.join(program)).map(|()| command.into())
}
