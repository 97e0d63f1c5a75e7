//! Copying a session, within the database.

use brant_sdk::Result;
use jiff::Timestamp;

use super::store::{insert, number, outline};
use super::{Kind, Session, Store, log};

impl Store {
    /// Copies a session under a new id.
    pub fn fork(&self, id: &str) -> Result<Session> {
        self.db.write(|db| {
            let original = number(db, id)?;
            let mut copy = outline(db, original)?;
            let now = Timestamp::now();
            copy.session =
                Session { kind: Kind::User, created: now, updated: now, parent: None, schedule: None, ..copy.session };
            let session = insert(db, copy)?;
            log::copy(db, original, number(db, &session.id)?)?;
            Ok(session)
        })
    }
}
