//! The files of a brand's own that its distribution holds.

use std::fs;
use std::path::{Component, Path, PathBuf};

use brant_config::brand::{self, Brand};
use brant_sdk::{Context, Error, Result};
use serde_json::Value;

use crate::tree::{Entry, Tree};

/// The brand's file and all that it points to, each where the running program will look for it.
pub fn own_files(brand: &Brand) -> Result<Tree> {
    let dir = brand.file().with_file_name("");
    let mut tree = Tree::default();
    tree.add(brand::FILE_NAME, brand.yaml.as_str())?;
    let singles: [(&[&str], &[PathBuf]); 5] = [
        (&["system_prompt"], brand.system_prompt.as_slice()),
        (&["logo"], brand.logo.as_slice()),
        (&["policy", "plugin_lock"], brand.policy.plugin_lock.as_slice()),
        (&["policy", "publishers"], brand.policy.publishers.as_deref().unwrap_or_default()),
        (&["live_policy", "keys"], brand.live_policy.as_ref().map_or(&[], |source| &source.keys)),
    ];
    for (key, path) in singles.iter().flat_map(|(key, paths)| paths.iter().map(move |path| (key, path))) {
        let added = slashed(path).and_then(|name| tree.insert(name, Entry::read(&dir.join(path))?));
        added.map_err(|error| brand.fault(key, error))?;
    }
    for (key, source, shipped) in brand.shipped_whole() {
        let source = dir.join(source);
        let mut add_all = || {
            for path in if source.is_file() { vec![source.clone()] } else { files_under(&source)? } {
                let name = slashed(&shipped.join(path.strip_prefix(&source).unwrap_or(&path)))?;
                tree.insert(name, Entry::read(&path)?)?;
            }
            Ok(())
        };
        add_all().map_err(|error: Error| brand.fault(&[key], error))?;
    }
    check_default_paths(brand, &tree)?;
    Ok(tree)
}

/// A server's program or a command's recipe that is not shipped would be looked for in each user's working folder.
fn check_default_paths(brand: &Brand, tree: &Tree) -> Result<()> {
    let dir = brand.file().with_file_name("");
    let is_there = |shipped: PathBuf| tree.files.keys().any(|name| Path::new(name).starts_with(&shipped));
    for (key, value) in &brand.defaults {
        for (field, text) in texts(key, value) {
            let field = field.to_lowercase();
            let (_, text) = brand::split_option(text);
            let takes_paths = field == "args" || field.ends_with("_file") || field.ends_with("_file_path");
            let is_brands = dir.join(text).is_file() || brand.files.iter().any(|path| path.ends_with(text));
            if takes_paths && !text.is_empty() && !text.contains('/') && is_brands {
                let problem = format!("{text} would be looked for in each user's project; for yours, write ./{text}");
                return Err(brand.fault(&["defaults", key], problem));
            }
            let is_relative = Path::new(text).is_relative() && !text.starts_with(['~', '$']);
            let shipped = if field == "recipe_path" { brand.shipped_recipe(text) } else { brand.shipped_path(text) };
            let must_be_shipped = match field.as_str() {
                _ if field.ends_with("edit_check") => false,
                // At the top, this is the setting that lists more folders of recipes.
                "recipe_path" if !key.eq_ignore_ascii_case("recipe_path") => is_relative,
                "cmd" => is_relative && text.contains('/'),
                _ => shipped.is_some() || (is_relative && text.contains('/') && dir.join(text).is_file()),
            };
            if must_be_shipped && !shipped.is_some_and(is_there) {
                let problem = format!("the brand ships no {text}; check its spelling, or list its folder in `files`");
                return Err(brand.fault(&["defaults", key], problem));
            }
        }
    }
    Ok(())
}

/// Each text in `value`, with the key that holds it or its list.
fn texts<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a str)> {
    match value {
        Value::String(text) => vec![(key, text)],
        Value::Array(items) => items.iter().flat_map(|item| texts(key, item)).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, value)| texts(key, value)).collect(),
        _ => Vec::new(),
    }
}

/// All files at any depth, but for hidden ones.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).context(folder.display())? {
        let entry = entry?;
        match entry.file_type()? {
            _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
            kind if kind.is_dir() => found.extend(files_under(&entry.path())?),
            kind if kind.is_file() => found.push(entry.path()),
            _ => return Err(Error::invalid("not a plain file; copy it here")).context(entry.path().display()),
        }
    }
    Ok(found)
}

fn slashed(path: &Path) -> Result<String> {
    let parts = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
        Component::Normal(name) => Ok(name.to_string_lossy()),
        _ => Err(Error::invalid(format_args!("{} is outside the brand's folder; copy it in", path.display()))),
    });
    Ok(parts.collect::<Result<Vec<_>>>()?.join("/"))
}
