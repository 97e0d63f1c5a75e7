//! A form from a JSON Schema of plain fields, as MCP's elicitation defines them.

use brant_base::Cancel;
use brant_sdk::service::AskUser;
use serde_json::{Map, Value};

use super::question::Choice;
use super::text::{self, Line, PLAIN};
use super::{Terminal, screen};

impl Terminal {
    /// The filled-in form. None if the user declined.
    pub(super) fn fill_in(&self, question: &AskUser, cancel: &Cancel) -> Option<Map<String, Value>> {
        let mut answers = Map::new();
        let Some(fields) = question.schema["properties"].as_object().filter(|fields| !fields.is_empty()) else {
            return self.confirm(&question.message, cancel).then_some(answers);
        };
        let theme = self.theme();
        self.view().show(&text::paragraph(Line::of(theme.yellow, "● "), PLAIN, &question.message, screen::width()));
        for (name, field) in fields {
            let required = question.schema["required"].as_array().is_some_and(|names| names.iter().any(|n| n == name));
            let label = field["title"].as_str().unwrap_or(name);
            let about = field["description"].as_str().map(|about| format!(": {about}")).unwrap_or_default();
            let title = format!("{label}{}{about}", if required { "" } else { " (optional)" });
            let value = self.field(&title, field, required, cancel)?;
            if !value.is_null() {
                self.view().decided("", Line::of(theme.dim, format!("  │ {label}: ")).and(PLAIN, plain(&value)));
                answers.insert(name.clone(), value);
            }
        }
        Some(answers)
    }

    /// Null if the field was left out.
    fn field(&self, title: &str, field: &Value, required: bool, cancel: &Cancel) -> Option<Value> {
        let mut choices = choices(field);
        if choices.is_empty() {
            let items = self::choices(&field["items"]).into_iter().map(|choice| plain(&choice.value));
            let title = match items.collect::<Vec<_>>().join(", ") {
                items if items.is_empty() => title.into(),
                items => format!("{title} (any of {items}, with commas)"),
            };
            return self.input(&title, &plain(&field["default"]), |typed| parse(typed, field, required), cancel);
        }
        choices.sort_by_key(|choice| choice.value != field["default"]);
        choices.extend((!required).then(|| Choice::new(Value::Null, "Leave out", "")));
        self.choose(title, choices, cancel)
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// The values that a field is limited to, if any.
fn choices(field: &Value) -> Vec<Choice<Value>> {
    if field["type"] == "boolean" {
        return vec![Choice::new(true.into(), "Yes", ""), Choice::new(false.into(), "No", "")];
    }
    let list = |key: &str| field[key].as_array().into_iter().flatten();
    let listed = list("enum").enumerate().map(|(index, value)| (value, &field["enumNames"][index]));
    let titled = list("oneOf").chain(list("anyOf")).filter_map(|option| Some((option.get("const")?, &option["title"])));
    let choice = |(value, title): (&Value, &Value)| {
        Choice::new(value.clone(), plain(if title.is_null() { value } else { title }), "")
    };
    listed.chain(titled).map(choice).collect()
}

fn parse(typed: &str, field: &Value, required: bool) -> Result<Value, String> {
    if typed.is_empty() {
        return if required { Err("This is needed.".into()) } else { Ok(Value::Null) };
    }
    let within = |amount: f64, least: &str, most: &str, unit: &str| match (&field[least], &field[most]) {
        (least, _) if least.as_f64().is_some_and(|least| amount < least) => Err(format!("At least {least}{unit}.")),
        (_, most) if most.as_f64().is_some_and(|most| amount > most) => Err(format!("At most {most}{unit}.")),
        _ => Ok(()),
    };
    match field["type"].as_str() {
        Some(kind @ ("integer" | "number")) => {
            let number: serde_json::Number = typed.parse().map_err(|_| "Enter a number.")?;
            if kind == "integer" && number.is_f64() {
                return Err("Enter a whole number.".into());
            }
            within(number.as_f64().unwrap_or_default(), "minimum", "maximum", "").map(|()| number.into())
        }
        Some("array") => {
            let items: Vec<Value> = typed.split(',').map(|item| item.trim().into()).collect();
            let allowed = choices(&field["items"]);
            match items.iter().find(|item| !allowed.is_empty() && allowed.iter().all(|choice| choice.value != **item)) {
                Some(item) => Err(format!("{item} is not on the list.")),
                None => within(items.len() as f64, "minItems", "maxItems", " items").map(|()| items.into()),
            }
        }
        _ => within(typed.chars().count() as f64, "minLength", "maxLength", " characters").map(|()| typed.into()),
    }
}
