//! The `load_skill` tool.

use std::collections::VecDeque;
use std::path::{Component, Path, PathBuf};

use brant_sdk::chat::Role;
use brant_sdk::mcp::PromptMessage;
use brant_sdk::{Call, Content, Context, Error, Preview, Result, Tool, ToolResult, text};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{MAIN_FILE, arguments, children, front_matter, read_start};
use crate::Platform;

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
        let (dir, file) = self.locate(platform)?;
        if let Some(file) = file {
            return Ok(ToolResult::text(text::decode(&read(&file).context(&self.name)?)));
        }
        let main = front_matter::decode(&read(&dir.join(MAIN_FILE)).context(&self.name)?);
        let (_, body) = front_matter::split(&main).context(&self.name)?;
        let body = arguments::substitute(body.trim(), self.args.as_deref().unwrap_or_default().trim())?;
        Ok(ToolResult::text(format!("{body}\n\nThe skill's folder is {}.{}", dir.display(), list_files(dir))))
    }

    fn preview(self, platform: &Platform, _call: &Call) -> Result<Preview> {
        let (dir, file) = self.locate(platform)?;
        let reads = vec![file.unwrap_or_else(|| dir.join(MAIN_FILE))];
        Ok(Preview { summary: self.name, reads, ..Preview::default() })
    }
}

impl LoadSkill {
    /// A skill as a message of the user's.
    pub fn prompt(platform: &Platform, call: &Call, name: String) -> Result<Vec<PromptMessage>> {
        let opening = Content::text(format!("Follow the skill `{name}`:"));
        let content = [opening].into_iter().chain(Self { name, args: None }.run(platform, call)?.content);
        Ok(content.map(|content| PromptMessage { role: Role::User, content }).collect())
    }

    /// The skill's folder, and the file in it if one is named.
    fn locate<'a>(&self, platform: &'a Platform) -> Result<(&'a Path, Option<PathBuf>)> {
        let Platform::Skills(skills) = platform else { return Err(Error::unsupported(Self::NAME)) };
        let (name, path) = self.name.split_once('/').unwrap_or((&self.name, ""));
        let Some(skill) = skills.0.get(name) else {
            let names = skills.0.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(Error::not_found(format_args!("there is no skill `{name}`; the skills are: {names}")));
        };
        let file = (!path.is_empty()).then(|| inside(&skill.dir, Path::new(path)));
        Ok((&skill.dir, file.transpose().context(&self.name)?))
    }
}

/// The real place of `path`, which neither `..` nor a link may take out of `dir`.
fn inside(dir: &Path, path: &Path) -> Result<PathBuf> {
    if path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
        let real = dir.join(path).canonicalize()?;
        if real.starts_with(dir.canonicalize()?) {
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
