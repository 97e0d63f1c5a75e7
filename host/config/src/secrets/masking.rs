//! Masking text with all that is known to be secret: the stores, the environment, and the files that tools touch.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;
use std::time::SystemTime;

use brant_base::sync::lock;
use brant_sdk::chat::{Message, Part};
use brant_sdk::text;
use serde_json::Value;

use super::find::Origin;
use super::masks::{Masks, Meaning};
use super::tags::Tags;
use super::{Secrets, read_file, suggests_secret};
use crate::paths::Paths;

/// The files that programs load by themselves, so that their values turn up with no call naming them.
const ENV_FILES: [&str; 9] = [
    ".env",
    ".env.local",
    ".env.development",
    ".env.development.local",
    ".env.production",
    ".env.production.local",
    ".env.test",
    ".envrc",
    ".dev.vars",
];
/// Limit: a file that is searched for secrets as a whole, in bytes. Past it: only what a tool shows is searched.
/// A larger file is no key or list of secrets.
const MAX_FILE_BYTES: u64 = 1 << 20;

pub(super) struct Known {
    masks: Masks,
    has_environment: bool,
    /// The time and size of each file when it was last looked at.
    files: HashMap<PathBuf, (SystemTime, u64)>,
}

impl Known {
    pub fn new(paths: &Paths) -> Self {
        let masks = Masks::new(Tags::new(paths.own.state.join("mask.key")));
        Self { masks, has_environment: false, files: HashMap::new() }
    }

    /// Whether `path` is a small file that has changed since it was last looked at.
    fn is_news(&mut self, path: &Path) -> bool {
        let Some(file) = path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES) else {
            return false;
        };
        let stamp = (file.modified().unwrap_or_else(|_| SystemTime::now()), file.len());
        self.files.insert(path.into(), stamp) != Some(stamp)
    }
}

/// Masks text that comes in pieces, where a secret may lie across two.
#[derive(Default)]
pub struct MaskedStream {
    held_back: String,
}

impl MaskedStream {
    /// What can be shown, now that `piece` has come.
    pub fn push(&mut self, piece: &str, secrets: &Secrets) -> String {
        self.held_back.push_str(piece);
        let masks = &mut secrets.known().masks;
        let rest = self.held_back.split_off(masks.settled_length(&self.held_back));
        masks.apply(&std::mem::replace(&mut self.held_back, rest)).into_owned()
    }

    /// The rest, once no more will come.
    pub fn finish(&mut self, secrets: &Secrets) -> String {
        secrets.redact_known(&std::mem::take(&mut self.held_back)).into_owned()
    }
}

impl Secrets {
    /// Masks a secret from now on.
    pub fn mask(&self, name: &str, value: &str) {
        lock(&self.known).masks.add_certain(name, value);
    }

    /// The value of a variable that holds a secret whatever its name, which is masked from now on.
    pub fn mask_variable(&self, name: &str) -> Option<String> {
        let value = std::env::var(name).ok().filter(|value| !value.trim().is_empty())?;
        lock(&self.known).masks.add_named(name, &value);
        Some(value.trim().into())
    }

    /// Masks the value of a variable, header or flag if its name suggests a secret.
    pub fn mask_if_secret(&self, name: &str, value: &str) {
        if suggests_secret(name) {
            lock(&self.known).masks.add_named(name, value);
        }
    }

    /// Masks the secrets in a file from now on, also where only a part of it is shown.
    pub fn learn_from_file(&self, path: &Path) {
        let mut known = self.known();
        if known.is_news(path)
            && let Ok(bytes) = std::fs::read(path)
            && !text::is_binary(&bytes)
        {
            known.masks.learn(&text::decode(&bytes), Origin::of_file(path));
        }
    }

    /// The same for the `.env` files of a working folder, and for our own files, which another process may change.
    pub fn learn_from_folder(&self, folder: &Path) {
        for name in ENV_FILES {
            self.learn_from_file(&folder.join(name));
        }
        self.learn_from_stores(&mut self.known());
    }

    /// The same for what a program has printed.
    pub fn learn_from_output(&self, text: &str) {
        self.known().masks.learn(text, Origin::Output);
    }

    /// The same for what the user has typed. The model can have such a secret written to any file.
    pub fn learn_from_user(&self, text: &str) {
        self.known().masks.learn_typed(text);
    }

