//! What every package says of a brand, with the defaults filled in.

use brant_config::brand::Brand;
use brant_sdk::{Context, Result};
use semver::Version;

use crate::inventory::{HOST_LICENSE, Inventory, all_of};

/// No text here has a control character, but for the line ends in `description`.
pub struct About<'a> {
    pub brand: &'a Brand,
    pub inventory: &'a Inventory,
    pub platform: &'a str,
    pub version: Version,
    pub display_name: String,
    pub summary: String,
    pub description: String,
    pub maintainer: String,
    pub homepage: Option<String>,
    pub license: String,
    pub copyright: String,
    pub npm_name: String,
}

impl<'a> About<'a> {
    pub fn new(brand: &'a Brand, inventory: &'a Inventory) -> Result<Self> {
        let keys = &brand.package;
        let name = &brand.name;
        let display_name = one_line(&brand.display_name);
        let given = |key: &Option<String>| key.as_deref().map(one_line).filter(|text| !text.is_empty());
        let description = match keys.description.as_deref().map(str::trim).filter(|text| !text.is_empty()) {
            Some(text) => text.lines().map(one_line).collect::<Vec<_>>().join("\n"),
            None => format!("{display_name} works with the files and commands on your computer,\nas you ask it to."),
        };
        let licences = inventory.plugins.iter().map(|plugin| plugin.license.as_str());
        Ok(Self {
            brand,
            inventory,
            platform: &inventory.platform,
            version: Version::parse(&brand.version).context("the version")?,
            summary: given(&keys.summary).unwrap_or_else(|| "AI agent for the work on your computer".into()),
            description,
            maintainer: given(&keys.maintainer).unwrap_or_else(|| default_maintainer(brand)),
            homepage: given(&keys.homepage).or_else(|| brand.links.get("docs").filter(|it| is_address(it)).cloned()),
            license: given(&keys.license).unwrap_or_else(|| one_line(&all_of(licences.chain([HOST_LICENSE])))),
            copyright: given(&keys.copyright).unwrap_or_else(|| format!("the authors of {display_name}")),
            // npm keeps a package with a scope private unless it is told otherwise.
            npm_name: given(&keys.npm_name).unwrap_or_else(|| format!("@{name}/{name}")),
            display_name,
        })
    }

    /// The version for dpkg and rpm. To them a `-` starts the package's revision, and a `~` sorts before the release.
    pub fn system_version(&self) -> String {
        let Version { major, minor, patch, pre, build } = &self.version;
        let mut version = format!("{major}.{minor}.{patch}");
        if !pre.is_empty() {
            version += &format!("~{pre}");
        }
        if !build.is_empty() {
            version += &format!("+{build}");
        }
        version.replace('-', ".")
    }

    pub fn change_note(&self) -> String {
        format!("Version {} of {}.", self.version, self.display_name)
    }
}

/// Fails on a value under `package` that a package manager would refuse.
pub fn check_keys(brand: &Brand) -> Result<()> {
    let keys = &brand.package;
    let fault = |key: &str, expected: &str| Err(brand.fault(&["package", key], format_args!("expected {expected}")));
    if keys.maintainer.as_deref().is_some_and(|it| !is_mailbox(it.trim())) {
        return fault("maintainer", "a name and an address, such as Platform Team <platform@example.com>");
    }
    if keys.homepage.as_deref().is_some_and(|it| !is_address(it)) {
        return fault("homepage", "an address, such as https://example.com");
    }
    if keys.npm_name.as_deref().is_some_and(|it| !is_npm_name(it)) {
        return fault("npm_name", "a name in lower case, such as agent or \"@example/agent\"");
    }
    for (key, names) in [("deb_depends", &keys.deb_depends), ("rpm_requires", &keys.rpm_requires)] {
        if !names.iter().all(|name| is_word(name, "+-._")) {
            return fault(key, "the names of packages, such as [git, ripgrep]");
        }
    }
    Ok(())
}

fn default_maintainer(brand: &Brand) -> String {
    let contact = one_line(brand.contact.as_deref().unwrap_or_default());
    if is_mailbox(&contact) {
        return contact;
    }
    // Others mean something in the name before an address.
    let name = one_line(&brand.display_name.replace(|c: char| !c.is_alphanumeric() && !"-'’".contains(c), " "));
    let name = if name.is_empty() { &brand.name } else { &name };
    if is_email(&contact) { format!("{name} <{contact}>") } else { format!("{name} <nobody@example.invalid>") }
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

fn is_mailbox(text: &str) -> bool {
    let parts = text.strip_suffix('>').and_then(|text| text.split_once(" <"));
    parts.is_some_and(|(name, email)| !name.trim().is_empty() && is_email(email))
}

fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(user, host)| is_word(user, "+-._'") && is_word(host, "-.") && host.contains('.'))
}

fn is_address(text: &str) -> bool {
    let is_web = text.starts_with("https://") || text.starts_with("http://");
    is_web && !text.contains(|c: char| c.is_whitespace() || c.is_control())
}

fn is_npm_name(text: &str) -> bool {
    let is_part = |part: &str| is_word(part, "-._") && part == part.to_lowercase();
    match text.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(text),
    }
}

/// Letters and digits, with some `others` after the first.
fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}
