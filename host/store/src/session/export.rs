//! A session as a document that can be shared: whole, but for its secrets.

use brant_config::secrets::{MASK, Secrets};
use brant_sdk::Result;
use reqwest::Url;
use serde_json::Value;

use super::{Session, Store, goose};
use brant_config::goose::EXTENSIONS_STATE;

/// The fields of an extension's config whose values may be secret.
const PRIVATE_MAPS: [&str; 2] = ["envs", "headers"];

/// A session in goose's JSON shape, without any secret that we know of, or its extensions' variables and headers.
pub fn export(store: &Store, secrets: &Secrets, id: &str) -> Result<Value> {
    let mut whole = store.whole(id)?;
    for entry in &mut whole.entries {
        // Whoever knows the rest of a file could test guesses of its password against these.
        entry.meta.seen.clear();
        // They have lines of a file that nobody has asked to see.
        if let Some(call) = &mut entry.meta.call {
            call.diffs.clear();
        }
    }
    let mut document = goose::whole_json(&whole);
    learn_secrets(&whole.session, secrets)?;
    if let Some(Value::Array(extensions)) =
        document.pointer_mut(&format!("/extension_data/{EXTENSIONS_STATE}/extensions"))
    {
        for extension in extensions.iter_mut() {
            mask(extension, secrets);
        }
    }
    secrets.redact_value(&mut document, Secrets::redact);
    Ok(document)
}

/// Has `secrets` know all that a session's log may hold.
pub(super) fn learn_secrets(session: &Session, secrets: &Secrets) -> Result<()> {
    secrets.list()?;
    secrets.learn_from_folder(&session.working_dir);
    for extension in session.extensions.iter().filter_map(Value::as_array).flatten() {
        mask(&mut extension.clone(), secrets);
    }
    Ok(())
}

/// Masks an extension's private values, and notes those that must not show anywhere else either.
fn mask(extension: &mut Value, secrets: &Secrets) {
    let note = |name: &str, value: &str| secrets.mask_if_secret(name, value);
    for map in PRIVATE_MAPS {
        for (name, value) in extension.get_mut(map).and_then(Value::as_object_mut).into_iter().flatten() {
            note(name, value.as_str().unwrap_or_default());
            *value = MASK.into();
        }
    }
    let words: Vec<_> = extension["args"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    for (at, flag) in words.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        let (name, value) = flag.split_once('=').unwrap_or((flag, words.get(at + 1).unwrap_or(&"")));
        note(name, if value.starts_with('-') { "" } else { value });
    }
    for url in words.into_iter().chain(extension["uri"].as_str()).filter_map(|word| Url::parse(word).ok()) {
        note("password", url.password().unwrap_or_default());
        let query = url.query().unwrap_or_default().split('&');
        for (name, value) in query.filter_map(|pair| pair.split_once('=')) {
            note(name, value);
        }
    }
}

/// Takes the masked values out of imported extensions, so that the mask is never sent as a key.
pub(super) fn drop_masked(extensions: &mut Value) {
    for extension in extensions.as_array_mut().into_iter().flatten() {
        for map in PRIVATE_MAPS {
            if let Some(Value::Object(values)) = extension.get_mut(map) {
                values.retain(|_, value| value != MASK);
            }
        }
    }
}
