//! Fitting arguments to a schema, where their meaning is plain.

use serde_json::{Map, Value};

use super::shape::Shape;
use super::synonyms;

/// The most misfits of each kind that are named.
const MAX_NAMED: usize = 10;
/// Models wrap the arguments in an object of one of these names.
const WRAPPERS: [&str; 5] = ["arguments", "args", "input", "parameters", "params"];

/// What could not be fitted.
#[derive(Default)]
pub struct Misfits {
    /// The places of fields that the schema does not have, such as `data.stacked`.
    pub unknown: Vec<String>,
    /// A clause for each field that is missing, or has the wrong shape.
    pub faults: Vec<String>,
}

pub fn fit(arguments: &mut Map<String, Value>, schema: &Value) -> Misfits {
    let shape = Shape::of(schema);
    let is_wrapper = |name: &&str| arguments.len() == 1 && shape.lists_all_fields() && shape.field(name).is_none();
    if let Some(inner) = WRAPPERS.into_iter().filter(is_wrapper).find_map(|name| arguments.get(name)?.as_object()) {
        *arguments = inner.clone();
    }
    let mut misfits = Misfits::default();
    misfits.fit_object(arguments, shape, "");
    misfits
}

/// Only unquotes each argument that came as a string of what the schema wants.
pub fn unquote(arguments: &mut Map<String, Value>, schema: &Value) {
    for (name, value) in arguments {
        if let Some(shape) = Shape::of(schema).field(name)
            && !shape.accepts_type_of(value)
            && let Some(inner) = value.as_str().and_then(|text| unquoted(text, shape))
        {
            *value = inner;
        }
    }
}

impl Misfits {
    fn fit_object(&mut self, fields: &mut Map<String, Value>, shape: Shape<'_>, place: &str) {
        let place_of = |name: &str| if place.is_empty() { name.into() } else { format!("{place}.{name}") };
        // Models write null for an argument that they mean to leave out.
        let takes_null =
            |name: &str| shape.field(name).map_or(!shape.lists_all_fields(), |it| it.accepts_type_of(&Value::Null));
        fields.retain(|name, value| !value.is_null() || takes_null(name));
        if shape.lists_all_fields() {
            synonyms::rename(fields, shape);
        }
        for (name, value) in fields.iter_mut() {
            match shape.field(name) {
                Some(field) => self.fit_value(value, field, &place_of(name)),
                None if shape.lists_all_fields() => note(&mut self.unknown, place_of(name)),
                None => {}
            }
        }
        for name in shape.required().filter(|name| !fields.contains_key(*name)) {
            note(&mut self.faults, format!("`{}` is missing", place_of(name)));
        }
    }

    fn fit_value(&mut self, value: &mut Value, shape: Shape<'_>, place: &str) {
        if !shape.accepts_type_of(value) {
            let Some(fitted) = converted(value, shape) else {
                return note(&mut self.faults, format!("`{place}` must be {}", shape.outline()));
            };
            *value = fitted;
        }
        match value {
            Value::Object(fields) => self.fit_object(fields, shape, place),
            Value::Array(items) => {
                // Null is how a list shows a gap.
                for (index, item) in items.iter_mut().enumerate().filter(|(_, item)| !item.is_null()) {
                    self.fit_value(item, shape.item(), &format!("{place}[{index}]"));
                }
            }
            Value::String(text) if !shape.choices().is_empty() && !shape.choices().iter().any(|it| it == text) => {
                let mut choices = shape.choices().iter().filter_map(Value::as_str);
                match choices.find(|choice| synonyms::plain(choice) == synonyms::plain(text)) {
                    Some(choice) => *text = choice.into(),
                    None => note(&mut self.faults, format!("`{place}` must be {}", shape.outline())),
                }
            }
            _ => {}
        }
    }
}

fn note(list: &mut Vec<String>, misfit: String) {
    if list.len() < MAX_NAMED {
        list.push(misfit);
    }
}

/// `value` in a type that `shape` accepts, if it can mean only one thing there.
fn converted(value: &Value, shape: Shape<'_>) -> Option<Value> {
    let wants = |name| shape.types().contains(&name);
    let alike = match value {
        Value::String(text) => unquoted(text, shape),
        Value::Number(_) | Value::Bool(_) if wants("string") => Some(value.to_string().into()),
        Value::Number(number) if wants("integer") => whole(number.as_f64()?),
        Value::Array(items) if items.len() == 1 => Some(items[0].clone()).filter(|item| shape.accepts_type_of(item)),
        _ => None,
    };
    // Text that starts like a list is a broken one, and not its only item.
    let is_item = wants("array") && !value.as_str().is_some_and(|text| text.trim_start().starts_with('['));
    alike.or_else(|| is_item.then(|| Value::Array(vec![value.clone()])))
}

fn unquoted(text: &str, shape: Shape<'_>) -> Option<Value> {
    let text = text.trim();
    let readings = [
        serde_json::from_str(text).ok(),
        text.to_lowercase().parse::<bool>().ok().map(Value::from),
        text.parse::<f64>().ok().and_then(whole),
    ];
    readings.into_iter().flatten().find(|value: &Value| !value.is_null() && shape.accepts_type_of(value))
}

fn whole(number: f64) -> Option<Value> {
    (number.fract() == 0.0 && number.abs() < 2_f64.powi(53)).then(|| (number as i64).into())
}
