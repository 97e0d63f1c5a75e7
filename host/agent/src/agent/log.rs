//! A session's log. A stored one stays in the store, so that a long session needs no more memory than a short one.

use std::sync::Arc;

use brant_context::SessionState;
use brant_sdk::Result;
use brant_store::entry::Entry;
use brant_store::recap::Recap;

pub type Entries<'a> = Box<dyn Iterator<Item = Result<Entry>> + 'a>;

pub struct Log {
    state: Arc<SessionState>,
    recap: Recap,
    /// All but the notes, if nothing is stored or a copy has been asked for.
    copy: Option<Vec<Entry>>,
}

impl Log {
    pub(super) fn open(state: &Arc<SessionState>) -> Result<Self> {
        let (recap, copy) = match state.stored()? {
            Some((store, id)) => (store.recap(id)?, None),
            None => (Recap::default(), Some(Vec::new())),
        };
        Ok(Self { state: state.clone(), recap, copy })
    }

    /// What is known of all of it without reading it.
    pub fn recap(&self) -> &Recap {
        &self.recap
    }

    /// Oldest first, without so many entries at the start.
    pub fn entries_from(&self, place: usize) -> Result<Entries<'_>> {
        Ok(match self.state.stored()? {
            Some((store, id)) => Box::new(store.entries_from(id, place)?),
            None => Box::new(self.copy().iter().skip(place).cloned().map(Ok)),
        })
    }

    /// From where the model's context last restarted.
    pub fn window(&self) -> Result<Entries<'_>> {
        self.entries_from(self.recap.restart)
    }

    pub fn entry_at(&self, place: usize) -> Result<Option<Entry>> {
        self.entries_from(place)?.next().transpose()
    }

    /// The newest entry that `is_wanted`.
    pub fn last(&self, is_wanted: impl Fn(&Entry) -> bool) -> Result<Option<Entry>> {
        match self.state.stored()? {
            Some((store, id)) => {
                store.entries_backwards(id).find(|it| it.as_ref().map_or(true, &is_wanted)).transpose()
            }
            None => Ok(self.copy().iter().rfind(|entry| is_wanted(entry)).cloned()),
        }
    }

    /// All but the notes, once [`Agent::copy_log`](super::Agent::copy_log) has been called.
    pub fn copy(&self) -> &[Entry] {
        self.copy.as_deref().unwrap_or_default()
    }

    pub(super) fn start_copy(&mut self) -> Result<()> {
        let mut copy = self.entries_from(0)?.take(self.recap.length).collect::<Result<Vec<_>>>()?;
        copy.retain(|entry| entry.note().is_none());
        self.copy = Some(copy);
        Ok(())
    }

    /// Takes in an entry that has been stored, if the session is.
    pub(super) fn add(&mut self, entry: Entry) {
        let is_note = entry.note().is_some();
        // Nobody reads a note again that is not stored, and it would shift the places in the copy.
        if is_note && self.state.session_id.is_none() {
            return;
        }
        self.recap.add(&entry);
        if let Some(copy) = self.copy.as_mut().filter(|_| !is_note) {
            copy.push(entry);
        }
    }

    pub(super) fn extend(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            self.add(entry);
        }
    }
}
