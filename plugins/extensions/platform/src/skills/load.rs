//! The `load_skill` tool.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use brant_sdk::chat::Role;
use brant_sdk::mcp::{GetPrompt, PromptMessage};
use brant_sdk::path::RealPath;
use brant_sdk::{Call, Content, Context, Error, Preview, Result, Tool, ToolResult, text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{ARGUMENT, MAIN_FILE, Skill, arguments, children, claude_code, front_matter, read_start};
use crate::Platform;

/// Limit: a file for `load_skill`, in bytes. Past it: refused, with its path.
const MAX_FILE_BYTES: usize = 256 << 10;
/// How many files and folders are looked at for the list.
const MAX_LISTED: usize = 200;

/// Load a skill's instructions, or one of its files.
#[derive(Deserialize, JsonSchema)]
pub struct LoadSkill {
    /// `skill`, or `skill/path` for a file.
    name: String,
    /// The user's arguments for the skill.
    args: Option<String>,
}

impl Tool<Platform> for LoadSkill {
    const NAME: &'static str = "load_skill";
    const READ_ONLY: bool = true;
    const LASTING: bool = true;

    fn run(self, platform: &Platform, _call: &Call) -> Result<ToolResult> {
        let (skill, file) = self.locate(platform)?;
        if let Some(file) = file {
            return Ok(ToolResult::text(text::decode(&read(&file).context(&self.name)?)));
        }
        if !skill.is_for_model {
            return Err(Error::denied(format_args!("only the user can call up `{0}`, by typing /{0}", self.name)));
        }
        Ok(ToolResult::text(skill.text(self.args.as_deref().unwrap_or_default()).context(&self.name)?))
    }

    fn preview(self, platform: &Platform, _call: &Call) -> Result<Preview> {
        let (skill, file) = self.locate(platform)?;
        let reads = vec![file.unwrap_or_else(|| skill.file.clone())];
        Ok(Preview { summary: self.name, reads, ..Preview::default() })
    }
}

impl LoadSkill {
    /// A skill as a message of the user's.
    pub fn prompt(platform: &Platform, GetPrompt { name, arguments }: GetPrompt) -> Result<Vec<PromptMessage>> {
        let skill = find(platform, &name)?;
        let mut texts = Vec::new();
        if skill.dir.is_some() {
            texts.push(format!("Follow the skill `{name}`:"));
        }
        texts.push(skill.text(arguments.get(ARGUMENT).map_or("", String::as_str)).context(&name)?);
        Ok(texts.into_iter().map(|text| PromptMessage { role: Role::User, content: Content::text(text) }).collect())
    }

    /// The skill, and the file in its folder if one is named.
    fn locate<'a>(&self, platform: &'a Platform) -> Result<(&'a Skill, Option<PathBuf>)> {
        let (name, path) = self.name.split_once('/').unwrap_or((&self.name, ""));
        let skill = find(platform, name)?;
        let file = skill.dir.as_ref().filter(|_| !path.is_empty()).map(|dir| inside(dir, Path::new(path)));
        Ok((skill, file.transpose().context(&self.name)?))
    }
}

impl Skill {
    /// Its body, with the arguments filled in, and what else the model needs in order to follow it.
    fn text(&self, args: &str) -> Result<String> {
        let main = front_matter::decode(&read(&self.file)?);
        let (_, body) = if self.dir.is_some() { front_matter::split(&main)? } else { claude_code::split(&main)? };
        let first_number = if claude_code::counts_from_zero(&self.file, body) { 0 } else { 1 };
        let note = claude_code::note_on_commands(body);
        let folder = self.file.parent().unwrap_or(&self.file);
        let body = claude_code::fill_folders(body.trim(), folder, self.bundle_dir.as_deref());
        let body = arguments::substitute(&body, args.trim(), first_number)? + note;
        Ok(match &self.dir {
            Some(dir) => format!("{body}\n\nThe skill's folder is {}.{}", dir.display(), list_files(dir)),
            None => body,
        })
    }
}

fn find<'a>(platform: &'a Platform, name: &str) -> Result<&'a Skill> {
    let Platform::Skills(skills) = platform else { return Err(Error::unsupported(LoadSkill::NAME)) };
    skills.0.get(name).ok_or_else(|| {
        let names = skills.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Error::not_found(format_args!("there is no skill `{name}`; the skills are: {names}"))
    })
}

/// The real place of `path`, which neither `..` nor a link may take out of `dir`.
fn inside(dir: &Path, path: &Path) -> Result<PathBuf> {
    if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let real = dir.join(path).real_path()?;
        if real.starts_with(dir.real_path()?) {
            return Ok(real);
        }
    }
    Err(Error::denied("the path must stay within the skill's folder"))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = read_start(path, MAX_FILE_BYTES + 1)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Error::invalid(format_args!("{} is over 256 KiB; read it in parts", path.display())));
    }
    if text::is_binary(&bytes) {
        return Err(Error::invalid(format_args!("{} is not text", path.display())));
    }
    Ok(bytes)
}

/// The skill's other files, the shallowest first. Links to folders are not entered.
fn list_files(dir: &Path) -> String {
    let (mut queue, mut list) = (VecDeque::from(children(dir)), String::new());
    queue.retain(|path| !path.ends_with(MAIN_FILE));
    for _ in 0..MAX_LISTED {
        let Some(path) = queue.pop_front() else { break };
        if path.is_dir() && !path.is_symlink() {
            queue.extend(children(&path));
        } else {
            list += &format!("\n- {}", path.strip_prefix(dir).unwrap_or(&path).display());
        }
    }
    if !queue.is_empty() {
        list += "\n(and more)";
    }
    if list.is_empty() { list } else { format!(" Load its other files as `skill/path`:{list}") }
}
