//! What a session keeps besides its conversation.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_sdk::Result;
use brant_store::entry::Entry;
use brant_store::session::Store;
use serde_json::Value;

use crate::App;

/// Values by key, and entries from outside the loop: in the store if the session is stored, and else in memory.
pub struct SessionState {
    app: Arc<App>,
    /// None when nothing is stored.
    pub session_id: Option<String>,
    unstored: Mutex<HashMap<String, Value>>,
    /// Entries that were stored from outside the loop, until the loop takes them into its log.
    recorded_aside: Mutex<Vec<Entry>>,
}

impl SessionState {
    pub fn new(app: &Arc<App>, session_id: Option<String>) -> Self {
        Self { app: app.clone(), session_id, unstored: Mutex::default(), recorded_aside: Mutex::default() }
    }

    /// The store and the session's id in it, if the session is stored.
    pub fn stored(&self) -> Result<Option<(&Store, &str)>> {
        match &self.session_id {
            Some(id) => Ok(Some((self.app.sessions()?, id))),
            None => Ok(None),
        }
    }

    /// Null if it was never set.
    pub fn get(&self, key: &str) -> Result<Value> {
        let value = match self.stored()? {
            Some((store, id)) => store.state(id, key)?,
            None => lock(&self.unstored).get(key).cloned(),
        };
        Ok(value.unwrap_or_default())
    }

    pub fn set(&self, key: &str, value: Value) -> Result<()> {
        match self.stored()? {
            Some((store, id)) => store.set_state(id, key, &value)?,
            None => drop(lock(&self.unstored).insert(key.into(), value)),
        }
        Ok(())
    }

    /// Stores an entry that the model never sees, from any thread.
    pub fn record_aside(&self, entry: Entry) -> Result<()> {
        let mut aside = lock(&self.recorded_aside);
        if let Some((store, id)) = self.stored()? {
            store.append(id, std::slice::from_ref(&entry))?;
        }
        aside.push(entry);
        Ok(())
    }

    /// Stores the loop's own entries, all or none. It gives those that were recorded aside before them.
    pub fn append(&self, entries: &[Entry]) -> Result<Vec<Entry>> {
        let mut aside = lock(&self.recorded_aside);
        if let Some((store, id)) = self.stored()? {
            store.append(id, entries)?;
        }
        Ok(std::mem::take(&mut aside))
    }

    pub fn take_recorded_aside(&self) -> Vec<Entry> {
        std::mem::take(&mut lock(&self.recorded_aside))
    }
}
