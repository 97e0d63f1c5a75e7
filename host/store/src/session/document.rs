//! The pieces of a document that is written as it is read from the store, and so is never whole in memory.

use std::cell::RefCell;

use brant_config::secrets::Secrets;
use brant_sdk::Result;
use serde::ser::{Error, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;

pub fn masked(secrets: &Secrets, mut value: Value) -> Value {
    secrets.redact_value(&mut value, Secrets::redact);
    value
}

/// A list whose items are made as they are written, which can be done once.
pub struct OneByOne<'a>(RefCell<&'a mut dyn Iterator<Item = Result<Value>>>);

impl<'a> OneByOne<'a> {
    pub fn new(items: &'a mut dyn Iterator<Item = Result<Value>>) -> Self {
        Self(RefCell::new(items))
    }
}

impl Serialize for OneByOne<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for item in &mut *self.0.borrow_mut() {
            list.serialize_element(&item.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
