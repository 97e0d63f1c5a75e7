//! A plugin in words, for someone who has to decide whether to run it.

use std::collections::BTreeSet;

use brant_base::artifact::{PublicKey, Publishers};
use brant_sdk::manifest::{Manifest, Setting};
use brant_sdk::middleware::Point;

use crate::change::Change;

/// Labelled lines. A manifest's text cannot add a line, but may hold control characters.
#[derive(Clone, Default)]
pub struct Sheet(pub Vec<(&'static str, String)>);

impl Sheet {
    /// The label of what differs from the version in use.
    pub const CHANGED: &str = "Changed";

    /// Adds a line, unless there is nothing to say.
    pub fn add(&mut self, label: &'static str, value: impl std::fmt::Display) {
        // A run of spaces would wrap, and so start a line too.
        let value = value.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if !value.is_empty() {
            self.0.push((label, value));
        }
    }

    pub fn add_identity(&mut self, manifest: &Manifest) {
        self.add("Plugin", format_args!("{} {}", manifest.name, manifest.version));
        self.add("About", &manifest.description);
        self.add("Licence", &manifest.license);
        self.add("Offers", list(manifest.offers().map(|(kind, id)| format!("{kind} {id}"))));
    }

    pub fn add_signer(&mut self, signer: Option<&PublicKey>, publishers: &Publishers) {
        let words = signer.map(|key| match publishers.find(key) {
            Some(publisher) => format!("{}, a trusted publisher (key {})", publisher.name, key.id()),
            None => format!("the key {}, which is not a trusted publisher's", key.id()),
        });
        self.add("Signed by", words.as_deref().unwrap_or("nobody"));
    }

    /// Everything that the manifest asks for, and whether that binds the plugin.
    pub fn add_needs(&mut self, manifest: &Manifest, trusted: bool) {
        let needs = &manifest.needs;
        let keys = || manifest.providers.iter().flat_map(|provider| &provider.keys).chain(&manifest.settings);
        let names = |secret| keys().filter(move |key| key.secret == secret).map(|key: &Setting| key.name.clone());
        let with_default = |host: &String| {
            // Each provider may give the setting a default of its own.
            let settings = keys().filter(|key| host.strip_prefix('$') == Some(&key.name));
            let defaults = list(settings.filter_map(|setting| setting.default.clone()));
            if defaults.is_empty() { host.clone() } else { format!("{host} (by default {defaults})") }
        };
        let runs = if trusted {
            "trusted: in the host's process, able to do all that you can"
        } else if !manifest.commands.is_empty() {
            "only if you trust it: its subcommand takes over the process, so it cannot be isolated"
        } else if brant_os::confine::available().is_err() {
            "only if you trust it: this system cannot isolate a plugin"
        } else {
            "isolated: in a confined process, with its own folder and only what follows"
        };
        self.add("Runs", runs);
        self.add("Services", list(needs.services.clone()));
        self.add("Secrets", list(needs.secrets.iter().cloned().chain(names(true))));
        let with_sign_in = manifest.providers.iter().filter(|it| it.signs_in || it.config["oauth"].is_object());
        self.add("Sign-in", list(with_sign_in.map(|provider| provider.id.clone())));
        self.add("Settings", list(names(false)));
        self.add("Hosts", list(needs.hosts.iter().map(with_default)));
        self.add("Reads", list(needs.read.clone()));
        self.add("Writes", list(needs.write.clone()));
        if !manifest.engines.is_empty() {
            self.add("Keys", format_args!("of your provider files whose engine is {}", manifest.engines.join(" or ")));
        }
        if manifest.extensions.iter().any(|extension| extension.default_enabled) {
            self.add("Starts", "in every new session, unless you turn it off");
        }
        if !manifest.guards.is_empty() {
            self.add("Sees", "every tool call, as a guard");
        }
        if manifest.sees_conversation() {
            self.add("Sees", "the conversation: your messages, the model's answers and tools' output");
        }
        for offer in &manifest.middleware {
            let if_required = if offer.required { "; a turn stops if it fails" } else { "" };
            let powers = list(offer.points.iter().filter_map(|point| power(*point)).map(String::from));
            if !powers.is_empty() {
                self.add("Can change", format_args!("{powers}{if_required}"));
            }
            self.add("On with", list(offer.when.settings.iter().chain(&offer.when.config_files).cloned()));
            self.add("Commands", list(offer.commands.iter().map(|command| format!("/{}", command.name))));
        }
    }

    /// Who signed a bundle, and which kinds of thing it holds.
    pub fn add_bundle(&mut self, signer: &PublicKey, needs: &BTreeSet<String>) {
        self.add("Signed by", format_args!("the key {}", signer.id()));
        self.add("Holds", list(needs.iter().cloned()));
        if needs.contains("hooks") {
            self.add("Runs", "the commands of its hooks, unasked, in every session");
        }
    }

    pub fn add_changes(&mut self, changes: &[Change]) {
        for change in changes {
            self.add(Self::CHANGED, change);
        }
    }
}

/// What middleware at `point` can change.
fn power(point: Point) -> Option<&'static str> {
    match point {
        Point::Start | Point::Request | Point::Compact => Some("what the model is sent"),
        Point::Prompt => Some("your messages"),
        Point::Reply => Some("the model's replies"),
        Point::Call => Some("tool calls"),
        Point::Result => Some("tools' results"),
        Point::Stop => Some("when a turn ends"),
        _ => None,
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect::<Vec<_>>().join(", ")
}
