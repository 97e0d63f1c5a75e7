//! Numbers that keep their spelling: `3.10` and `007` are written out as they were given, wherever they get to.
//!
//! The engine cannot compute with such a value, so [`super::operands`] puts a filter of these on each operand.

use std::fmt;
use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr, Tuple, ValueKind};
use minijinja::{Environment, Error, State, Value};

/// Gives the number. A list stays as it is, since `+` only joins it to another.
pub const AS_NUMBER: &str = "as_number";
/// The same, also for the items of a list or a map.
pub const AS_NUMBERS: &str = "as_numbers";
/// Gives the spelling.
pub const AS_SPELLED: &str = "as_spelled";
/// How far into a list numbers are looked for. A `namespace` can hold itself.
const MAX_DEPTH: usize = 3;

#[derive(Debug)]
struct Spelled {
    text: String,
    number: Value,
}

impl Object for Spelled {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.number.is_true()
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

/// A plain number if the engine would write it as `text` anyway. None if it is no number.
pub fn parse(text: &str) -> Option<Value> {
    let number = if let Ok(integer) = text.parse::<i64>() {
        Value::from(integer)
    } else if let Ok(large) = text.parse::<i128>() {
        Value::from(large)
    } else {
        Value::from(text.parse::<f64>().ok().filter(|real| real.is_finite())?)
    };
    Some(if number.to_string() == text { number } else { Value::from_object(Spelled { text: text.into(), number }) })
}

pub fn is_spelled(value: &Value) -> bool {
    value.downcast_object_ref::<Spelled>().is_some()
}

pub fn add_filters(environment: &mut Environment<'_>) {
    environment.add_filter(AS_NUMBER, |state: &State, value: Value| as_numbers(state, value, 0));
    environment.add_filter(AS_NUMBERS, |state: &State, value: Value| as_numbers(state, value, MAX_DEPTH));
    environment
        .add_filter(AS_SPELLED, |value: Value| if is_spelled(&value) { value.to_string().into() } else { value });
}

fn as_numbers(state: &State, value: Value, depth: usize) -> Result<Value, Error> {
    if let Some(spelled) = value.downcast_object_ref::<Spelled>() {
        return Ok(spelled.number.clone());
    }
    let Some(length) = value.len() else { return Ok(value) };
    if depth == 0 || value.as_object().is_none() {
        return Ok(value);
    }
    state.consume_fuel(length as u64)?;
    if value.kind() == ValueKind::Map {
        let mut entries = Vec::new();
        for key in value.try_iter()? {
            entries.push((key.clone(), as_numbers(state, value.get_item(&key)?, depth - 1)?));
        }
        return Ok(Value::from_pairs(entries));
    }
    let items = value.try_iter()?.map(|item| as_numbers(state, item, depth - 1)).collect::<Result<Vec<_>, _>>()?;
    Ok(if value.is_tuple() { Tuple::from(items).into() } else { items.into() })
}
