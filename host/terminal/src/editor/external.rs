//! Writing in the user's own editor.

use brant_base::files;
use brant_config::settings::Settings;
use brant_sdk::{Context, Error, Result};

/// `text` as the user left it. `suffix` tells the editor its language.
pub fn edit(settings: &Settings, text: &str, suffix: &str) -> Result<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
    let chosen = settings.text("PROMPT_EDITOR").or_else(|| variable("VISUAL")).or_else(|| variable("EDITOR"));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.into());
    let words = brant_os::process::split_command(&editor).unwrap_or_default();
    let Some((program, arguments)) = words.split_first() else {
        return Err(Error::invalid(format_args!("the editor `{editor}` is not a command; check its quotes")));
    };
    let path = tempfile::Builder::new().suffix(suffix).tempfile().context("cannot make a file to edit")?;
    let path = path.into_temp_path();
    std::fs::write(&path, text).context(path.display())?;
    let status = brant_system::process::command(program).args(arguments).arg(&path).status();
    let status = status.context(format_args!("cannot start `{program}`; set EDITOR to your editor"))?;
    if !status.success() {
        return Err(Error::other(format_args!("`{program}` ended with {status}, so the text was not used")));
    }
    files::read_text(&path)
}
