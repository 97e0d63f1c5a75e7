//! The `skills` extension: folders of instructions, of which the prompt holds only a name and a description.

mod arguments;
mod command;
mod load;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_sdk::mcp::Prompt;
use brant_sdk::service::{GetBundles, Level};
use brant_sdk::{Host, Result};
pub use load::LoadSkill;

use crate::files::{children, places, read_start};
use crate::front_matter;

const MAIN_FILE: &str = "SKILL.md";
/// Each one adds to every request.
const MAX_SKILLS: usize = 500;

/// The skills by name, and so in the same order in every prompt.
pub struct Skills(BTreeMap<String, Skill>);

struct Skill {
    description: String,
    dir: PathBuf,
}

impl Skills {
    pub fn find(host: &Host, working_dir: &Path) -> Result<Self> {
        let mut skills = BTreeMap::new();
        let own = places(&host.info()?, working_dir, "skills").into_iter().map(|place| (String::new(), place));
        // The project's come last in the list, and win here as its other skills do.
        let bundles = host.request(&GetBundles {})?.bundles.into_iter().rev();
        let places = own.chain(bundles.map(|bundle| (format!("{}:", bundle.name), bundle.dir.join("skills"))));
        let mut dirs =
            places.flat_map(|(prefix, place)| skill_dirs(&place).into_iter().map(move |dir| (prefix.clone(), dir)));
        for (prefix, dir) in dirs.by_ref().take(MAX_SKILLS) {
            match describe(&dir) {
                Ok((name, description)) => drop(skills.entry(prefix + &name).or_insert(Skill { description, dir })),
                Err(error) => host.log(Level::Warning, format!("skipped {}: {error}", dir.join(MAIN_FILE).display())),
            }
        }
        if let Some((_, dir)) = dirs.next() {
            host.log(Level::Warning, format!("over {MAX_SKILLS} skills; skipped those from {} on", dir.display()));
        }
        Ok(Self(skills))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The skills as the user can call them up.
    pub fn prompts(&self) -> Vec<Prompt> {
        let prompt = |(name, skill): (&String, &Skill)| Prompt {
            name: name.clone(),
            description: skill.description.clone(),
            arguments: Vec::new(),
        };
        self.0.iter().map(prompt).collect()
    }

    pub fn instructions(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let list: String = self.0.iter().map(|(name, skill)| format!("\n- {name}: {}", skill.description)).collect();
        format!("When a task fits one of these skills, call load_skill first and follow what it says.{list}")
    }
}

fn skill_dirs(place: &Path) -> Vec<PathBuf> {
    let mut dirs = children(place);
    dirs.retain(|dir| dir.join(MAIN_FILE).symlink_metadata().is_ok());
    dirs
}

/// A skill's name and description.
fn describe(dir: &Path) -> Result<(String, String)> {
    let head = read_start(&dir.join(MAIN_FILE), front_matter::MAX_BYTES)?;
    front_matter::describe(&front_matter::decode(&head), &dir.file_name().unwrap_or_default().to_string_lossy())
}
