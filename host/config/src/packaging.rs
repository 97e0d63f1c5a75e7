//! What a brand's packages say of it.

use serde::Deserialize;

/// The key `package`. Each field has a default that is made from the rest of the brand.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Packaging {
    /// One line. By default a general one.
    pub summary: Option<String>,
    /// The longer text. By default a sentence with `display_name`.
    pub description: Option<String>,
    /// As in `Team <team@example.com>`. By default `display_name` with `contact`, if that is an e-mail address, or else
    /// with one that reaches nobody.
    pub maintainer: Option<String>,
    /// By default `links.docs`.
    pub homepage: Option<String>,
    /// An SPDX expression. By default those of the host and the plugins, joined by `AND`.
    pub license: Option<String>,
    /// As in `2026 Example Ltd`. By default the authors of `display_name`.
    pub copyright: Option<String>,
    /// By default `@NAME/NAME`. Choose one that you own: users are told to install it.
    pub npm_name: Option<String>,
    /// Further packages that the deb needs, by name, such as `[git]`.
    pub deb_depends: Vec<String>,
    /// The same for the rpm.
    pub rpm_requires: Vec<String>,
}
