//! The model that a session is using.

use std::sync::{Arc, Mutex};

use crate::Model;
use brant_base::sync::lock;
use brant_sdk::{Error, Result};

#[derive(Default)]
pub struct CurrentModel(Mutex<Option<Arc<Model>>>);

impl CurrentModel {
    pub fn get(&self) -> Result<Arc<Model>> {
        lock(&self.0).clone().ok_or_else(|| Error::not_found("no model is in use here"))
    }

    pub fn set(&self, model: Option<Model>) {
        // The old one closes after the lock is released, as its plugin may call back.
        let _old = std::mem::replace(&mut *lock(&self.0), model.map(Arc::new));
    }
}
