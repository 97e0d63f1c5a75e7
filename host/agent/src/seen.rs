//! The files as the model last saw them, so that it does not write over what it has not seen.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::artifact;
use brant_base::sync::lock;
use brant_context::{App, UserChannel};
use brant_sdk::text;
use brant_store::rewind::Checkpoints;

/// A larger file is known by its size and time.
const MAX_READ_BYTES: u64 = 16 << 20;
/// A project may have thousands of files with one text. Any that remains shows that a new one is not the last copy.
const MAX_ALIKE: usize = 4;

pub(crate) struct SeenFiles {
    files: Mutex<HashMap<PathBuf, Sight>>,
    app: Arc<App>,
    user: Arc<UserChannel>,
    checkpoints: Arc<Checkpoints>,
}

#[derive(Default)]
struct Sight {
    fingerprint: String,
    /// The model has written all of it.
    is_own: bool,
    /// Someone else changed it before the model's latest look, which may not have taken in that part.
    was_changed_unseen: bool,
    /// What the model has been shown of it. Kept only while that decides whether it may be replaced.
    shown: String,
}

/// How the model has come to know a file.
pub enum Knowledge<'a> {
    /// It was shown this text.
    Shown(&'a str),
    /// It has changed a part, to this text.
    Changed(&'a str),
    WroteAll,
}

impl SeenFiles {
    pub fn new(app: &Arc<App>, user: &Arc<UserChannel>, checkpoints: &Arc<Checkpoints>) -> Self {
        Self { files: Mutex::default(), app: app.clone(), user: user.clone(), checkpoints: checkpoints.clone() }
    }

    /// A short text that changes whenever the file does, in the user's editor too. None if it is no regular file.
    pub fn fingerprint(&self, path: &Path) -> Option<String> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        let bytes = if file.len() > MAX_READ_BYTES {
            format!("{} {:?}", file.len(), file.modified().ok()).into_bytes()
        } else {
            self.user.frontend.read_buffer(path).map(String::into_bytes).or_else(|| std::fs::read(path).ok())?
        };
        Some(digest(&bytes))
    }

    /// Takes up what an entry of the log has noted.
    pub fn recall(&self, noted: &BTreeMap<String, String>) {
        let mut files = lock(&self.files);
        for (path, fingerprint) in noted {
            if files.get(Path::new(path)).is_none_or(|sight| sight.fingerprint != *fingerprint) {
                files.insert(path.into(), Sight { fingerprint: fingerprint.clone(), ..Sight::default() });
            }
        }
    }

    pub fn note(&self, path: &Path, fingerprint: &str, knowledge: Knowledge<'_>) {
        let mut files = lock(&self.files);
        let sight = files.entry(path.into()).or_default();
        if sight.fingerprint != fingerprint && !matches!(knowledge, Knowledge::Changed(_)) {
            let was_changed_unseen = !sight.fingerprint.is_empty() && matches!(knowledge, Knowledge::Shown(_));
            *sight = Sight { was_changed_unseen, ..Sight::default() };
        }
        sight.fingerprint = fingerprint.into();
        match knowledge {
            Knowledge::WroteAll => sight.is_own = true,
            _ if self.checkpoints.is_recording() && !sight.was_changed_unseen => {}
            Knowledge::Shown(text) | Knowledge::Changed(text) => sight.shown += text,
        }
    }

    /// Whether the model has seen the file, and it was otherwise then.
    pub fn is_stale(&self, path: &Path, fingerprint: &str) -> bool {
        lock(&self.files).get(path).is_some_and(|sight| sight.fingerprint != fingerprint)
    }

    pub fn may_have_missed_a_change(&self, path: &Path) -> bool {
        let was_changed = lock(&self.files).get(path).is_some_and(|sight| sight.was_changed_unseen);
        was_changed && path.is_file() && !self.knows_all_of(path)
    }

    /// Some of the files that had just this text when the model saw them.
    pub fn that_held(&self, text: &str) -> Vec<PathBuf> {
        let wanted = digest(text.as_bytes());
        let files = lock(&self.files);
        let alike = files.iter().filter(|(_, sight)| sight.fingerprint == wanted);
        alike.take(MAX_ALIKE).map(|(path, _)| path.clone()).collect()
    }

    /// The files at or beneath `path` that the model has seen.
    pub fn beneath(&self, path: &Path, is_tree: bool) -> Vec<PathBuf> {
        let files = lock(&self.files);
        if is_tree {
            files.keys().filter(|seen| seen.starts_with(path)).cloned().collect()
        } else {
            files.get_key_value(path).map(|(seen, _)| seen.clone()).into_iter().collect()
        }
    }

    /// Whether every line of the file is one that the model has been shown, or has written.
    pub fn knows_all_of(&self, path: &Path) -> bool {
        let files = lock(&self.files);
        let sight = files.get(path);
        if sight.is_some_and(|sight| sight.is_own) {
            return true;
        }
        let is_small = path.metadata().is_ok_and(|file| file.len() <= MAX_READ_BYTES);
        let Some(text) = is_small.then(|| text::read(path).ok()).flatten() else { return false };
        let shown = sight.map_or("", |sight| &sight.shown);
        // The lines were shown in order, so the search for each starts where the last one ended.
        let mut from = 0;
        for line in self.app.secrets.redact_output(&text).lines().map(str::trim) {
            match shown[from..].find(line).map(|at| from + at).or_else(|| shown.find(line)) {
                Some(at) => from = at + line.len(),
                None => return false,
            }
        }
        true
    }
}

fn digest(bytes: &[u8]) -> String {
    artifact::hash(bytes)[..16].into()
}
