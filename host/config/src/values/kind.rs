//! The types of settings, and the ways in which people write their values.

use brant_sdk::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Text,
    Flag,
    /// A flag that any value but a form of "no" turns on.
    Switch,
    /// A whole number, this or more.
    Count(u64),
    /// A number within these bounds.
    Number(f64, f64),
    /// One of these lower-case words.
    Choice(&'static [&'static str]),
    /// Strings: a list, or one text with commas.
    List,
    Mode,
}

impl Kind {
    /// `value` in its one proper form, whatever its quotes or letter case.
    pub fn check(self, value: &Value) -> Result<Value> {
        let text = as_text(value);
        let word = text.trim().to_lowercase();
        let checked = match self {
            Self::Text if value.is_f64() => return Err(needs_quotes(value)),
            Self::Text => (!value.is_array() && !value.is_object()).then(|| text.as_str().into()),
            Self::Flag => as_flag(&word).map(Value::from),
            Self::Switch => Some(as_flag(&word).unwrap_or(true).into()),
            Self::Count(least) => word.parse::<u64>().ok().filter(|count| *count >= least).map(Value::from),
            Self::Number(low, high) => {
                word.parse().ok().filter(|number| (low..=high).contains(number)).map(Value::from)
            }
            Self::Choice(words) => words.contains(&word.as_str()).then(|| word.into()),
            Self::List => as_list(value).map(Value::from),
            Self::Mode => Some(text.parse::<super::Mode>()?.as_str().into()),
        };
        checked.ok_or_else(|| Error::invalid(format_args!("expected {}, found `{text}`", self.describe())))
    }

    pub fn describe(self) -> String {
        match self {
            Self::Text => "text".into(),
            Self::Flag | Self::Switch => "true or false".into(),
            Self::Count(0) => "a whole number".into(),
            Self::Count(least) => format!("a whole number from {least}"),
            Self::Number(low, high) => format!("a number from {low} to {high}"),
            Self::Choice(words) => format!("one of {}", words.join(", ")),
            Self::List => "a list".into(),
            Self::Mode => {
                Self::Choice(&["auto", "approve", "smart_approve", "accept_edits", "plan", "chat"]).describe()
            }
        }
    }
}

/// A string as it is; anything else as JSON.
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// A value on one line, with lists as people write them: `[a, b]`.
pub fn show(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", ")),
        Value::String(text) if text.contains('\n') => value.to_string(),
        other => as_text(other),
    }
}

/// YAML reads `3.10` as 3.1, and the text that was meant cannot be had back.
fn needs_quotes(number: &Value) -> Error {
    Error::invalid(format_args!("expected text, found the number {number}; put it in quotes"))
}

fn as_flag(word: &str) -> Option<bool> {
    match word {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn as_list(value: &Value) -> Option<Vec<String>> {
    match value {
        Value::Array(items) => items.iter().map(|item| Kind::Text.check(item).ok().as_ref().map(as_text)).collect(),
        Value::String(text) if text.trim_start().starts_with('[') => serde_yaml::from_str(text).ok(),
        Value::String(text) => {
            Some(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
        }
        _ => None,
    }
}

/// `value` as a `T`, even if it is a number in quotes, JSON in a variable, or a name that looks like a number.
pub fn coerce<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(value).or_else(|error| {
        let unquoted = match value {
            Value::String(text) => serde_json::from_str(text).ok(),
            number if number.is_f64() && T::deserialize(Value::from("")).is_ok() => return Err(needs_quotes(number)),
            other => Some(other.to_string().into()),
        };
        let mut readings = unquoted.into_iter().chain(Kind::Flag.check(value));
        readings.find_map(|reading| T::deserialize(reading).ok()).ok_or_else(|| error.into())
    })
}
