//! What one file says, checked and under canonical names.

use std::collections::BTreeMap;

use brant_sdk::{Context, Result};
use serde_json::{Map, Value};

use super::{ExtensionConfig, Source, check};
use crate::names::Names;
use crate::values::document::Document;
use crate::values::kind::as_text;

pub(super) struct Layer {
    pub document: Document,
    pub owner: Owner,
    pub values: BTreeMap<String, Written>,
}

/// Who wrote a file, which decides whether it can set a locked key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    User,
    System,
    Brand,
}

pub(super) struct Written {
    /// The key as the file spells it.
    pub key: String,
    pub value: Value,
}

impl Layer {
    pub fn new(document: Document, owner: Owner, names: &Names) -> Result<Self> {
        let mut values = BTreeMap::<String, Written>::new();
        for (key, value) in document.values.iter().filter(|(_, value)| !is_empty(value)) {
            let name = names.canonical(key);
            let value = check(&name, value)
                .or_else(|error| Err(error).context(format_args!("{}: {key}", document.place(&[key]))))?;
            if values.get(&name).is_none_or(|other| Names::rank(&other.key) <= Names::rank(key)) {
                values.insert(name, Written { key: key.clone(), value });
            }
        }
        Ok(Self { document, owner, values })
    }

    pub fn source(&self) -> Source {
        Source::File(self.document.path.clone())
    }

    /// The model that this file gives `provider`. A model written beside another provider is not for it.
    pub fn model(&self, provider: &str) -> Option<String> {
        let is_it = |id: &str| id.eq_ignore_ascii_case(provider);
        let is_ours = self.values.get("PROVIDER").is_none_or(|written| is_it(&as_text(&written.value)));
        let plain = if is_ours { self.values.get("MODEL") } else { None };
        let entries = self.values.get("PROVIDERS").and_then(|written| written.value.as_object());
        let listed = entries.into_iter().flatten().find(|(id, _)| is_it(id)).map(|(_, entry)| &entry["model"]);
        let listed = listed.filter(|model| !is_empty(model));
        // goose leaves `GOOSE_MODEL` behind when it moves a file to the layout with `providers`.
        let current = plain.filter(|written| Names::rank(&written.key) > 0 || listed.is_none());
        current.map(|written| &written.value).or(listed).map(as_text)
    }
}

/// Whether a key was left without a value, which is the same as leaving it out.
pub(super) fn is_empty(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

/// The extensions of all `layers` (strongest first), merged by entry and field, and a warning for each unusable one.
pub(super) fn extensions(layers: &[&Layer]) -> (Vec<ExtensionConfig>, Vec<String>) {
    let mut extensions = Vec::<ExtensionConfig>::new();
    let mut warnings = Vec::new();
    for (_, Merged { fields, layer, keys }) in merge(layers) {
        let mut warn =
            |why| warnings.push(format!("{}: extension `{}` is skipped: {why}", layer.document.place(&keys), keys[1]));
        let is_off = fields.get("enabled") == Some(&Value::Bool(false));
        match ExtensionConfig::try_from(fields) {
            Ok(extension) if extensions.iter().any(|other| other.key() == extension.key()) => {
                warn(format!("another is also named `{}`", extension.name));
            }
            Ok(extension) => extensions.push(extension),
            Err(_) if is_off => {}
            Err(error) => warn(error.message),
        }
    }
    (extensions, warnings)
}

struct Merged<'a> {
    fields: Map<String, Value>,
    /// The strongest file that mentions the entry, and where.
    layer: &'a Layer,
    keys: [&'a str; 2],
}

fn merge<'a>(layers: &[&'a Layer]) -> BTreeMap<String, Merged<'a>> {
    let mut merged = BTreeMap::<String, Merged>::new();
    for layer in layers.iter().rev() {
        let Some(Written { key: section, value: Value::Object(entries) }) = layer.values.get("EXTENSIONS") else {
            continue;
        };
        for (name, entry) in entries {
            let key = ExtensionConfig::key_of(name);
            let is_named_so = |fields: &Map<String, Value>| ExtensionConfig::key_of(&as_text(&fields["name"])) == key;
            let named =
                merged.iter().find(|(_, other)| !std::ptr::eq(other.layer, *layer) && is_named_so(&other.fields));
            let key = match named {
                Some((named, _)) if !merged.contains_key(&key) => named.clone(),
                _ => key.clone(),
            };
            let mut fields = merged.remove(&key).map(|weaker| weaker.fields).unwrap_or_default();
            if entry.get("cmd").or(entry.get("uri")).is_some() {
                // Another server under the same name must not be handed the first one's arguments or keys.
                fields.retain(|field, _| matches!(field.as_str(), "name" | "enabled"));
            }
            match entry {
                Value::Object(own) => fields.extend(own.clone()),
                // `developer: false`
                short => fields.extend([("enabled".into(), short.clone())]),
            }
            if fields.get("name").is_none_or(is_empty) {
                fields.insert("name".into(), name.as_str().into());
            }
            merged.insert(key, Merged { fields, layer, keys: [section, name] });
        }
    }
    merged
}
