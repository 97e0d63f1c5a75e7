//! Servers as people type them: in a flag, a slash command, or a config copied from a guide.

use std::collections::BTreeMap;
use std::path::Path;

use brant_config::settings::{ExtensionConfig, ExtensionKind};
use brant_os::process::split_command;
use brant_sdk::{Error, Result};

use super::target::parse_url;

/// Reads `[name:]VARIABLE=value command arguments`. The name defaults to the command's, numbered if it is `taken`.
pub fn from_command_line(line: &str, taken: &[ExtensionConfig]) -> Result<ExtensionConfig> {
    // One letter before a backslash is a drive.
    let is_name =
        |(name, rest): &(&str, &str)| is_word(name, "_-.") && !rest.starts_with('\\') && !rest.starts_with("//");
    let named = line.trim().split_once(':').filter(is_name);
    let mut words = split_command(named.map_or(line, |(_, rest)| rest))?;
    let envs = take_variables(&mut words);
    let mut words = words.into_iter();
    let cmd = words
        .next()
        .ok_or_else(|| Error::invalid("name the server's command: [name:]VARIABLE=value command arguments"))?;
    if cmd.starts_with("http://") || cmd.starts_with("https://") {
        return Err(Error::invalid("this is an address, not a command; use --with-streamable-http-extension"));
    }
    let default = || unused(&Path::new(&cmd).file_name().unwrap_or_default().to_string_lossy(), taken);
    let name = named.map_or_else(default, |(name, _)| name.into());
    Ok(ExtensionConfig::new(
        name,
        ExtensionKind::Stdio { cmd, args: words.collect(), envs, env_keys: Vec::new(), cwd: None },
    ))
}

/// Takes each `VARIABLE=value` off the start of a command.
pub fn take_variables(words: &mut Vec<String>) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    while let Some((name, value)) =
        words.first().and_then(|word| word.split_once('=')).filter(|(name, _)| is_word(name, "_"))
    {
        variables.insert(name.to_owned(), value.to_owned());
        words.remove(0);
    }
    variables
}

/// Reads `URL [timeout=SECONDS]`. The name is made from the address.
pub fn from_url(line: &str, taken: &[ExtensionConfig]) -> Result<ExtensionConfig> {
    let mut words = line.split_whitespace();
    let uri = words.next().unwrap_or_default();
    let url = parse_url(uri)?;
    let seconds = |word: &str| {
        let seconds = word.strip_prefix("timeout=").and_then(|seconds| seconds.parse().ok());
        seconds
            .ok_or_else(|| Error::invalid(format_args!("expected `timeout=SECONDS` after the address, not `{word}`")))
    };
    let timeout = words.map(seconds).collect::<Result<Vec<u64>>>()?.pop();
    let port = url.port().map(|port| format!("_{port}")).unwrap_or_default();
    let name = ExtensionConfig::key_of(&format!("{}{port}{}", url.host_str().unwrap_or_default(), url.path()));
    let name = unused(name.trim_matches('_'), taken);
    super::convert(serde_json::json!({"type": "streamable_http", "name": name, "uri": uri, "timeout": timeout}))
}

/// Takes apart what was typed as one word: `cmd: npx -y server`, or `args: [-y server]`, which lacks its comma.
pub fn mend(config: &ExtensionConfig, dir: &Path) -> Result<ExtensionConfig> {
    let mut config = config.clone();
    let ExtensionKind::Stdio { cmd, args, .. } = &mut config.kind else { return Ok(config) };
    let first_of_several = |text: &str| text.trim().split_once(char::is_whitespace).map(|(first, _)| first.to_owned());
    match args.as_slice() {
        [] if first_of_several(cmd).is_some() && !dir.join(&cmd).exists() => {
            let mut words = split_command(cmd)?.into_iter();
            *cmd = words.next().unwrap_or_default();
            *args = words.collect();
        }
        [only] if first_of_several(only).is_some_and(|first| first.starts_with('-') && !first.contains('=')) => {
            *args = split_command(only)?
        }
        _ => {}
    }
    Ok(config)
}

fn is_word(text: &str, others: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

fn unused(wanted: &str, taken: &[ExtensionConfig]) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while taken.iter().any(|config| config.key() == ExtensionConfig::key_of(&name)) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}
