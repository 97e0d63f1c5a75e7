//! Changing every text of a message at once.

use serde_json::Value;

use super::{Message, Part};
use crate::Content;

impl Message {
    /// Passes its texts, its calls' arguments and its tools' output through `edit`, and says whether one has changed.
    /// Signed reasoning is left alone, as a vendor takes it back only as it came.
    ///
    /// ```
    /// let mut message = brant_sdk::chat::Message::user("tea");
    /// assert!(message.edit_text(|text| text.replace("tea", "coffee")));
    /// assert_eq!(message.text(), "coffee");
    /// ```
    pub fn edit_text(&mut self, mut edit: impl FnMut(&str) -> String) -> bool {
        let mut has_changed = false;
        for part in &mut self.parts {
            match part {
                Part::Reasoning(text) if text.opaque.is_some() => {}
                Part::Text(text) | Part::Reasoning(text) => has_changed |= edit_string(&mut text.text, &mut edit),
                Part::ToolCall(call) => has_changed |= edit_arguments(&mut call.arguments, &mut edit),
                Part::ToolOutput(output) => {
                    for block in &mut output.content {
                        if let Content::Text { text, .. } = block {
                            has_changed |= edit_string(text, &mut edit);
                        }
                    }
                }
                Part::Image(media) | Part::Document(media) => {
                    if let Some(name) = &mut media.name {
                        has_changed |= edit_string(name, &mut edit);
                    }
                }
                Part::Unknown => {}
            }
        }
        has_changed
    }
}

fn edit_string(text: &mut String, edit: &mut impl FnMut(&str) -> String) -> bool {
    let edited = edit(text);
    std::mem::replace(text, edited) != *text
}

/// `edit` gets each string without JSON's escapes, and cannot break the JSON.
fn edit_arguments(json: &mut String, edit: &mut impl FnMut(&str) -> String) -> bool {
    let Ok(mut value) = serde_json::from_str(json) else { return edit_string(json, edit) };
    let has_changed = edit_value(&mut value, edit);
    if has_changed {
        *json = value.to_string();
    }
    has_changed
}

fn edit_value(value: &mut Value, edit: &mut impl FnMut(&str) -> String) -> bool {
    let mut has_changed = false;
    match value {
        Value::String(text) => has_changed = edit_string(text, edit),
        Value::Array(items) => {
            for item in items {
                has_changed |= edit_value(item, edit);
            }
        }
        Value::Object(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                has_changed |= edit_string(&mut key, edit);
                has_changed |= edit_value(&mut field, edit);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
    has_changed
}
