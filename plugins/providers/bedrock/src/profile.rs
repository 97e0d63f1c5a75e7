//! One profile of AWS's `config` and `credentials` files.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use brant_sdk::path::expand_home_to;
use brant_sdk::{Context, Host, Result};

pub struct Profile {
    pub name: String,
    values: HashMap<String, String>,
}

impl Profile {
    /// The profile that `AWS_PROFILE` names. It is empty if no file has it.
    pub fn load(host: &Host) -> Result<Self> {
        let name = host.setting("AWS_PROFILE")?.unwrap_or_else(|| "default".into());
        let (config, credentials) =
            (read(host, "AWS_CONFIG_FILE", "config")?, read(host, "AWS_SHARED_CREDENTIALS_FILE", "credentials")?);
        let in_config = |title: &str| match title.strip_prefix("profile ") {
            Some(rest) => rest.trim().trim_matches(['"', '\'']) == name,
            None => title == "default" && name == "default",
        };
        let values = section(&config, in_config).chain(section(&credentials, |title| title == name)).collect();
        Ok(Self { name, values })
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.values.get(key).cloned()
    }
}

fn read(host: &Host, setting: &str, name: &str) -> Result<String> {
    let home = host.info()?.home_dir;
    let path = PathBuf::from(host.setting(setting)?.unwrap_or_else(|| format!("~/.aws/{name}")));
    let path = expand_home_to(path, &home);
    match brant_sdk::text::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        other => other.context(format_args!("cannot read {}", path.display())),
    }
}

/// The keys of the sections that are `wanted`. A line indented below a key belongs to that key, and is skipped.
fn section(file: &str, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (String, String)> {
    let (mut inside, mut key_indent) = (false, usize::MAX);
    file.lines().filter_map(move |line| {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if let Some((title, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (inside, key_indent) = (wanted(title.trim()), usize::MAX);
            return None;
        }
        let is_key = inside && indent <= key_indent && !line.starts_with(['#', ';']);
        let (key, value) = line.split_once(['=', ':']).filter(|_| is_key)?;
        key_indent = indent;
        (!value.trim().is_empty()).then(|| (key.trim().to_lowercase(), value.trim().into()))
    })
}
