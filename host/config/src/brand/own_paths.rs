//! The paths in a brand's defaults and policy, which start at the brand wherever it is installed.

use std::path::{Component, Path, PathBuf, is_separator};

use serde_json::Value;

use super::Brand;

/// What may follow a recipe's bare name.
const RECIPE_ENDINGS: [&str; 4] = ["", ".yaml", ".yml", ".json"];

impl Brand {
    /// Each folder or file that is shipped whole: its key, its path as written, and its path in a distribution.
    pub fn shipped_whole(&self) -> Vec<(&'static str, PathBuf, PathBuf)> {
        let mut shipped = Vec::new();
        for (key, folder) in [
            ("recipes", &self.recipes),
            ("skills", &self.skills),
            ("tutorials", &self.tutorials),
            ("bundles", &self.bundles),
            ("notices", &self.notices),
        ] {
            shipped.extend(folder.iter().map(|folder| (key, without_dots(folder), key.into())));
        }
        shipped.extend(self.files.iter().map(|path| ("files", without_dots(path), without_dots(path))));
        shipped
    }

    /// The path in a distribution of what `written` names, if that lies in something that is shipped.
    /// A word with no slash is never a path: it is a program on the `PATH`, or just a word.
    pub fn shipped_path(&self, written: &str) -> Option<PathBuf> {
        if !written.contains(is_separator) {
            return None;
        }
        let written = without_dots(Path::new(written));
        let mut places = self.shipped_whole().into_iter().filter(|(_, source, _)| !source.as_os_str().is_empty());
        places.find_map(|(_, source, shipped)| Some(without_dots(&shipped.join(written.strip_prefix(source).ok()?))))
    }

    /// The same for a slash command's recipe, which may also go by its bare name.
    pub fn shipped_recipe(&self, written: &str) -> Option<PathBuf> {
        if written.contains(is_separator) {
            return self.shipped_path(written);
        }
        let dir = self.dir.as_ref()?;
        // The author's folder may have another name than the distribution's.
        let folders = [dir.join(self.recipes.as_ref()?), dir.join("recipes")];
        let mut names = RECIPE_ENDINGS.iter().map(|ending| format!("{written}{ending}"));
        let name = names.find(|name| folders.iter().any(|folder| folder.join(name).is_file()))?;
        Some(Path::new("recipes").join(name))
    }

    /// `written` as an absolute path, if it names something that is shipped.
    pub(crate) fn anchored(&self, written: &str) -> Option<String> {
        let (option, path) = split_option(written);
        Some(format!("{option}{}", self.absolute(&self.shipped_path(path)?)?))
    }

    /// Makes each such path in a default absolute. `key` is the one that holds `value`, in lower case.
    pub(crate) fn anchor_default(&self, key: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                for (key, value) in fields {
                    self.anchor_default(&key.to_lowercase(), value);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.anchor_default(key, item);
                }
            }
            Value::String(text) => {
                let anchored = match key {
                    "recipe_path" => self.shipped_recipe(text).and_then(|path| self.absolute(&path)),
                    _ if key.ends_with("edit_check") => self.anchored_command(text),
                    _ => self.anchored(text),
                };
                if let Some(anchored) = anchored {
                    *text = anchored;
                }
            }
            _ => {}
        }
    }

    /// A line for a shell, in which each path is quoted, as the brand's folder may have a space in its name.
    fn anchored_command(&self, line: &str) -> Option<String> {
        let mut words = Vec::new();
        for word in line.split(' ') {
            words.push(match self.anchored(word) {
                // Git's bash, PowerShell and cmd all read this alike.
                Some(path) if cfg!(windows) && !path.contains(['$', '`']) => format!("\"{}\"", path.replace('\\', "/")),
                Some(path) => shlex::try_quote(&path).ok()?.into_owned(),
                None => word.to_owned(),
            });
        }
        Some(words.join(" "))
    }

    /// Sessions store these paths, so in an installation they lead through the link that outlasts an update.
    fn absolute(&self, shipped: &Path) -> Option<String> {
        let dir = self.dir.as_ref()?;
        let versions = dir.ancestors().nth(3).filter(|folder| folder.ends_with("versions"));
        let lasting = versions.map(|versions| versions.with_file_name("current").join("share").join(&self.name));
        let dir = lasting.as_ref().filter(|lasting| lasting.is_dir()).unwrap_or(dir);
        Some(without_dots(&dir.join(shipped)).display().to_string())
    }
}

/// `--config=` and `a/b.json` for `--config=a/b.json`. Any other word is all path.
pub fn split_option(word: &str) -> (&str, &str) {
    let end_of_option = word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1);
    word.split_at(end_of_option)
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
