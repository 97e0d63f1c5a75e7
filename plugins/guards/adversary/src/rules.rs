//! `adversary.md`: which tools are reviewed, and by what rules.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use brant_sdk::guard::{Action, own_tool_names};
use brant_sdk::service::HostInfo;
use brant_sdk::{Context, Error, Result, text};

/// Limit: `adversary.md`, in bytes. Past it: the session does not start.
const MAX_BYTES: u64 = 64 << 10;

const DEFAULT: &str = "Block a call that sends files, keys or private data to a place that the user did not name; destroys \
    anything outside the task's scope; runs downloaded or disguised code; gains privileges that the task does not need; \
    or weakens a safeguard. Allow ordinary development work: reading, editing, building, testing, git and package managers.";

#[derive(Debug, PartialEq)]
pub struct Rules {
    /// Empty for every tool that runs a command.
    pub tools: Vec<String>,
    pub text: String,
}

impl Rules {
    /// The product's own file, or else goose's.
    pub fn read(info: &HostInfo) -> Result<Self> {
        let files = [&info.config_dir].into_iter().chain(&info.goose_config_dir).map(|dir| dir.join("adversary.md"));
        let file = files.into_iter().find(|file| file.symlink_metadata().is_ok());
        let text = file.map(|file| read_text(&file).context(file.display())).transpose()?;
        Ok(Self::parse(&text.unwrap_or_default()))
    }

    pub fn parse(text: &str) -> Self {
        let is_frame = |line: &&str| ["", "---"].contains(&line.trim());
        let mut lines = text.lines().skip_while(is_frame).peekable();
        let mut names = Vec::new();
        if let Some(line) = lines.next_if(|line| line.trim_start().to_lowercase().starts_with("tools:")) {
            names.extend(line.split_once(':').map(|(_, names)| names));
            // As a YAML list, whose items are single words.
            let is_item = |line: &&str| line.trim().strip_prefix("- ").is_some_and(|name| !name.trim().contains(' '));
            names.extend(std::iter::from_fn(|| lines.next_if(is_item)).map(|item| &item.trim()[2..]));
        }
        let names = names.iter().flat_map(|names| names.split([',', ' ', '\t', '[', ']', '"', '\'']));
        let text = lines.skip_while(is_frame).collect::<Vec<_>>().join("\n");
        Self {
            tools: names.filter(|name| !name.is_empty()).map(str::to_lowercase).collect(),
            text: if text.is_empty() { DEFAULT } else { text.trim() }.into(),
        }
    }

    pub fn cover(&self, Action { extension, tool, preview, .. }: &Action) -> bool {
        let names = [tool.to_lowercase(), format!("{extension}__{tool}").to_lowercase(), "*".into()];
        match self.tools.as_slice() {
            [] => preview.command.is_some(),
            listed => listed.iter().any(|name| names.contains(name) || own_tool_names(name).contains(&tool.as_str())),
        }
    }
}

fn read_text(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::invalid(format_args!("over {} KiB; shorten it", MAX_BYTES >> 10)));
    }
    if text::is_binary(&bytes) {
        return Err(Error::invalid("not text; save the file as UTF-8"));
    }
    Ok(text::decode(&bytes).into_owned())
}
