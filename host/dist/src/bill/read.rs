//! A plugin's bill, whichever program wrote it.

use std::collections::{BTreeSet, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use brant_sdk::{Error, Result};
use serde_json::Value;

use crate::inventory::Package;

/// The hashes that are kept, with their lengths in hex digits.
const HASHES: [(&str, usize); 5] = [("MD5", 32), ("SHA-1", 40), ("SHA-256", 64), ("SHA-384", 96), ("SHA-512", 128)];

pub struct PluginBill {
    /// The SHA-256 of the library that it was written for, if it says.
    pub library_hash: Option<String>,
    pub parts: Vec<Part>,
}

pub struct Part {
    /// With no users and no notices yet.
    pub package: Package,
    pub texts: Vec<String>,
    /// Whether the plugin itself depends on it.
    pub is_direct: bool,
}

impl PluginBill {
    pub fn parse(json: &[u8]) -> Result<Self> {
        // A redirection in PowerShell writes UTF-16.
        let bill: Value = serde_json::from_str(&brant_sdk::text::decode(json))?;
        if bill["bomFormat"] != "CycloneDX" {
            return Err(Error::invalid("not a CycloneDX bill, as its `bomFormat` does not say so; write it again"));
        }
        let mut components = Vec::new();
        collect(&bill, &mut components);
        if components.iter().any(|component| text(&component["name"]).is_empty()) {
            return Err(Error::invalid("one of its `components` has no `name`; write it again"));
        }
        let purls: HashMap<_, _> = components.iter().map(|it| (text(&it["bom-ref"]), package(it).purl)).collect();
        let dependencies = |component: &Value| -> Option<BTreeSet<String>> {
            let row = list(&bill["dependencies"]).find(|row| row["ref"] == component["bom-ref"])?;
            Some(list(&row["dependsOn"]).filter_map(|it| purls.get(text(it)).cloned()).collect())
        };
        let plugin = &bill["metadata"]["component"];
        let direct = dependencies(plugin);
        let mut parts = Vec::new();
        for component in components {
            let package = Package { depends_on: dependencies(component).unwrap_or_default(), ..package(component) };
            let is_direct = direct.as_ref().is_none_or(|direct| direct.contains(&package.purl));
            parts.push(Part { package, texts: texts(component), is_direct });
        }
        Ok(Self { library_hash: package(plugin).hashes.remove("SHA-256"), parts })
    }
}

/// The components at any depth, but for those that only tests and builds use.
fn collect<'a>(parent: &'a Value, found: &mut Vec<&'a Value>) {
    for component in list(&parent["components"]).filter(|component| component["scope"] != "excluded") {
        found.push(component);
        collect(component, found);
    }
}

fn package(component: &Value) -> Package {
    let [group, name, version, purl] = ["group", "name", "version", "purl"].map(|key| text(&component[key]));
    let name = if group.is_empty() { name.to_owned() } else { format!("{group}/{name}") };
    let hashes = list(&component["hashes"]).map(|hash| (text(&hash["alg"]), text(&hash["content"])));
    let is_sound = |(kind, digits): &(&str, &str)| {
        HASHES.contains(&(kind, digits.len())) && digits.chars().all(|c| c.is_ascii_hexdigit())
    };
    Package {
        purl: if purl.is_empty() { brant_crates::package_url("generic", &name, version) } else { purl.into() },
        name,
        version: version.into(),
        license: expression(component),
        authors: text(&component["author"]).into(),
        hashes: hashes.filter(is_sound).map(|(kind, digits)| (kind.into(), digits.to_lowercase())).collect(),
        ..Package::default()
    }
}

fn expression(component: &Value) -> String {
    // Programs that detect licences give them only as evidence.
    let declared = &component["licenses"];
    let is_declared = list(declared).next().is_some();
    let mut terms = Vec::new();
    for choice in list(if is_declared { declared } else { &component["evidence"]["licenses"] }) {
        let name = choice["license"]["name"].as_str().filter(|_| is_declared);
        terms.extend(choice["expression"].as_str().or(choice["license"]["id"].as_str()).or(name));
    }
    crate::inventory::all_of(terms)
}

fn texts(component: &Value) -> Vec<String> {
    let mut texts = Vec::new();
    for choice in list(&component["licenses"]).chain(list(&component["evidence"]["licenses"])) {
        let attachment = &choice["license"]["text"];
        let Some(content) = attachment["content"].as_str() else { continue };
        if attachment["encoding"] == "base64" {
            texts.extend(STANDARD.decode(content).map(|bytes| brant_sdk::text::decode(&bytes).to_string()));
        } else {
            texts.push(content.into());
        }
    }
    texts
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
