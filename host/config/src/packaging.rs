//! What a brand's packages say of it.

use serde::Deserialize;

/// The key `package`. Each field has a default that is made from the rest of the brand.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packaging {
    /// One line.
    pub summary: Option<String>,
    pub description: Option<String>,
    /// As in `Platform Team <platform@example.com>`.
    pub maintainer: Option<String>,
    pub homepage: Option<String>,
    /// An SPDX expression.
    pub license: Option<String>,
    /// As in `2026 Example Ltd`.
    pub copyright: Option<String>,
    pub npm_name: Option<String>,
    /// The names of other packages that must be installed too.
    pub deb_depends: Vec<String>,
    pub rpm_requires: Vec<String>,
}
