//! The entry in the system's launcher, as freedesktop.org's Desktop Entry Specification has it.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use brant_sdk::service::HostInfo;
use brant_sdk::{Context, Error, Result};

use crate::icon;

pub fn install(info: &HostInfo) -> Result<()> {
    let (dir, name) = place(info)?;
    let scheme = format!("x-scheme-handler/{}", info.name);
    let entry = format!(
        "[Desktop Entry]\nType=Application\nName={}\nComment=An AI agent for the work on your computer\nIcon={}\n\
         Exec={} desktop %u\nTerminal=false\nCategories=Utility;\nMimeType={scheme};\nStartupWMClass={}\n",
        escape(&info.display_name),
        escape(&icon::save(info)?.to_string_lossy()),
        escape(&quote(&info.executable.to_string_lossy())),
        info.name,
    );
    let file = dir.join(&name);
    fs::create_dir_all(&dir).and_then(|()| fs::write(&file, entry)).context(file.display())?;
    writeln!(io::stdout(), "Added {}", file.display())?;
    // `xdg-mime` writes to this folder, and does not make it.
    fs::create_dir_all(xdg(info, "XDG_CONFIG_HOME", ".config"))?;
    let status = Command::new("xdg-mime").args(["default", &name, &scheme]).status();
    match status.context("links will not open the app until xdg-utils is installed: xdg-mime")?.success() {
        true => Ok(()),
        false => Err(Error::other("links will not open the app, as xdg-mime failed")),
    }
}

pub fn uninstall(info: &HostInfo) -> Result<()> {
    let (dir, name) = place(info)?;
    let file = dir.join(name);
    match fs::remove_file(&file) {
        Err(error) if error.kind() == ErrorKind::NotFound => writeln!(io::stdout(), "It was not installed")?,
        removed => {
            removed.context(file.display())?;
            writeln!(io::stdout(), "Removed {}", file.display())?;
        }
    }
    Ok(())
}

fn place(info: &HostInfo) -> Result<(PathBuf, String)> {
    if !cfg!(target_os = "linux") {
        return Err(Error::invalid("a launcher entry can be made on Linux only"));
    }
    Ok((xdg(info, "XDG_DATA_HOME", ".local/share").join("applications"), format!("{}.desktop", info.name)))
}

fn xdg(info: &HostInfo, variable: &str, default: &str) -> PathBuf {
    let given = env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    given.unwrap_or_else(|| info.home_dir.join(default))
}

/// One argument of `Exec`. Quotes are left off where they can be, as `xdg-open` does not read them.
fn quote(argument: &str) -> String {
    if argument.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return argument.into();
    }
    let escaped = ['\\', '"', '`', '$'].iter().fold(argument.to_owned(), |text, c| text.replace(*c, &format!("\\{c}")));
    format!("\"{}\"", escaped.replace('%', "%%"))
}

fn escape(value: &str) -> String {
    value.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r")
}
