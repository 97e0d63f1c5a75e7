//! Masks in a call's arguments. A file that holds the secret gets it back, and a mask goes nowhere else.

use std::path::{Path, PathBuf};

use brant_config::secrets::{MASK, Meaning, masks_in};
use brant_sdk::{Error, Result, text};
use serde_json::{Map, Value};

use crate::Scope;

const MAX_FILE_BYTES: u64 = 32 << 20;

/// `arguments` with each mask turned back into its secret; none if there is nothing to turn back.
/// `files` are all that the call changes, and none if it does more than change files.
pub fn arguments(
    scope: &Scope,
    arguments: &Map<String, Value>,
    files: &[PathBuf],
) -> Result<Option<Map<String, Value>>> {
    let mut masks = Vec::new();
    for value in arguments.values() {
        gather(value, &mut masks);
    }
    masks.sort_unstable();
    masks.dedup();
    if files.is_empty() {
        let named = masks.into_iter().find(|mask| *mask != MASK);
        return named.map_or(Ok(None), |mask| {
            Err(Error::denied(format_args!(
                "Not run: {mask} only stands for a secret, and would be used as it is written. Leave it out, or have \
                 the command take the value from its variable or file. `edit` and `write` keep it in a file that has it."
            )))
        });
    }
    if masks.is_empty() {
        return Ok(None);
    }
    let by_file: Vec<_> =
        files.iter().map(|file| scope.app.secrets.meanings(&masks, file, &text_of(scope, file))).collect();
    let mut secrets = Vec::new();
    for (at, mask) in masks.iter().enumerate() {
        let meaning = &by_file[0][at];
        let lacking = files.iter().zip(&by_file).find(|(_, it)| it[at] == Meaning::Nothing || it[at] != *meaning);
        if let Some((file, _)) = lacking {
            return Err(Error::denied(format_args!(
                "Not run: {mask} stands for a secret, but for none that {} holds, so the mask itself would be saved. \
                 Copy a mask exactly as reading that file shows it, or leave it out, and change one file in a call; `shell` can copy a line between files.",
                file.display()
            )));
        }
        if let Meaning::Secret(secret) = meaning {
            secrets.push((*mask, secret.as_str()));
        }
    }
    if secrets.is_empty() {
        return Ok(None);
    }
    let mut restored = arguments.clone();
    for value in restored.values_mut() {
        replace(value, &secrets);
    }
    Ok(Some(restored))
}

fn gather<'a>(value: &'a Value, masks: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => masks.extend(masks_in(text)),
        Value::Array(items) => {
            for item in items {
                gather(item, masks);
            }
        }
        Value::Object(fields) => {
            for field in fields.values() {
                gather(field, masks);
            }
        }
        _ => {}
    }
}

fn replace(value: &mut Value, secrets: &[(&str, &str)]) {
    match value {
        Value::String(text) => {
            for (mask, secret) in secrets {
                *text = text.replace(mask, secret);
            }
        }
        Value::Array(items) => {
            for item in items.iter_mut() {
                replace(item, secrets);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                replace(field, secrets);
            }
        }
        _ => {}
    }
}

/// Empty for what is no file that tools may read.
fn text_of(scope: &Scope, path: &Path) -> String {
    let is_readable = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
        && !scope.sandbox().is_some_and(|sandbox| sandbox.hides(path));
    if !is_readable {
        return String::new();
    }
    scope.user.frontend.read_buffer(path).or_else(|| text::read(path).ok()).unwrap_or_default()
}
