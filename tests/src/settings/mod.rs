//! Settings and secrets, through `config`, `secret`, `trust` and `info`.

mod brand;
#[cfg(windows)]
mod credential_manager;
mod encodings;
#[cfg(target_os = "linux")]
mod keyring;
mod near_misses;
mod projects;
mod reading;
mod secrets;
mod writing;

use crate::support::{Home, Output, as_on_unix};

const CONFIG: &str = ".config/brant/config.yaml";
const GOOSE_CONFIG: &str = ".config/goose/config.yaml";
const PROJECT_CONFIG: &str = "work/.brant/config.yaml";

fn home_with(file: &str, text: &str) -> Home {
    let home = Home::new();
    home.write(file, text);
    home
}

#[track_caller]
fn get(home: &Home, key: &str) -> String {
    home.brant(&["config", "get", key]).ok().stdout.trim_end().into()
}

/// The rows of one of `info`'s tables, with single spaces, and `~` for the home folder.
fn section(home: &Home, output: &Output, title: &str) -> Vec<String> {
    let text = as_on_unix(&output.stdout).replace(home.path("").to_str().unwrap(), "~/");
    let rows = text.lines().skip_while(|line| *line != title).skip(1).take_while(|line| !line.is_empty());
    rows.map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}
