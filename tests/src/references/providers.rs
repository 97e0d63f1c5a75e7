//! The reference of providers is made from the plugins' manifests.

use brant_sdk::manifest::{Manifest, ProviderInfo, Setting};

use super::manifests;
use super::page::{Page, quoted, quoted_list, sentences};

fn config<'a>(provider: &'a ProviderInfo, key: &str) -> &'a str {
    provider.config[key].as_str().unwrap_or_default()
}

fn placeholder(key: &Setting) -> String {
    format!("${{{}}}", key.name)
}

fn api_key(provider: &ProviderInfo) -> Option<&Setting> {
    provider.keys.iter().find(|key| key.name == config(provider, "api_key_env"))
}

fn address_key(provider: &ProviderInfo) -> Option<&Setting> {
    provider.keys.iter().find(|key| config(provider, "base_url").contains(&placeholder(key)))
}

fn default_address(provider: &ProviderInfo) -> String {
    let address = config(provider, "base_url");
    match address_key(provider) {
        Some(key @ Setting { default: Some(default), .. }) => address.replace(&placeholder(key), default),
        _ => address.into(),
    }
}

fn overview_row(provider: &ProviderInfo) -> [String; 8] {
    let key = api_key(provider).map(|key| quoted(&key.name) + if key.required { "" } else { ", optional" });
    let command = provider.config["command"].as_array().into_iter().flatten().map(|word| word.as_str().unwrap());
    [
        quoted(&provider.id),
        provider.display_name.clone(),
        quoted(&provider.default_model),
        key.unwrap_or_default(),
        quoted(&default_address(provider)),
        address_key(provider).map(|key| quoted(&key.name)).unwrap_or_default(),
        quoted(&command.collect::<Vec<_>>().join(" ")),
        quoted(config(provider, "package")),
    ]
}

/// Whether its row in the overview says all that there is to say, as for most gateways.
fn is_plain(provider: &ProviderInfo) -> bool {
    let is_in_row = |key: &Setting| [api_key(provider), address_key(provider)].contains(&Some(key));
    provider.keys.iter().all(|key| key.description.is_empty() && is_in_row(key))
}

fn key_row(provider: &ProviderInfo, key: &Setting) -> [String; 3] {
    let meaning = match key.description.as_str() {
        "" if api_key(provider) == Some(key) => "The API key",
        "" if address_key(provider) == Some(key) => "The address",
        "" => panic!("{} has no description in its manifest", key.name),
        description => description,
    };
    let [name, default] = manifests::name_and_default(key);
    [name, default, meaning.into()]
}

fn add_plugin(page: &mut Page, manifest: &Manifest) {
    let name = &manifest.name;
    page.heading_for_plugin(&format!("## The {name} plugin"), name);
    let mut about = sentences(&[&manifest.description]);
    if !manifest.settings.is_empty() {
        about += &format!(" It has [further settings](reference-settings.md#{name}).");
    }
    if !manifest.needs.secrets.is_empty() {
        about += &format!(" Other secrets that it reads: {}.", quoted_list(&manifest.needs.secrets));
    }
    page.add(&about);
    let headings = ["Id", "Name", "Default model", "Key", "Address", "Address set by", "Runs", "npm package"];
    let mut providers = Vec::from_iter(&manifest.providers);
    // Those with sections of their own come first, and then the others by id.
    providers.sort_by_key(|provider| is_plain(provider).then(|| provider.id.clone()));
    page.table(headings, providers.into_iter().map(overview_row));
    for provider in manifest.providers.iter().filter(|provider| !is_plain(provider)) {
        page.add(&format!("### {}", provider.id));
        if !provider.description.is_empty() {
            page.add(&sentences(&[&provider.description]));
        }
        page.table(["Key", "Default", "Meaning"], provider.keys.iter().map(|key| key_row(provider, key)));
    }
}

#[test]
fn the_manual_lists_every_provider() {
    let mut page = Page::new(
        "Reference: providers",
        "Every builtin provider, by the id that `--provider` takes. [Providers](providers.md) says how to set one up.",
    );
    for manifest in manifests::all().iter().filter(|manifest| !manifest.providers.is_empty()) {
        add_plugin(&mut page, manifest);
    }
    page.check("reference-providers.md");
}
