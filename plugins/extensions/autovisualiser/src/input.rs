//! Arguments as models write them: quoted numbers, numbers for labels, nulls, and JSON inside a string.

use std::ops::Deref;

use brant_sdk::{Context, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Limit: a label in a chart, in characters. Past it: refused.
const MAX_LABEL: usize = 1_000;
/// Limit: a chart's `data`, in bytes. Past it: refused.
const MAX_BYTES: usize = 1 << 20;

pub fn parse<T: DeserializeOwned>(data: Value) -> Result<T> {
    let mut data = match data {
        Value::String(text) => serde_json::from_str(&text).context("`data` is text that is not JSON")?,
        other => other,
    };
    at_most(MAX_BYTES, data.to_string().len(), "bytes of data")?;
    drop_nulls(&mut data);
    serde_path_to_error::deserialize(data).map_err(|error| Error::invalid(format_args!("wrong `data`: {error}")))
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        _ => {}
    }
}

pub fn at_most(limit: usize, count: usize, things: &str) -> Result<()> {
    match count <= limit {
        true => Ok(()),
        false => Err(Error::invalid(format_args!("{count} {things} are over the limit of {limit}; send fewer"))),
    }
}

// A number that can be summed and scaled without overflow. One too small to scale is 0.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "f64")]
pub struct Number(pub f64);

impl TryFrom<Value> for Number {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
        let number = number.filter(|number| number.abs() <= 1e100);
        let number = number.ok_or_else(|| format!("{:.40} is not a plain number within ±1e100", value.to_string()))?;
        Ok(Self(if number.abs() < 1e-100 { 0.0 } else { number }))
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Number")]
#[schemars(with = "f64")]
pub struct Amount(pub f64);

impl TryFrom<Number> for Amount {
    type Error = String;

    fn try_from(Number(number): Number) -> Result<Self, String> {
        if number < 0.0 { Err(format!("{number} is negative; a bar chart can show that")) } else { Ok(Self(number)) }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(with = "String")]
pub struct Label(pub String);

impl TryFrom<Value> for Label {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = match value {
            Value::String(text) => text,
            Value::Null => String::new(),
            Value::Array(_) | Value::Object(_) => return Err("expected text".into()),
            other => other.to_string(),
        };
        at_most(MAX_LABEL, text.chars().count(), "characters").map_err(|error| error.message)?;
        Ok(Self(text.split_whitespace().collect::<Vec<_>>().join(" ")))
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A list, or its only item.
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let list = if value.is_array() { value } else { Value::Array(vec![value]) };
        serde_path_to_error::deserialize(list).map(Self).map_err(serde::de::Error::custom)
    }
}