    /// Keeps what the model has made up, such as a test's password, from being taken for a secret when it comes back.
    pub fn learn_from_model(&self, text: &str) {
        self.known().masks.note_made_up(text);
    }

    /// `text` without the known secrets, nor any private key or password in an address. It never opens the keyring.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_from(text, Origin::Message)
    }

    /// The same for the text of a message.
    pub fn redact_message(&self, mut message: Message) -> Message {
        for part in &mut message.parts {
            if let Part::Text(part) = part
                && let Cow::Owned(masked) = self.redact(&part.text)
            {
                part.text = masked;
            }
        }
        message
    }

    /// The same for what a program has printed, in which variables and tokens are recognised too.
    pub fn redact_output<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.redact_from(text, Origin::Output)
    }

    /// The same for what the file at `path` holds, or once held.
    pub fn redact_file<'a>(&self, path: &Path, text: &'a str) -> Cow<'a, str> {
        self.redact_from(text, Origin::of_file(path))
    }

    /// The same for what a model has written. Its examples are no secrets, so only the known ones are masked.
    pub fn redact_known<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.known().masks.apply(text)
    }

    /// The same for the arguments of a model's call, which keep their spelling unless they hold a secret.
    pub fn redact_arguments(&self, json: &str) -> String {
        let Cow::Owned(masked) = self.redact_known(json) else { return json.into() };
        let Ok(mut value) = serde_json::from_str(json) else { return masked };
        self.redact_value(&mut value, Self::redact_known);
        value.to_string()
    }

    /// Masks each string and key of `value` through `redact`, and says whether any changed.
    pub fn redact_value(&self, value: &mut Value, redact: for<'a> fn(&Self, &'a str) -> Cow<'a, str>) -> bool {
        scrub(value, &|text| redact(self, text).into_owned())
    }

    /// What each of `masks` stands for in the file at `path`, which holds `text`.
    pub fn meanings(&self, masks: &[&str], path: &Path, text: &str) -> Vec<Meaning> {
        let mut known = self.known();
        known.masks.learn(text, Origin::of_file(path));
        known.masks.meanings(masks, text)
    }

    fn redact_from<'a>(&self, text: &'a str, origin: Origin) -> Cow<'a, str> {
        let masks = &mut self.known().masks;
        // `grep --color` puts its codes within a secret. Text that has none of these keeps its codes.
        if text.contains('\x1b') {
            let plain = anstream::adapter::strip_str(text).to_string();
            masks.learn(&plain, origin);
            let masked = masks.apply(text);
            let rest = anstream::adapter::strip_str(&masked).to_string();
            return match masks.apply(&rest) {
                Cow::Owned(further) => further.into(),
                Cow::Borrowed(_) => masked,
            };
        }
        masks.learn(text, origin);
        masks.apply(text)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        let mut known = lock(&self.known);
        if !known.has_environment {
            known.has_environment = true;
            self.learn_from_stores(&mut known);
            for (name, value) in std::env::vars_os() {
                let name = name.to_string_lossy();
                let value = value.to_string_lossy();
                if suggests_secret(&name) {
                    known.masks.add_named(&name, &value);
                } else {
                    known.masks.learn(&value, Origin::Message);
                }
            }
        }
        known
    }

    fn learn_from_stores(&self, known: &mut Known) {
        for file in [Some(self.file()), self.goose_file()].into_iter().flatten() {
            if known.is_news(&file) {
                for (name, value) in read_file(&file).unwrap_or_default() {
                    known.masks.add_certain(&name, &value);
                }
            }
        }
    }
}

/// Cleans every string and key, and says whether any changed.
fn scrub(value: &mut Value, clean: &impl Fn(&str) -> String) -> bool {
    match value {
        Value::String(text) => {
            let cleaned = clean(text);
            std::mem::replace(text, cleaned) != *text
        }
        Value::Array(items) => items.iter_mut().fold(false, |changed, item| scrub(item, clean) | changed),
        Value::Object(fields) => {
            let mut changed = false;
            for (key, mut field) in std::mem::take(fields) {
                let cleaned = clean(&key);
                changed |= scrub(&mut field, clean) | (cleaned != key);
                fields.insert(cleaned, field);
            }
            // A call's own spelling may hold the same secret behind escapes.
            if changed && let Some(Value::Object(native)) = fields.get_mut("native") {
                native.shift_remove("arguments");
            }
            changed
        }
        _ => false,
    }
}
