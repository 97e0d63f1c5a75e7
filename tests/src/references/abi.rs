//! The reference of the ABI is made from the schema of the SDK's types.

use serde_json::Value;

use super::page::{Page, quoted, quoted_list};
use super::source::paragraphs;

/// The types within a manifest, each with the heading that says where it stands.
const MANIFEST_PARTS: [(&str, &str); 9] = [
    ("### `needs`", "Needs"),
    ("### Each of `settings` and `keys`", "Setting"),
    ("### Each of `providers`", "ProviderInfo"),
    ("### Each of `extensions`", "ExtensionInfo"),
    ("### Each of `guards`", "GuardInfo"),
    ("### Each of `middleware`", "MiddlewareInfo"),
    ("### Each of a middleware's `commands`", "SlashInfo"),
    ("### `when`", "Switches"),
    ("### Each of `commands`", "Offer"),
];

fn description(schema: &Value) -> String {
    paragraphs(schema["description"].as_str().unwrap_or_default()).join(" ")
}

fn fields(object: &Value) -> Vec<(String, String)> {
    let properties = object["properties"].as_object().into_iter().flatten();
    properties.map(|(name, property)| (name.clone(), description(property))).collect()
}

/// Those that name goose come last, and only for a brand that reads it.
fn field_names(object: &Value) -> String {
    let names = fields(object).into_iter().map(|(name, _)| name);
    let (of_goose, usual): (Vec<_>, Vec<_>) = names.partition(|name| name.contains("goose"));
    if of_goose.is_empty() {
        return quoted_list(usual);
    }
    format!("{}<!-- if reads_goose -->, {}<!-- end -->", quoted_list(usual), quoted_list(of_goose))
}

fn variants(choice: &Value) -> Vec<(String, String)> {
    let options = choice["oneOf"].as_array().unwrap().iter();
    options.map(|option| (option["const"].as_str().unwrap().into(), description(option))).collect()
}

/// Adds the methods that `callee` answers.
fn add_methods(page: &mut Page, schema: &Value, callee: &str) {
    let resolve = |reference: &Value| schema.pointer(&reference["$ref"].as_str().unwrap()[1..]).unwrap();
    let methods = schema["methods"].as_object().unwrap().iter().filter(|(_, method)| method["callee"] == callee);
    let rows = methods.map(|(name, method)| {
        let params = resolve(&method["params"]);
        [quoted(name), description(params), field_names(params), field_names(resolve(&method["result"]))]
    });
    page.table(["Method", "Meaning", "Takes", "Gives"], rows);
}

#[test]
fn the_manual_lists_every_method_of_the_abi() {
    let schema = crate::abi::schema::messages();
    let types = &schema["$defs"];
    let mut page = Page::new(
        "Reference: the plugin ABI",
        "The errors, methods, services and manifest of ABI 1. [The plugin ABI](abi.md) says how they are called, and \
         [Writing plugins](writing-plugins.md) how to start.",
    );

    page.add("## Errors");
    page.add("Code goes by an error's kind, people and models by its message.");
    page.meanings("Field", fields(&types["Error"]));
    page.add("After a failed `provider/chat`, the host stops unless the kind says otherwise.");
    page.meanings("Kind", variants(&types["ErrorKind"]));

    page.add("## Methods");
    page.add(
        "The host calls these. A plugin may answer \"unsupported\", unless the row says that it must answer, or its \
         manifest lists that [point](#middleware-points). `tools`, `resources` and `prompts` belong to `extension/1`.",
    );
    add_methods(&mut page, &schema, "plugin");

    page.add("## Services");
    page.add(
        "A plugin calls these. The group is the part before the slash. `host`, `setting`, `secret` and `state` are \
         open to all, and `sign_in` to every provider. Any other must be under `needs.services`, or the answer is \
         `denied`.",
    );
    add_methods(&mut page, &schema, "host");

    page.add("## The manifest");
    page.add("A field that is left out is empty, false or 0.");
    page.meanings("Field", fields(&types["Manifest"]));
    for (heading, name) in MANIFEST_PARTS {
        page.add(heading);
        page.add(&description(&types[name]));
        page.meanings("Field", fields(&types[name]));
    }

    page.add("## Middleware points");
    page.add("[Middleware](middleware.md) is called at the points that its manifest lists, as `middleware/POINT`.");
    page.meanings("Point", variants(&types["Point"]));
    page.check("reference-abi.md");
}
