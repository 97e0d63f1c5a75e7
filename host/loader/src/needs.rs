//! All that installing a plugin grants it, as lines that can be compared, shown and written into a lock.
//!
//! Locks and catalogues hold these lines, so their wording must not change.

use std::collections::BTreeSet;
use std::path::Path;

use brant_sdk::manifest::Manifest;

/// What a manifest asks for, such as `host api.acme.test` and `read $WORKSPACE`.
pub fn of(manifest: &Manifest) -> BTreeSet<String> {
    let needs = &manifest.needs;
    let mut lines = BTreeSet::new();
    let lists = [
        ("service", &needs.services),
        ("secret", &needs.secrets),
        ("host", &needs.hosts),
        ("read", &needs.read),
        ("write", &needs.write),
        ("engine", &manifest.engines),
    ];
    for (kind, values) in lists {
        lines.extend(values.iter().map(|value| format!("{kind} {value}")));
    }
    for key in manifest.providers.iter().flat_map(|provider| &provider.keys).chain(&manifest.settings) {
        let kind = if key.secret { "secret" } else { "setting" };
        lines.insert(format!("{kind} {}", key.name));
        // A new default sends the plugin elsewhere, just as a new host does.
        if let Some(address) = &key.default
            && needs.hosts.contains(&format!("${}", key.name))
        {
            lines.insert(format!("address {address}"));
        }
    }
    for extension in manifest.extensions.iter().filter(|extension| extension.default_enabled) {
        lines.insert(format!("autostart {}", extension.id));
    }
    for point in manifest.middleware.iter().flat_map(|offer| &offer.points) {
        lines.insert(format!("middleware {point}"));
    }
    lines.extend(manifest.guards.iter().map(|guard| format!("guard {}", guard.id)));
    lines.extend(manifest.commands.iter().map(|command| format!("command {}", command.id)));
    if manifest.sees_conversation() {
        lines.insert("conversation".into());
    }
    lines
}

/// Those of `wanted` that `granted` does not cover.
pub fn beyond(wanted: &BTreeSet<String>, granted: &BTreeSet<String>) -> Vec<String> {
    wanted.iter().filter(|need| !granted.iter().any(|grant| covers(grant, need))).cloned().collect()
}

/// Whether a need is for keys of the user's. An engine gets those of the provider files that it serves.
pub(super) fn is_secret(need: &str) -> bool {
    need.starts_with("secret ") || need.starts_with("engine ")
}

fn covers(grant: &str, need: &str) -> bool {
    match (grant.split_once(' '), need.split_once(' ')) {
        (Some(("write", folder)), Some(("read" | "write", path))) | (Some(("read", folder)), Some(("read", path))) => {
            Path::new(path).starts_with(folder)
        }
        (Some(("host", "*")), Some(("host" | "address", _))) => true,
        _ => grant == need,
    }
}

#[cfg(test)]
mod tests {
    use super::covers;

    #[test]
    fn a_grant_covers_only_what_lies_within_it() {
        let cases = [
            ("read ~/a", "read ~/a/b", true),
            ("read ~/a", "read ~/ab", false),
            ("read ~/a/b", "read ~/a", false),
            ("read ~/a", "write ~/a", false),
            ("write $WORKSPACE/", "read $WORKSPACE", true),
            ("host *", "host a.test", true),
            ("host a.test", "host *", false),
            ("host a.test:443", "host a.test", false),
            ("setting KEY", "secret KEY", false),
            ("conversation", "conversation", true),
        ];
        for (grant, need, expected) in cases {
            assert_eq!(covers(grant, need), expected, "{grant} / {need}");
        }
    }
}
