//! The reference of what the server adds to ACP is made from the comments on its handlers and notifications.

use std::path::Path;

use super::page::Page;
use super::source::Source;

const SOURCES: &str = "host/acp/src";

/// The paragraphs with this label, by their subjects.
fn labelled(sources: &[Source], label: &str) -> Vec<(String, String)> {
    let mut all: Vec<_> = sources.iter().flat_map(|source| source.labelled(label)).collect();
    all.sort_by_key(|(subject, _)| subject.split('`').nth(1).unwrap_or(subject).to_owned());
    all
}

/// The summary of a handler, as `table` names it: in the same file, in one beside it, or at the top of the crate.
fn handler_summary(table: &Source, handler: &str) -> String {
    let summary = |source: &Source, name: &str| source.summary(source.find(&format!("fn {name}(")));
    let Some((module, name)) = handler.split_once("::") else { return summary(table, handler) };
    let file = format!("{module}.rs");
    let beside = table.path.with_file_name(&file);
    summary(&Source::read(if beside.exists() { beside } else { Path::new(SOURCES).join(file) }), name)
}

/// The methods in a file's `METHODS`, with their descriptions.
fn methods(source: &Source) -> Vec<(String, String)> {
    let text = source.lines.join("\n");
    let Some((_, rest)) = text.split_once("const METHODS") else { return Vec::new() };
    let rows = rest.split_once(';').unwrap().0.split("(\"").skip(1);
    let describe = |row: &str| {
        let (name, rest) = row.split_once("\", ").unwrap();
        let summary = handler_summary(source, rest.split_once(',').unwrap().0);
        assert!(summary.contains("Gives "), "the comment on the handler of `{name}` must say what it \"Gives\"");
        (name.to_owned(), summary)
    };
    rows.map(describe).collect()
}

/// `Drafts` for `drafts.rs`, and `Plugins` for `plugins/mod.rs`.
fn title(module: &Path) -> String {
    let module = if module.ends_with("mod.rs") { module.parent().unwrap() } else { module };
    let name = module.file_stem().unwrap().to_str().unwrap();
    name[..1].to_uppercase() + &name[1..]
}

/// Each `_agent/` name in the code must be described, and so must each field of `_meta.agent` that it reads.
fn check_complete(sources: &[Source], notifications: &[(String, String)], metadata: &[(String, String)]) {
    let mut described: Vec<_> = sources.iter().flat_map(methods).map(|(name, _)| name).collect();
    described.extend(notifications.iter().map(|(name, _)| name.trim_matches('`').to_owned()));
    for source in sources {
        let strings = (0..source.lines.len()).flat_map(|line| source.strings(line));
        for name in strings.filter(|string| string.starts_with("_agent/")) {
            let is_described = described.iter().any(|it| it == name);
            assert!(is_described, "`{name}` is in no `METHODS`, and has no paragraph \"Notification `{name}`: ...\"");
        }
        for field in [source.strings_after(".asks("), source.strings_after("[\"agent\"][")].concat() {
            let is_described = metadata.iter().any(|(_, text)| text.contains(&format!("`{field}")));
            assert!(is_described, "no paragraph \"Metadata of ...: ...\" describes `{field}`");
        }
    }
}

#[test]
fn the_manual_lists_all_that_the_server_adds_to_acp() {
    let sources = Source::all_in(SOURCES);
    let notifications = labelled(&sources, "Notification");
    let metadata = labelled(&sources, "Metadata of");
    check_complete(&sources, &notifications, &metadata);

    let mut page = Page::new(
        "Reference: the server beyond ACP",
        "What [`acp` and `serve`](serve.md) add to the Agent Client Protocol, for [the app](app.md) and any other \
         client. A field with `?` may be left out.",
    );
    page.add("## Notifications");
    page.add(
        "A client gets these if it sends `clientCapabilities._meta.agent = {}`. Each has a `sessionId`, unless its \
         row says otherwise.",
    );
    page.table(["Notification", "Meaning"], notifications.into_iter().map(<[String; 2]>::from));
    page.add("## Metadata");
    page.table(["`_meta.agent` of", "Has"], metadata.into_iter().map(<[String; 2]>::from));
    page.add("## Methods");
    page.add("Any client may call these.");
    for source in &sources {
        let methods = methods(source);
        if !methods.is_empty() {
            page.add(&format!("### {}", title(&source.path)));
            page.add(&source.module_summary());
            page.meanings("Method", methods);
        }
    }
    page.check("reference-server.md");
}
