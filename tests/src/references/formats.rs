//! The reference of what the program writes is made from the comments on the types, tables and keys that write it.

use super::page::Page;
use super::source::Source;

fn add_fields(page: &mut Page, file: &str, name: &str) {
    page.meanings("Field", Source::read(file).fields(&format!("struct {name} ")));
}

/// Each table that the store of sessions creates, with its comment.
fn session_tables() -> Vec<(String, String)> {
    let mut sources = Source::all_in("host/store/src/session");
    // The tables that make the format come before those that code adds.
    sources.sort_by_key(|source| source.path.extension().is_none_or(|ending| ending != "sql"));
    let mut tables = Vec::new();
    for source in sources {
        for (at, line) in source.lines.iter().enumerate().filter(|(_, line)| line.contains("CREATE ")) {
            if let Some((_, rest)) = line.split_once(" TABLE ") {
                let name = rest.trim_start_matches("IF NOT EXISTS ").split(' ').next().unwrap();
                tables.push((name.into(), source.summary(at)));
            }
        }
    }
    tables
}

fn add_sessions(page: &mut Page) {
    const ENTRY: &str = "host/store/src/entry/mod.rs";
    page.add("## Sessions");
    page.add("[Sessions](sessions.md) are stored in SQLite, in `sessions/sessions.db` in the data folder.");
    page.meanings("Table", session_tables());
    page.add("### An entry");
    add_fields(page, ENTRY, "Entry");
    page.add("### `meta`");
    page.add("A field that has its default is left out.");
    add_fields(page, ENTRY, "Meta");
    page.add("### `meta.audit`");
    page.add("The verdict of the [gate](permissions.md) on a call. An export has it as `native.meta.audit`.");
    add_fields(page, ENTRY, "Audit");
    page.add("### `meta.call`");
    add_fields(page, "host/store/src/entry/call.rs", "CallRecord");
    page.add("### Each of `meta.changes`");
    add_fields(page, ENTRY, "Change");
}

fn add_plugin_lists(page: &mut Page) {
    page.add("## Plugin lists");
    page.add(
        "A row of `brant plugin list --format json`, for one [plugin](plugins.md). A field that does not apply is \
         `null`.",
    );
    page.meanings("Field", Source::read("host/cli/src/commands/plugin/list.rs").entries("Ok(json!({"));
}

fn add_catalogues(page: &mut Page) {
    page.add("## Index catalogues");
    page.add("The signed JSON file under the tag `catalogue` of an [index](plugin-index.md).");
    add_fields(page, "host/index/src/catalogue.rs", "Catalogue");
    page.add("### Each of `releases`");
    add_fields(page, "host/index/src/catalogue.rs", "Release");
}

fn add_audit_records(page: &mut Page) {
    page.heading_for_plugin("## Audit records", "audit");
    page.add("The records of the [audit trail](audit.md). An attribute that does not apply is left out.");
    let trail = Source::read("host/context/src/trail/mod.rs");
    let mut events = trail.labelled("Event");
    for recorded in [trail.strings_after("self.ahead("), trail.strings_after("self.afterwards(")].concat() {
        let name = format!("`audit.{recorded}`");
        assert!(events.iter().any(|(event, _)| *event == name), "no comment has a paragraph \"Event {name}: ...\"");
    }
    events.extend(Source::read("plugins/guards/audit/src/entry.rs").labelled("Event"));
    page.table(["Event", "Meaning"], events.into_iter().map(<[String; 2]>::from));
    let source = Source::read("plugins/guards/audit/src/attribute.rs");
    let constants = (0..source.lines.len()).filter(|at| source.lines[*at].starts_with("pub const "));
    page.meanings("Attribute", constants.map(|at| (source.strings(at)[0].into(), source.summary(at))));
}

fn add_hook_events(page: &mut Page) {
    page.heading_for_plugin("## Hook events", "hooks");
    let source = Source::read("plugins/guards/hooks/src/lib.rs");
    let input = source.summary(source.find("fn payload("));
    page.add(&format!("The events at which [hooks](hooks.md) run. A `matcher` is a regular expression. {input}"));
    page.meanings("Event", Source::read("plugins/guards/hooks/src/file.rs").entries("const EVENTS"));
}

fn add_fleet_results(page: &mut Page) {
    page.heading_for_plugin("## Fleet results", "fleet");
    page.add("One row of `brant fleet results`, for a [fleet run](fleet.md).");
    let mut fields = Source::read("plugins/commands/fleet/src/report/mod.rs").fields("struct Entry ");
    fields.extend(Source::read("plugins/commands/fleet/src/outcome.rs").fields("struct Outcome "));
    page.meanings("Field", fields);
}

#[test]
fn the_manual_lists_the_fields_of_every_format() {
    let mut page = Page::new(
        "Reference: formats that brant writes",
        "The fields of what brant stores and prints for other programs. [Sessions](sessions.md) says how to export \
         one.",
    );
    add_sessions(&mut page);
    add_plugin_lists(&mut page);
    add_catalogues(&mut page);
    add_audit_records(&mut page);
    add_hook_events(&mut page);
    add_fleet_results(&mut page);
    page.check("reference-formats.md");
}
