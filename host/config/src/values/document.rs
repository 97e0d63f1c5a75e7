//! A YAML file of settings, which can say on what line a key stands.

use std::fmt;
use std::path::{Path, PathBuf};

use brant_base::files;
use brant_sdk::{Context, Error, Result};
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

pub(crate) struct Document {
    pub path: PathBuf,
    pub text: String,
    pub values: Map<String, Value>,
    /// The key that `values` stand under, if they are not the whole file.
    section: Option<&'static str>,
}

impl Document {
    pub fn new(path: PathBuf, text: String, values: Map<String, Value>) -> Self {
        Self { path, text, values, section: None }
    }

    pub fn under(self, section: &'static str) -> Self {
        Self { section: Some(section), ..self }
    }

    /// None if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        files::optional(files::read_text(path))?.map(|text| Self::parse(text, path)).transpose()
    }

    pub fn parse(text: String, path: &Path) -> Result<Self> {
        let mut yaml: serde_yaml::Value = files::parse_yaml(&text, path)?;
        yaml.apply_merge().context(path.display())?;
        let values = match serde_json::to_value(yaml).context(path.display())? {
            Value::Object(values) => values,
            Value::Null => Map::new(),
            _ => return Err(Error::invalid(format_args!("{}:1: expected lines of `key: value`", path.display()))),
        };
        Ok(Self::new(path.into(), text, values))
    }

    /// `file:line` of the key that `keys` lead to. It parses the text again, so it is for messages only.
    pub fn place(&self, keys: &[&str]) -> String {
        let keys = [self.section.as_slice(), keys].concat();
        let line = line_of(&self.text, &keys).map(|line| format!(":{line}"));
        format!("{}{}", self.path.display(), line.unwrap_or_default())
    }
}

/// The line of the key that `keys` lead to in YAML `text`. A list's items go by their numbers, from 0.
pub fn line_of(text: &str, keys: &[&str]) -> Option<usize> {
    Some(StopAt(keys).deserialize(serde_yaml::Deserializer::from_str(text)).err()?.location()?.line())
}

/// Fails at a key, because an error is the parser's only way to tell a position.
struct StopAt<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for StopAt<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for StopAt<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Some((index, rest)) = self.0.split_first() else { return Err(serde::de::Error::custom("found")) };
        for _ in 0..index.parse().map_err(serde::de::Error::custom)? {
            items.next_element::<IgnoredAny>()?;
        }
        items.next_element_seed(StopAt(rest))?;
        IgnoredAny.visit_seq(items).map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if self.0.is_empty() {
            return Err(serde::de::Error::custom("found"));
        }
        while let Some(on_the_way) = map.next_key_seed(Key(self.0))? {
            if on_the_way {
                map.next_value_seed(StopAt(&self.0[1..]))?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Tells whether a key is the first of these, and fails if it is also the last.
struct Key<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: serde::de::Error>(self, key: &str) -> Result<bool, E> {
        if self.0 == [key] { Err(E::custom("found")) } else { Ok(self.0.first() == Some(&key)) }
    }
}
