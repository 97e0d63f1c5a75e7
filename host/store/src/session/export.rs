//! A session as a document that can be shared: whole, but for its secrets.

use brant_config::secrets::{MASK, Secrets};
use brant_sdk::Result;
use reqwest::Url;
use serde::ser::{Error, SerializeMap};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::document::{OneByOne, masked};
use super::store::Outline;
use super::{Store, goose};
use crate::entry::Entry;
use crate::recap::Recap;
use brant_config::goose::EXTENSIONS_STATE;

/// The fields of an extension's config whose values may be secret.
const PRIVATE_MAPS: [&str; 2] = ["envs", "headers"];

/// A session in goose's JSON shape, without any secret that we know of, or its extensions' variables and headers.
/// Its log is read as it is serialised.
pub struct Export<'a> {
    store: &'a Store,
    secrets: &'a Secrets,
    id: &'a str,
    /// All but the log, and not yet masked.
    outline: Value,
    /// What is added to the log after this was made is left out.
    recap: Recap,
}

impl<'a> Export<'a> {
    pub fn new(store: &'a Store, secrets: &'a Secrets, id: &'a str) -> Result<Self> {
        let recap = store.recap(id)?;
        let stored = store.outline(id)?;
        learn_secrets(&stored, secrets)?;
        let mut outline = goose::outline_json(&stored);
        if let Some(Value::Array(extensions)) =
            outline.pointer_mut(&format!("/extension_data/{EXTENSIONS_STATE}/extensions"))
        {
            for extension in extensions.iter_mut() {
                mask(extension, secrets);
            }
        }
        Ok(Self { store, secrets, id, outline, recap })
    }

    /// Any field but `conversation` and `native`.
    pub fn field(&self, key: &str) -> Value {
        masked(self.secrets, self.outline[key].clone())
    }

    /// Gives `visit` the log as an import of this would have it, and so with its masks.
    pub(super) fn read_back(&self, mut visit: impl FnMut(&Entry) -> Result<()>) -> Result<()> {
        for (place, entry) in self.store.entries_from(self.id, 0)?.take(self.recap.length).enumerate() {
            let entry = entry?;
            let entries = match entry.note() {
                Some(note) => vec![goose::note_entry(&masked(self.secrets, goose::note_json(&entry, note, 0)))?],
                None => goose::entries(&self.message(entry, place))?,
            };
            entries.iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// The items of `conversation`. The log's `notes` are set aside meanwhile.
    fn messages(&self, notes: &mut Vec<Value>) -> Result<impl Iterator<Item = Result<Value>>> {
        let entries = self.store.entries_from(self.id, 0)?.take(self.recap.length);
        Ok(entries.enumerate().filter_map(move |(place, entry)| match entry {
            Ok(entry) => match entry.note() {
                Some(note) => {
                    notes.push(goose::note_json(&entry, note, place - notes.len()));
                    None
                }
                None => Some(Ok(self.message(entry, place))),
            },
            Err(error) => Some(Err(error)),
        }))
    }

    /// The field `native`, with the `notes` that [`messages`](Self::messages) has set aside.
    fn native(&self, notes: Vec<Value>) -> Value {
        let mut native = self.outline["native"].clone();
        if !notes.is_empty() {
            native["notes"] = notes.into();
        }
        masked(self.secrets, native)
    }

    fn message(&self, mut entry: Entry, place: usize) -> Value {
        // Whoever knows the rest of a file could test guesses of its password against these.
        entry.meta.seen.clear();
        // They have lines of a file that nobody has asked to see.
        if let Some(call) = &mut entry.meta.call {
            call.diffs.clear();
        }
        masked(self.secrets, goose::full_message(&entry, place >= self.recap.restart))
    }
}

impl Serialize for Export<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let mut notes = Vec::new();
        for (key, _) in self.outline.as_object().into_iter().flatten() {
            match key.as_str() {
                "conversation" => {
                    let mut messages = self.messages(&mut notes).map_err(S::Error::custom)?;
                    map.serialize_entry(key, &OneByOne::new(&mut messages))?;
                }
                "native" => map.serialize_entry(key, &self.native(std::mem::take(&mut notes)))?,
                _ => map.serialize_entry(key, &self.field(key))?,
            }
        }
        map.end()
    }
}

/// Has `secrets` know all that a session's log may hold.
pub(super) fn learn_secrets(outline: &Outline, secrets: &Secrets) -> Result<()> {
    let session = &outline.session;
    secrets.list()?;
    secrets.learn_from_folder(&session.working_dir);
    for extension in session.extensions.iter().filter_map(Value::as_array).flatten() {
        mask(&mut extension.clone(), secrets);
    }
    // Masking learns what it finds, such as a password among a recipe's values, which not every format shows.
    masked(secrets, goose::outline_json(outline));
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
