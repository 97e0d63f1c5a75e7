//! A recipe's parameters, and what their values must be.

use std::path::Path;

use brant_base::files;
use brant_config::settings::Kind;
use brant_sdk::path::expand_home;
use brant_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::fields::Node;
use super::jinja::Context;
use super::{numbers, tags};

#[derive(Clone, Debug, Serialize)]
pub struct Parameter {
    pub key: String,
    pub input_type: InputType,
    pub requirement: Requirement,
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputType {
    String,
    Number,
    Boolean,
    Date,
    /// The value is a path, and the template gets the file's text.
    File,
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Requirement {
    Required,
    Optional,
    /// Asked for, where there is someone to ask.
    UserPrompt,
}

impl Parameter {
    pub(super) fn read(node: Node<'_>) -> Option<Self> {
        let node = node.map("parameter")?;
        let types = Kind::Choice(&["string", "number", "boolean", "date", "file", "select"]);
        let default = node.get("default").text();
        let usual = if default.is_some() { Requirement::Optional } else { Requirement::Required };
        let requirements = Kind::Choice(&["required", "optional", "user_prompt"]);
        let parameter = Self {
            input_type: node.get("input_type").of(types).unwrap_or(InputType::String),
            requirement: node.get("requirement").of(requirements).unwrap_or(usual),
            description: node.get("description").text().unwrap_or_default(),
            options: node.get("options").items().iter().filter_map(Node::text).collect(),
            key: node.required("key")?.text()?,
            default,
        };
        let key = &parameter.key;
        if !tags::is_name(key) {
            node.get("key").warn(format_args!("no template can name `{key}`; use letters, digits and `_`"));
        }
        if parameter.input_type == InputType::Select && parameter.options.is_empty() {
            node.warn(format_args!("`{key}` has no `options`, so it takes any value"));
        }
        match (&parameter.default, node.get("default")) {
            (Some(path), at) if parameter.input_type == InputType::File && !path.is_empty() => {
                at.fail("a file has no default, so that a recipe reads only what its user names; remove this");
            }
            (Some(default), at) => parameter.check(default).map_or_else(|error| at.warn(error), drop),
            (None, _) if parameter.requirement == Requirement::Optional => {
                node.warn(format_args!("`{key}` is optional and has no `default`, so it is empty unless given"));
            }
            (None, _) => {}
        }
        Some(parameter)
    }

    /// Whether a run cannot do without a value for it.
    pub fn is_needed(&self) -> bool {
        self.default.is_none() && self.requirement != Requirement::Optional
    }

    /// Whether its key says that it takes a secret.
    pub fn is_secret(&self) -> bool {
        self.input_type == InputType::String && brant_config::secrets::suggests_secret(&self.key)
    }

    /// Its key, type and default, on one line: `base (string, default main)`.
    pub fn signature(&self) -> String {
        let kind = if self.options.is_empty() { json!(self.input_type) } else { self.options.join("|").into() };
        let need = match self.default.as_deref() {
            _ if self.is_needed() => "required".into(),
            None | Some("") => "optional".into(),
            Some(default) => format!("default {default}"),
        };
        format!("{} ({}, {need})", self.key, kind.as_str().unwrap_or_default())
    }

    /// Its field in a form.
    pub(super) fn field(&self) -> Value {
        let mut field = json!({"type": "string"});
        match self.input_type {
            InputType::Boolean => field["type"] = "boolean".into(),
            // As a JSON number, 3.10 would come back as 3.1.
            InputType::Number => {}
            _ if !self.options.is_empty() => field["enum"] = json!(self.options),
            _ => {}
        }
        if !self.description.is_empty() {
            field["description"] = self.description.trim().into();
        }
        field
    }

    /// A value of its type, for looking at a recipe without one. `text` is for the types that take any.
    pub(super) fn stand_in(&self, text: &str) -> (minijinja::Value, String) {
        let sample = match self.input_type {
            InputType::Number => "1",
            InputType::Boolean => "true",
            _ => self.options.first().map_or(text, String::as_str),
        };
        self.check(sample).unwrap_or_else(|_| (sample.into(), sample.into()))
    }

    /// What a template gets for `text`, and how that is written out. A file's path is relative to `dir`.
    pub(super) fn value(&self, text: &str, dir: &Path) -> Result<(minijinja::Value, String)> {
        match self.input_type {
            InputType::File if !text.is_empty() => {
                Ok((files::read_text(&dir.join(expand_home(text)))?.into(), String::new()))
            }
            _ if Some(text) == self.default.as_deref() => self.check(text).or_else(|_| Ok((text.into(), text.into()))),
            _ => self.check(text),
        }
    }

    pub(super) fn check(&self, text: &str) -> Result<(minijinja::Value, String)> {
        let expected = |what: &str| Error::invalid(format_args!("expected {what}, found `{text:.200}`"));
        let word = text.trim();
        let as_text = |text: &str| (text.into(), text.into());
        match self.input_type {
            _ if text.is_empty() && !self.is_needed() => Ok(as_text(text)),
            InputType::Boolean => {
                let flag = Kind::Flag.check(&word.into())? == true;
                Ok((flag.into(), flag.to_string()))
            }
            InputType::Number => {
                numbers::parse(word).map(|number| (number, word.into())).ok_or_else(|| expected("a number"))
            }
            InputType::Date => {
                if word.parse::<jiff::civil::Date>().is_ok() || word.parse::<jiff::Timestamp>().is_ok() {
                    Ok(as_text(word))
                } else {
                    Err(expected("a date such as 2026-01-31"))
                }
            }
            InputType::Select if !self.options.is_empty() => {
                let exact = self.options.iter().find(|option| *option == text);
                let option = exact.or_else(|| self.options.iter().find(|option| option.eq_ignore_ascii_case(word)));
                option.map(|it| as_text(it)).ok_or_else(|| expected(&format!("one of {}", self.options.join(", "))))
            }
            _ => Ok(as_text(text)),
        }
    }

    pub(super) fn bind(&self, (value, given): (minijinja::Value, String), context: &mut Context) {
        if value.as_str().is_none() {
            context.given.insert(self.key.clone(), given);
        }
        context.values.insert(self.key.clone(), value);
    }
}
