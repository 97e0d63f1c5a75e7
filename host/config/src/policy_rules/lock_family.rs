//! The settings that a lock covers besides the one that it names.

/// Both names are canonical.
pub fn also_locks(_locked: &str, _key: &str) -> bool {
    false
}
