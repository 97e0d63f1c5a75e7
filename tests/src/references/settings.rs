//! The reference of settings is made from the table that checks them, and from the plugins' manifests.

use brant_config::settings::known::{self, KNOWN, Known};
use brant_sdk::manifest::Setting;

use super::manifests;
use super::page::{Page, quoted};

fn own_row(Known { name, kind, default, description, .. }: &Known) -> [String; 4] {
    [quoted(&name.to_lowercase()), kind.describe(), default.to_string(), description.to_string()]
}

/// A plugin that reads one of the program's own settings need not describe it again.
fn plugins_row(setting: &Setting) -> [String; 3] {
    let Some(own) = known::find(&setting.name) else {
        assert!(!setting.description.is_empty(), "{} has no description in its manifest", setting.name);
        let [name, default] = manifests::name_and_default(setting);
        return [name, default, setting.description.clone()];
    };
    let meaning = if setting.description.is_empty() { own.description } else { &setting.description };
    [quoted(&own.name.to_lowercase()), quoted(own.default), meaning.into()]
}

#[test]
fn the_manual_lists_every_setting() {
    let mut page = Page::new(
        "Reference: settings",
        "Every setting, with its default. [Settings](settings.md) says how to set one, and which source wins.",
    );
    page.table(["Key", "Value", "Default", "Meaning"], KNOWN.iter().map(own_row));
    page.add("## Plugins' settings");
    page.add(
        "Those in lower case are also in the table above. Providers have [keys of their own](reference-providers.md) \
         too.",
    );
    for manifest in manifests::all().iter().filter(|manifest| !manifest.settings.is_empty()) {
        page.heading_for_plugin(&format!("### {}", manifest.name), &manifest.name);
        page.table(["Key", "Default", "Meaning"], manifest.settings.iter().map(plugins_row));
    }
    page.check("reference-settings.md");
}
