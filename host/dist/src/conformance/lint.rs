//! What can be wrong with a manifest that the loader accepts.

use std::collections::BTreeSet;

use brant_sdk::Result;
use brant_sdk::manifest::Manifest;
use serde_json::Value;

/// The mistakes that would keep the plugin from working.
pub fn faults(manifest: &Manifest) -> Vec<String> {
    let mut faults = Vec::new();
    let mut seen = BTreeSet::new();
    for (kind, id) in manifest.offers().filter(|offer| !seen.insert(*offer)) {
        faults.push(format!("the {kind} `{id}` is listed twice"));
    }
    for interface in &manifest.interfaces {
        let kind = interface.split('/').next().unwrap_or_default();
        if !manifest.offers().any(|offer| offer.0 == kind) && (kind != "provider" || manifest.engines.is_empty()) {
            let field = if kind == "middleware" { kind.into() } else { format!("{kind}s") };
            faults.push(format!("`interfaces` has {interface}, but `{field}` is empty"));
        }
    }
    for service in manifest.needs.services.iter().filter(|service| service.contains('/')) {
        faults.push(format!("`needs.services` has `{service}`; give only the part before the slash"));
    }
    faults
}

/// The fields of a library's manifest that this host does not know: typing mistakes, or for a later host.
pub fn unknown_fields(library: &[u8], manifest: &Manifest) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let given = serde_json::from_slice(brant_loader::manifest::json(library)?)?;
    collect(&given, &serde_json::to_value(manifest)?, "", &mut found);
    Ok(found)
}

fn collect(given: &Value, known: &Value, place: &str, found: &mut Vec<String>) {
    for (given, known) in given.as_array().into_iter().flatten().zip(known.as_array().into_iter().flatten()) {
        collect(given, known, place, found);
    }
    for (key, value) in given.as_object().into_iter().flatten().filter(|(key, _)| *key != "$schema") {
        match known.get(key) {
            Some(known) => collect(value, known, &format!("{place}{key}."), found),
            None => found.push(format!("{place}{key}")),
        }
    }
}
