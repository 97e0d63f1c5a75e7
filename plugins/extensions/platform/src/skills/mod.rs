//! The `skills` extension: folders of instructions, of which the prompt holds only a name and a description.

mod arguments;
mod front_matter;
mod load;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use brant_sdk::service::{GetBundles, HostInfo, Level};
use brant_sdk::{Error, Host, Result};
pub use load::LoadSkill;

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
        let own = places(&host.info()?, working_dir).into_iter().map(|place| (String::new(), place));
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

    pub fn instructions(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let list: String = self.0.iter().map(|(name, skill)| format!("\n- {name}: {}", skill.description)).collect();
        format!("When a task fits one of these skills, call load_skill first and follow what it says.{list}")
    }
}

/// Where skills lie. Of two with one name, the first wins.
fn places(info: &HostInfo, working_dir: &Path) -> Vec<PathBuf> {
    let goose = info.goose_config_dir.as_ref();
    let project = [Some(info.project_dir_name.as_str()), Some(".agents"), goose.map(|_| ".goose"), Some(".claude")];
    let parents = (project.into_iter().flatten().map(|name| working_dir.join(name)))
        .chain([info.config_dir.clone()])
        .chain([".agents", ".claude", ".config/agents"].map(|name| info.home_dir.join(name)))
        .chain(goose.into_iter().chain(&info.brand_dir).cloned());
    let mut places = Vec::new();
    for place in parents.map(|parent| parent.join("skills")) {
        // The working folder may be the home folder.
        if !places.contains(&place) {
            places.push(place);
        }
    }
    places
}

fn skill_dirs(place: &Path) -> Vec<PathBuf> {
    let mut dirs = children(place);
    dirs.retain(|dir| dir.join(MAIN_FILE).symlink_metadata().is_ok());
    dirs
}

/// What a folder holds, in order, hidden files aside.
fn children(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A skill's name and description.
fn describe(dir: &Path) -> Result<(String, String)> {
    let head = read_start(&dir.join(MAIN_FILE), front_matter::MAX_BYTES)?;
    front_matter::describe(&String::from_utf8_lossy(&head), &dir.file_name().unwrap_or_default().to_string_lossy())
}

fn read_start(path: &Path, limit: usize) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(Error::invalid("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
