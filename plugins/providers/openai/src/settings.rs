//! Reading settings as people write them.

use brant_sdk::{Host, Result};

/// A value without the spaces around it; none if it is blank.
pub fn setting(host: &Host, name: &str) -> Result<Option<String>> {
    Ok(host.setting(name)?.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty()))
}
