//! Checking a value against a JSON Schema.
//!
//! The validator's regular expressions lack look-around and back-references, which JSON Schema allows. Such a pattern
//! is run here, on each string of the value, and the validator gets the list of those that match in its place.

use std::collections::{BTreeMap, BTreeSet};

use brant_sdk::{Error, Result};
use serde_json::Value;

const ADDRESS: &str = "local:///json_schema";
/// Keywords whose value is data, in which `pattern` is just a key.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];
/// Keywords whose value is a map from names of the author's choosing to schemas.
const NAMING_KEYWORDS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

pub struct Schema {
    source: Value,
    compiled: Compiled,
    /// The patterns that the validator cannot run, by their text.
    fancy_patterns: BTreeMap<String, fancy_regex::Regex>,
}

struct Compiled {
    schemas: boon::Schemas,
    index: boon::SchemaIndex,
    /// The pattern that each list of strings stands in for.
    originals: BTreeMap<String, String>,
}

impl Schema {
    /// Fails if this is no JSON Schema, or refers to another file.
    pub fn new(source: &Value) -> Result<Self> {
        let mut fancy_patterns = BTreeMap::new();
        replace_patterns(&mut source.clone(), &mut |pattern| {
            if regex::Regex::new(pattern).is_err()
                && let Ok(regex) = fancy_regex::Regex::new(&with_ascii_classes(pattern))
            {
                fancy_patterns.insert(pattern.to_owned(), regex);
            }
            pattern.into()
        });
        let compiled = Compiled::new(source, &fancy_patterns, &Value::Null)?;
        Ok(Self { source: source.clone(), compiled, fancy_patterns })
    }

    /// Fails with a line for each place where `value` does not fit.
    pub fn check(&self, value: &Value) -> Result<()> {
        if self.fancy_patterns.is_empty() {
            return self.compiled.check(value);
        }
        Compiled::new(&self.source, &self.fancy_patterns, value)?.check(value)
    }
}

impl Compiled {
    /// With `fancy_patterns`, the result is good for `value` alone.
    fn new(source: &Value, fancy_patterns: &BTreeMap<String, fancy_regex::Regex>, value: &Value) -> Result<Self> {
        let mut strings = BTreeSet::new();
        gather_strings(value, &mut strings);
        let mut source = source.clone();
        let mut originals = BTreeMap::new();
        replace_patterns(&mut source, &mut |pattern| {
            let Some(regex) = fancy_patterns.get(pattern) else { return pattern.into() };
            // The first choice matches nothing, and makes the list differ from every other.
            let mut choices = vec![format!(r"[^\x00-\x{{10FFFF}}]{}", originals.len())];
            choices.extend(strings.iter().filter(|it| regex.is_match(it).unwrap_or(false)).map(|it| regex::escape(it)));
            let list = format!("^(?:{})$", choices.join("|"));
            originals.insert(list.clone(), pattern.to_owned());
            list
        });

        let explain = |error: boon::CompileError| match &error {
            boon::CompileError::ValidationError { src, .. } => {
                Error::invalid(format_args!("not a valid JSON Schema: {}", causes(src, &originals).join("; ")))
            }
            _ => Error::invalid(format_args!("not a valid JSON Schema, whole in itself: {error:#}")),
        };
        let mut compiler = boon::Compiler::new();
        let mut schemas = boon::Schemas::new();
        compiler.use_loader(Box::new(boon::SchemeUrlLoader::new()));
        compiler.add_resource(ADDRESS, source).map_err(explain)?;
        let index = compiler.compile(ADDRESS, &mut schemas).map_err(explain)?;
        Ok(Self { schemas, index, originals })
    }

    fn check(&self, value: &Value) -> Result<()> {
        let outcome = self.schemas.validate(value, self.index);
        outcome.map_err(|error| Error::invalid(causes(&error, &self.originals).join("\n")))
    }
}

fn causes(error: &boon::ValidationError<'_, '_>, originals: &BTreeMap<String, String>) -> Vec<String> {
    if !error.causes.is_empty() {
        return error.causes.iter().flat_map(|cause| causes(cause, originals)).take(20).collect();
    }
    let cause = match &error.kind {
        boon::ErrorKind::Pattern { got, want } if originals.contains_key(*want) => {
            boon::ErrorKind::Pattern { got: got.clone(), want: &originals[*want] }.to_string()
        }
        other => other.to_string(),
    };
    vec![format!("at `/{}`: {cause}", error.instance_location.to_string().trim_start_matches('/'))]
}

fn replace_patterns(schema: &mut Value, replace: &mut dyn FnMut(&str) -> String) {
    if let Value::Array(schemas) = schema {
        for schema in schemas.iter_mut() {
            replace_patterns(schema, replace);
        }
    }
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("pattern", Value::String(pattern)) => *pattern = replace(pattern),
            (keyword, Value::Object(named)) if NAMING_KEYWORDS.contains(&keyword) => {
                for schema in named.values_mut() {
                    replace_patterns(schema, replace);
                }
                if keyword == "patternProperties" {
                    *named = std::mem::take(named).into_iter().map(|(name, schema)| (replace(&name), schema)).collect();
                }
            }
            (keyword, _) if DATA_KEYWORDS.contains(&keyword) => {}
            (_, inner) => replace_patterns(inner, replace),
        }
    }
}

/// Its strings and its keys, at any depth.
fn gather_strings<'a>(value: &'a Value, strings: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(text) => _ = strings.insert(text),
        Value::Array(items) => {
            for item in items {
                gather_strings(item, strings);
            }
        }
        Value::Object(fields) => {
            strings.extend(fields.keys().map(String::as_str));
            for field in fields.values() {
                gather_strings(field, strings);
            }
        }
        _ => {}
    }
}

/// In JSON Schema, as in JavaScript, `\d` and `\w` match ASCII alone.
fn with_ascii_classes(pattern: &str) -> String {
    let mut result = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character != '\\' {
            result.push(character);
            continue;
        }
        match characters.next() {
            Some('d') => result += "[0-9]",
            Some('D') => result += "[^0-9]",
            Some('w') => result += "[0-9A-Za-z_]",
            Some('W') => result += "[^0-9A-Za-z_]",
            other => result.extend(['\\'].into_iter().chain(other)),
        }
    }
    result
}
