//! Changing a YAML file's values while its comments and layout stay.

use std::path::Path;

use brant_base::files;
use brant_sdk::{Error, Result};
use serde_json::{Map, Value};
use yaml_edit::{Mapping, YamlFile};

use crate::values::document::Document;

pub(super) type Values = Map<String, Value>;

/// Has `change` edit the values in `path`, under a lock, and tells whether it did. A broken file is left alone.
pub fn update(path: &Path, change: impl FnOnce(&mut Values) -> Result<()>) -> Result<bool> {
    let _lock = files::lock(path)?;
    let old = Document::parse(files::optional(files::read_text(path))?.unwrap_or_default(), path)?;
    let mut values = old.values.clone();
    change(&mut values)?;
    if values == old.values {
        return Ok(false);
    }
    // An anchor, for one, can make an edit reach further than was meant.
    let is_faithful = |text: &String| Document::parse(text.clone(), path).is_ok_and(|new| new.values == values);
    let text = rewrite(&old, &values).filter(is_faithful).ok_or_else(|| {
        Error::invalid(format_args!("{}: this change would disturb other values; make it by hand", path.display()))
    })?;
    files::rewrite_text(path, &text)?;
    Ok(true)
}

fn rewrite(old: &Document, new: &Values) -> Option<String> {
    let mut text = old.text.replace("\r\n", "\n");
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    let file: YamlFile = text.parse().ok()?;
    match file.document().and_then(|document| document.as_mapping()) {
        Some(mapping) => {
            apply(&mapping, &old.values, new)?;
            text = file.to_string();
        }
        None => text += &serde_yaml::to_string(new).ok()?,
    }
    Some(text)
}

fn apply(mapping: &Mapping, old: &Values, new: &Values) -> Option<()> {
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (mapping.get_mapping(key), old.get(key), value) {
            (Some(inner), Some(Value::Object(old)), Value::Object(new)) if !old.is_empty() && !new.is_empty() => {
                apply(&inner, old, new)?;
            }
            _ => {
                // JSON is YAML that fits anywhere, as a block does not.
                let is_one_line = mapping.is_flow_style() || value.as_str().is_some_and(|text| text.contains('\n'));
                let written = if is_one_line { value.to_string() } else { serde_yaml::to_string(value).ok()? };
                mapping.set(key, written.parse::<yaml_edit::Document>().ok()?);
            }
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        mapping.remove(key);
    }
    Some(())
}
