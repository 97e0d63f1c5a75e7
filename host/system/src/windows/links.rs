//! A symbolic link takes privileges here, so a link is a text file, and the command a batch file that reads it.

use std::fs::{self, File};
use std::io::{Result, Write};
use std::path::{Path, PathBuf};

/// Makes `link` lead to `target`, in one step.
pub fn point(link: &Path, target: &Path) -> Result<()> {
    let draft = link.with_extension("new");
    let mut file = File::create(&draft)?;
    write!(file, "{}", target.display())?;
    file.sync_all()?;
    drop(file);
    fs::rename(draft, link)
}

pub fn target(link: &Path) -> Result<PathBuf> {
    fs::read_to_string(link).map(PathBuf::from)
}

/// Makes `command` run `program` within whatever `link` leads to, and gives the file that it made.
pub fn link_command(command: &Path, link: &Path, program: &str) -> Result<PathBuf> {
    // Relative to the batch file, whose code page could not spell every prefix.
    let root = format!(r"%~dp0..\lib\{}", command.file_name().unwrap_or_default().display());
    let link = link.file_name().unwrap_or_default().display();
    let program = program.replace('/', r"\");
    let path = command.with_extension("cmd");
    // The link is closed before the program starts, which may be about to replace it.
    let read_link = format!("@for /f \"usebackq\" %%v in (\"{root}\\{link}\") do @set \"LINKED_VERSION=%%v\"");
    fs::write(&path, format!("@setlocal\r\n{read_link}\r\n@\"{root}\\%LINKED_VERSION%\\{program}\" %*\r\n"))?;
    Ok(path)
}
