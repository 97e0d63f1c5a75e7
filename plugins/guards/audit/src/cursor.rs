//! How far each collector has got through the spool.

use std::path::PathBuf;
use std::{fs, io};

use brant_sdk::Result;
use brant_sdk::audit::Collector;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::spool::{Position, Spool, if_present};

const EXTENSION: &str = ".cursor";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cursor {
    /// The collector has answered for all before this.
    pub delivered: Position,
    /// The collector has asked for a pause until this time, in milliseconds.
    pub paused_until: i64,
}

impl Cursor {
    /// A new collector takes over what an earlier one has yet to get.
    pub fn read(spool: &Spool, name: &str) -> io::Result<Self> {
        match Self::stored(spool, name)? {
            Some(cursor) => Ok(cursor),
            None => Ok(Self { delivered: slowest(spool)?.unwrap_or_default(), paused_until: 0 }),
        }
    }

    /// One that is damaged starts again: that costs repeats, and no record.
    fn stored(spool: &Spool, name: &str) -> io::Result<Option<Self>> {
        let Some(bytes) = if_present(fs::read(path(spool, name)))? else { return Ok(None) };
        let mut cursor: Self = serde_json::from_slice(&bytes).unwrap_or_default();
        // As after a loss of power, or when files have been deleted.
        if cursor.delivered > spool.end()? {
            cursor.delivered = Position::default();
        }
        Ok(Some(cursor))
    }

    pub fn write(self, spool: &Spool, name: &str) -> Result<()> {
        brant_save::write_atomic(&path(spool, name), serde_json::to_vec(&self)?)
    }
}

/// The headers count too: a further policy must not use up another's records with headers that the collector refuses.
pub fn name_of(collector: &Collector) -> String {
    let identity = serde_json::json!([collector.endpoint, collector.headers]).to_string();
    hex::encode(&Sha256::digest(identity)[..12])
}

/// Where the collector that is furthest behind has got to.
pub fn slowest(spool: &Spool) -> io::Result<Option<Position>> {
    let mut positions = Vec::new();
    for name in spool.names(EXTENSION)? {
        positions.extend(Cursor::stored(spool, &name)?.map(|cursor| cursor.delivered));
    }
    Ok(positions.into_iter().min())
}

/// Leaves a cursor for each of `names` and no other.
pub fn keep_only(spool: &Spool, names: &[String]) -> Result<()> {
    let _lock = spool.lock()?;
    let existing = spool.names(EXTENSION)?;
    for name in names.iter().filter(|name| !existing.contains(name)) {
        Cursor::read(spool, name)?.write(spool, name)?;
    }
    for name in existing.iter().filter(|name| !names.contains(name)) {
        fs::remove_file(path(spool, name))?;
    }
    Ok(())
}

fn path(spool: &Spool, name: &str) -> PathBuf {
    spool.dir.join(format!("{name}{EXTENSION}"))
}
