//! The `skills` extension: folders of instructions, of which the prompt holds only a name and a description.

mod arguments;
mod claude_code;
mod command;
mod load;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_sdk::mcp::{Prompt, PromptArgument};
use brant_sdk::service::{Bundle, Level};
use brant_sdk::{Host, Result};
pub use load::LoadSkill;

use crate::files::{bundles, children, places, read_start, with_bundles};
use crate::front_matter;

const MAIN_FILE: &str = "SKILL.md";
/// Limit: skills. Past it: the rest are skipped, with a warning.
/// Each one adds to every request.
const MAX_SKILLS: usize = 500;
/// The one argument of a skill as a prompt: all that follows its name.
const ARGUMENT: &str = "arguments";
/// How much of a command's first line describes it.
const MAX_SUMMARY_CHARS: usize = 100;

/// The skills by name, and so in the same order in every prompt.
pub struct Skills(BTreeMap<String, Skill>);

struct Skill {
    description: String,
    /// Its `SKILL.md`, or a command's only file.
    file: PathBuf,
    /// The folder of its other files. A command has none.
    dir: Option<PathBuf>,
    bundle_dir: Option<PathBuf>,
    /// What the user should type after its name.
    hint: String,
    /// Whether the model is told of it. The user can call up any.
    is_for_model: bool,
}

impl Skills {
    pub fn find(host: &Host, working_dir: &Path) -> Result<Self> {
        let mut skills = BTreeMap::new();
        let skip = |file: &Path, error| host.log(Level::Warning, format!("skipped {}: {error}", file.display()));
        let bundles = bundles(host)?;
        let places = with_bundles(places(&host.info()?, working_dir, "skills"), &bundles, "skills");
        let mut dirs = places.iter().flat_map(|it| skill_dirs(&it.1).into_iter().map(move |dir| (it, dir)));
        for ((prefix, place), dir) in dirs.by_ref().take(MAX_SKILLS) {
            let bundle_dir = place.parent().filter(|_| !prefix.is_empty());
            match read_skill(&dir, bundle_dir) {
                Ok((name, skill)) => drop(skills.entry(format!("{prefix}{name}")).or_insert(skill)),
                Err(error) => skip(&dir.join(MAIN_FILE), error),
            }
        }
        if let Some((_, dir)) = dirs.next() {
            host.log(Level::Warning, format!("over {MAX_SKILLS} skills; skipped those from {} on", dir.display()));
        }
        for (prefix, bundle) in &bundles {
            let mut commands = claude_code::command_files(bundle).into_iter();
            for (name, file) in commands.by_ref().take(MAX_SKILLS) {
                match read_command(&file, bundle) {
                    Ok(command) => drop(skills.entry(format!("{prefix}{name}")).or_insert(command)),
                    Err(error) => skip(&file, error),
                }
            }
            if let Some((_, file)) = commands.next() {
                host.log(Level::Warning, format!("over {MAX_SKILLS} commands; skipped from {} on", file.display()));
            }
        }
        Ok(Self(skills))
    }

    /// Those that the model may load.
    fn for_model(&self) -> impl Iterator<Item = (&String, &Skill)> {
        self.0.iter().filter(|(_, skill)| skill.is_for_model)
    }

    /// Whether `load_skill` has a use: for a skill, or for the files of one that the user has called up.
    pub fn needs_tool(&self) -> bool {
        self.0.values().any(|skill| skill.dir.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The skills as the user can call them up.
    pub fn prompts(&self) -> Vec<Prompt> {
        let prompt = |(name, skill): (&String, &Skill)| Prompt {
            name: name.clone(),
            description: skill.description.clone(),
            arguments: vec![PromptArgument { name: ARGUMENT.into(), description: skill.hint.clone(), required: false }],
        };
        self.0.iter().map(prompt).collect()
    }

    pub fn instructions(&self) -> String {
        let list: String = self.for_model().map(|(name, skill)| format!("\n- {name}: {}", skill.description)).collect();
        if list.is_empty() {
            return list;
        }
        format!("When a task fits one of these skills, call load_skill first and follow what it says.{list}")
    }
}

fn skill_dirs(place: &Path) -> Vec<PathBuf> {
    let mut dirs = children(place);
    dirs.retain(|dir| dir.join(MAIN_FILE).symlink_metadata().is_ok());
    dirs
}

/// A skill, with its name.
fn read_skill(dir: &Path, bundle_dir: Option<&Path>) -> Result<(String, Skill)> {
    let file = dir.join(MAIN_FILE);
    let start = front_matter::decode(&read_start(&file, front_matter::MAX_BYTES)?);
    let (name, description) = front_matter::describe(&start, &dir.file_name().unwrap_or_default().to_string_lossy())?;
    let (head, _) = front_matter::split(&start)?;
    let skill = Skill {
        description,
        file,
        dir: Some(dir.into()),
        bundle_dir: bundle_dir.map(Into::into),
        hint: front_matter::word(head, "argument-hint").unwrap_or_default(),
        is_for_model: front_matter::word(head, "disable-model-invocation").is_none_or(|value| value != "true"),
    };
    Ok((name, skill))
}

fn read_command(file: &Path, bundle: &Bundle) -> Result<Skill> {
    claude_code::check_stays_inside(file, bundle)?;
    let start = front_matter::decode(&read_start(file, front_matter::MAX_BYTES)?);
    let (head, body) = claude_code::split(&start)?;
    let first_line = body.trim_start_matches(['#', ' ', '\n']).lines().next().unwrap_or_default();
    Ok(Skill {
        description: front_matter::description(head).unwrap_or(first_line.chars().take(MAX_SUMMARY_CHARS).collect()),
        file: file.into(),
        dir: None,
        bundle_dir: Some(bundle.dir.clone()),
        hint: front_matter::word(head, "argument-hint").unwrap_or_default(),
        is_for_model: false,
    })
}
