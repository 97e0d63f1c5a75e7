//! The reference of the files that people write is made from the structs that read them, and from the recipes' schema.

use serde_json::Value;

use super::page::{Page, only_with, quoted_list, sentences};
use super::source::Source;

fn add_keys(page: &mut Page, file: &str, name: &str) {
    page.meanings("Key", Source::read(file).fields(&format!("struct {name} ")));
}

fn add_extension_entries(page: &mut Page) {
    page.add("## Extension entries");
    page.add(
        "An entry under `extensions`, in [a config](settings.md) or a recipe. Most are for [MCP servers](mcp.md).",
    );
    let source = Source::read("host/config/src/values/extension.rs");
    page.meanings("Key", source.fields("struct ExtensionConfig "));
    for line in source.members("enum ExtensionKind ") {
        let variant = source.name(line);
        page.add(&format!("### With `type: {}`", snake_case(variant)));
        page.add(&source.summary(line));
        if source.lines[line].ends_with('{') {
            page.meanings("Key", source.fields(&format!("{variant} {{")));
        }
    }
}

fn snake_case(name: &str) -> String {
    let marked = name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() });
    marked.collect::<String>().trim_start_matches('_').into()
}

/// The keys of one of the definitions in the recipes' schema.
fn recipe_keys(schema: &Value, definition: &str) -> Vec<(String, String)> {
    let object = &schema["definitions"][definition];
    let mut keys = Vec::new();
    for (name, property) in object["properties"].as_object().unwrap() {
        let referred = property["$ref"].as_str().and_then(|place| schema.pointer(place.trim_start_matches('#')));
        let description = referred.unwrap_or(property)["description"].as_str();
        let description = description.unwrap_or_else(|| panic!("`{name}` has no description in the recipes' schema"));
        let is_required = object["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
        let choices = property["enum"].as_array().map(|all| quoted_list(all.iter().map(|it| it.as_str().unwrap())));
        let choices = choices.map(|list| format!("One of {list}")).unwrap_or_default();
        let mut meaning = sentences(&[if is_required { "Required" } else { "" }, &choices, description]);
        if name.contains("goose") {
            meaning += " <!-- reads_goose only -->";
        } else if name == "sub_recipes" {
            meaning += &format!(" {}", only_with("platform"));
        }
        keys.push((name.clone(), meaning));
    }
    keys
}

fn add_recipes(page: &mut Page) {
    let schema: Value = serde_json::from_str(brant_automation::recipe::SCHEMA).unwrap();
    page.add("## Recipes");
    page.add("A [recipe](recipes.md)'s YAML or JSON file. `brant recipe schema` prints the same for editors.");
    page.meanings("Key", recipe_keys(&schema, "recipe"));
    for (heading, definition) in [
        ("### Each of `parameters`", "parameter"),
        ("### `settings`", "settings"),
        ("### `response`", "response"),
        ("### `retry`", "retry"),
        ("### Each of `checks`", "check"),
    ] {
        page.add(heading);
        page.meanings("Key", recipe_keys(&schema, definition));
    }
    page.heading_for_plugin("### Each of `sub_recipes`", "platform");
    page.meanings("Key", recipe_keys(&schema, "sub_recipe"));
}

fn add_provider_files(page: &mut Page) {
    page.add("## Provider files");
    page.add(
        "A JSON file in `custom_providers` that [adds a provider](provider-files.md). It needs `engine` and \
         `base_url`.",
    );
    add_keys(page, "sdk/src/endpoint/definition.rs", "Definition");
    page.add("### Each of `models`");
    add_keys(page, "sdk/src/endpoint/definition.rs", "DefinedModel");
    page.add("### `auth`");
    add_keys(page, "sdk/src/endpoint/token.rs", "TokenCommand");
    page.add("### `oauth`");
    page.add("The client for a [sign-in](sign-in.md).");
    add_keys(page, "sdk/src/sign_in.rs", "OAuthClient");
    page.add("### `dialect`");
    page.add(
        "With the engine `openai`, the ways in which a server departs from the usual format. Set a flag to `true`.",
    );
    add_keys(page, "sdk/src/completions/dialect.rs", "Dialect");
}

fn add_brands(page: &mut Page) {
    page.add("## Brands");
    page.add("A [brand](brands.md)'s `brand.yaml`. Only `name` is required. Paths are relative to the file.");
    add_keys(page, "host/config/src/brand/mod.rs", "Brand");
    page.add("### `sign_in`");
    add_keys(page, "host/config/src/brand/sign_in.rs", "SignIn");
    page.add("### `live_policy`");
    add_keys(page, "host/config/src/brand/mod.rs", "LiveSource");
    page.add("### Each of `indexes`");
    add_keys(page, "host/config/src/plugin_lock.rs", "IndexEntry");
    page.add("### `package`");
    page.add("What the brand's [packages](packages.md) say. All keys are optional.");
    add_keys(page, "host/config/src/packaging.rs", "Packaging");
}

fn add_policies(page: &mut Page) {
    page.add("## Policies");
    page.add(
        "In a [policy](policy.md), a list that is left out allows everything, and an empty one nothing. `*` stands \
         for any text.",
    );
    add_keys(page, "host/config/src/policy_rules/mod.rs", "Rules");
    page.heading_for_plugin("### `audit`", "audit");
    page.add("Where the [audit trail](audit.md) goes.");
    add_keys(page, "host/config/src/policy_rules/audit.rs", "Audit");
    page.add("### A live policy");
    page.add("The `policy.yaml` beside a brand, from which its [live policy](live-policy.md) is published.");
    add_keys(page, "host/config/src/live_policy/document.rs", "Document");
    page.add("### Each of `cases`");
    add_keys(page, "host/config/src/live_policy/document.rs", "Case");
}

#[test]
fn the_manual_lists_the_keys_of_every_file() {
    let mut page = Page::new(
        "Reference: files that you write",
        "The keys of each file that you can write. Those of `config.yaml` itself are the \
         [settings](reference-settings.md), and [Settings](settings.md) says where it lies.",
    );
    add_extension_entries(&mut page);
    add_recipes(&mut page);
    add_provider_files(&mut page);
    add_brands(&mut page);
    add_policies(&mut page);
    page.check("reference-files.md");
}
