//! What Claude Code's skills and commands expect: files in `commands`, and its variables.

use std::path::{Path, PathBuf};

use brant_sdk::front_matter::{self, FrontMatter};
use brant_sdk::path::RealPath;
use brant_sdk::service::Bundle;
use brant_sdk::{Error, Result};

use crate::files::{USERS_BUNDLE, files_below, is_claude_folder};

/// A bundle's commands, each with its name: `a/b.md` is `a:b`.
pub fn command_files(bundle: &Bundle) -> Vec<(String, PathBuf)> {
    let dir = bundle.dir.join("commands");
    let mut found = Vec::new();
    for file in files_below(&dir).into_iter().filter(|file| is_markdown(file)) {
        let stem = file.strip_prefix(&dir).unwrap_or(&file).with_extension("");
        if !stem.file_name().is_some_and(|name| name.eq_ignore_ascii_case("readme")) {
            found.push((stem.to_string_lossy().replace(std::path::MAIN_SEPARATOR, ":"), file));
        }
    }
    found
}

/// Any text can be a command, so a project's link must not make one of a private file.
pub fn check_stays_inside(file: &Path, bundle: &Bundle) -> Result<()> {
    if bundle.name == USERS_BUNDLE && is_claude_folder(bundle) {
        return Ok(());
    }
    let boundary = bundle.dir.parent().filter(|_| is_claude_folder(bundle)).unwrap_or(&bundle.dir);
    let real = file.real_path()?;
    if is_markdown(&real) && real.starts_with(boundary.real_path()?) {
        return Ok(());
    }
    Err(Error::denied(format_args!("a link must lead to a Markdown file within {}", boundary.display())))
}

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
}

/// A command's front matter, which is optional, and its body.
pub fn split(file: &str) -> Result<(&str, &str)> {
    if matches!(front_matter::split(file), FrontMatter::Absent) {
        Ok(("", file))
    } else {
        crate::front_matter::split(file)
    }
}

pub fn fill_folders(body: &str, dir: &Path, bundle_dir: Option<&Path>) -> String {
    let body = body.replace("${CLAUDE_SKILL_DIR}", &dir.to_string_lossy());
    match bundle_dir {
        Some(root) => body.replace("${CLAUDE_PLUGIN_ROOT}", &root.to_string_lossy()),
        None => body,
    }
}

/// It has counted a command's words from `$1`, and now does from `$0`. Only a `$0` shows which a file means.
pub fn counts_from_zero(file: &Path, body: &str) -> bool {
    let is_price = |rest: &str| rest.trim_start_matches(['.', ',']).starts_with(|c: char| c.is_ascii_digit());
    file.iter().any(|name| name == ".claude") && body.split("$0").skip(1).any(|rest| !is_price(rest))
}

/// It runs these before the model sees the text. Here the model runs them, so that each is judged like any command.
pub fn note_on_commands(body: &str) -> &'static str {
    let has_command = body.split_whitespace().any(|word| word.starts_with("!`") || word == "```!");
    if has_command {
        "\n\nEach command marked with ! above stands for its output. Run those commands first."
    } else {
        ""
    }
}
