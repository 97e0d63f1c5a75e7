//! Older tool names, which recipes still use and models remember.

use brant_sdk::mcp::CallTool;
use brant_sdk::{Context, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Developer;

#[derive(Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
enum TextEditor {
    View {
        path: String,
        /// The first and last line; -1 is the end.
        view_range: Option<(i64, i64)>,
    },
    #[serde(alias = "create")]
    Write {
        path: String,
        file_text: String,
    },
    StrReplace {
        path: String,
        old_str: String,
        new_str: String,
    },
    Insert {
        path: String,
        insert_line: Value,
        new_str: String,
    },
}

pub fn resolve(developer: &Developer, old: CallTool) -> Result<CallTool> {
    let (name, arguments) = match old.name.as_str() {
        "image_processor" => ("read_image", json!({"source": old.arguments.get("path")})),
        "text_editor" => {
            let command = serde_json::from_value(old.arguments.into()).map_err(Error::from);
            text_editor(developer, command.context("wrong arguments (`read`, `write` and `edit` replace this tool)")?)?
        }
        _ => return Ok(old),
    };
    Ok(CallTool { name: name.into(), arguments: serde_json::from_value(arguments)? })
}

fn text_editor(developer: &Developer, command: TextEditor) -> Result<(&'static str, Value)> {
    Ok(match command {
        TextEditor::View { path, .. } if developer.locate(&path)?.is_dir() => ("tree", json!({"path": path})),
        TextEditor::View { path, view_range: None } => ("read", json!({"path": path})),
        TextEditor::View { path, view_range: Some((first, last)) } => {
            let first = first.max(1);
            ("read", json!({"path": path, "offset": first, "limit": (last >= first).then(|| last - first + 1)}))
        }
        TextEditor::Write { path, file_text } => ("write", json!({"path": path, "content": file_text})),
        TextEditor::StrReplace { path, old_str, new_str } => {
            ("edit", json!({"path": path, "before": old_str, "after": new_str}))
        }
        TextEditor::Insert { path, insert_line, new_str } => {
            ("edit", json!({"path": path, "before": "", "after": new_str, "insert_line": insert_line}))
        }
    })
}
