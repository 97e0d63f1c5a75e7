//! Walking a recipe's tree in a way that notes each problem and goes on.

use std::cell::RefCell;
use std::fmt::Display;
use std::sync::LazyLock;

use brant_config::settings::{Kind, as_text};
use brant_sdk::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Problem;
use super::problem::suggest;
use super::skeleton::Skeleton;

/// Finding a line takes a pass over the file, so only this many problems are given one.
const MAX_PLACED: usize = 50;
/// Keys that people write, and the ones that they mean.
const MISNOMERS: [(&str, &str); 6] = [
    ("name", "key"),
    ("type", "input_type"),
    ("required", "requirement"),
    ("value", "default"),
    ("choices", "options"),
    ("system", "instructions"),
];

/// A place in the tree. One that does not exist is null.
#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    pub skeleton: &'a Skeleton,
    keys: Vec<String>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'a> Node<'a> {
    /// The recipe in `tree`, which goose's desktop app wraps.
    pub fn root(tree: &'a Value, skeleton: &'a Skeleton, problems: &'a RefCell<Vec<Problem>>) -> Self {
        let root = Self { value: tree, skeleton, keys: Vec::new(), problems };
        if tree["recipe"].is_object() { root.get("recipe") } else { root }
    }

    pub fn get(&self, key: &str) -> Self {
        self.child(key, &self.value[key])
    }

    /// None if it is absent or empty.
    pub fn given(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn items(&self) -> Vec<Self> {
        if !self.value.is_array() && !self.value.is_null() {
            self.fail("expected a list, with `- ` before each item");
        }
        let items = self.value.as_array().into_iter().flatten();
        items.enumerate().map(|(index, item)| self.child(&index.to_string(), item)).collect()
    }

    pub fn entries(&self) -> Vec<(String, Self)> {
        if !self.value.is_object() && !self.value.is_null() {
            self.fail("expected lines of `key: value`");
        }
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(|(key, value)| (self.skeleton.fill(key), self.child(key, value))).collect()
    }

    /// This as a map, with a warning for each key that the schema's `definition` lacks.
    pub fn map(self, definition: &str) -> Option<Self> {
        static SCHEMA: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(super::SCHEMA).unwrap_or_default());
        let known = SCHEMA["definitions"][definition]["properties"].as_object()?;
        for (key, node) in self.entries().into_iter().filter(|(key, _)| !known.contains_key(key)) {
            let meant = MISNOMERS.iter().find(|(written, meant)| *written == key && known.contains_key(*meant));
            let fix = suggest(meant.map_or(&key, |(_, meant)| meant), known.keys().map(String::as_str), "remove it");
            node.warn(format_args!("this key is unknown, and has no effect; {fix}"));
        }
        self.value.is_object().then_some(self)
    }

    pub fn text(&self) -> Option<String> {
        match self.value {
            Value::Null => None,
            Value::Array(_) | Value::Object(_) => self.or_fail(Err("expected text; put it in quotes, or under `|`")),
            scalar => Some(self.skeleton.fill(&as_text(scalar))),
        }
    }

    pub fn required(&self, key: &str) -> Option<Self> {
        let written = MISNOMERS.iter().find(|(written, meant)| *meant == key && !self.value[written].is_null());
        let fix = written.map_or_else(|| "add it".into(), |(written, _)| format!("rename `{written}` to `{key}`"));
        self.or_fail(self.get(key).given().ok_or_else(|| format!("`{key}` is missing; {fix}")))
    }

    /// The value as a `kind`. Empty text, which a parameter may well give, counts as none.
    pub fn of<T: DeserializeOwned>(&self, kind: Kind) -> Option<T> {
        let text = self.text().filter(|text| !text.trim().is_empty())?;
        self.or_fail(kind.check(&text.into()).and_then(|value| Ok(serde_json::from_value(value)?)))
    }

    pub fn or_fail<T>(&self, outcome: Result<T, impl Display>) -> Option<T> {
        outcome.map_err(|error| self.fail(error)).ok()
    }

    pub fn fail(&self, message: impl Display) {
        self.note(self.problem(message));
    }

    pub fn warn(&self, message: impl Display) {
        self.note(self.problem(message).harmless());
    }

    pub fn note(&self, problem: Problem) {
        self.problems.borrow_mut().push(problem);
    }

    fn problem(&self, message: impl Display) -> Problem {
        let keys: Vec<_> = self.keys.iter().map(String::as_str).collect();
        let names: Vec<_> = keys.iter().filter(|key| key.parse::<usize>().is_err()).copied().collect();
        let message = match self.skeleton.fill(&names.join(".")) {
            path if path.is_empty() => message.to_string(),
            path => format!("{path}: {message}"),
        };
        if self.problems.borrow().len() < MAX_PLACED {
            self.skeleton.problem_at(&keys, message)
        } else {
            self.skeleton.problem(None, message)
        }
    }

    fn child(&self, key: &str, value: &'a Value) -> Self {
        Self { value, keys: [&self.keys[..], &[key.into()]].concat(), ..*self }
    }
}
