//! Arguments as models write them.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Takes `5`, `5.0` or `"5"`.
pub fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else { return Ok(None) };
    match value.as_str().map_or(value.as_f64(), |text| text.trim().parse().ok()) {
        Some(number) if f64::from(number as u32) == number => Ok(Some(number as u32)),
        _ => Err(D::Error::custom(format_args!("{value} is not a whole number, 0 or more"))),
    }
}
