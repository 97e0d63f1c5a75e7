//! The reference of keys and slash commands is made from the tables behind `/help`, with their comments.

use super::manifests;
use super::page::{Page, only_with, quoted, quoted_list, sentences};
use super::source::Source;

/// `alt-up` as `Alt-Up`.
fn capitalised(key: &str) -> String {
    key.split('-').map(|word| word[..1].to_uppercase() + &word[1..]).collect::<Vec<_>>().join("-")
}

fn keys() -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    let source = Source::read("host/terminal/src/message_box/keys.rs");
    for line in source.members("const ACTIONS") {
        let strings = source.strings(line);
        let [name, keys @ .., about] = strings.as_slice() else { panic!("no action: {strings:?}") };
        let keys = quoted_list(keys.iter().map(|key| capitalised(key)));
        rows.push([keys, quoted(name), sentences(&[about, &source.summary(line)])]);
    }
    let source = Source::read("host/terminal/src/conversation/commands.rs");
    for line in source.members("const FIXED_KEYS") {
        let strings = source.strings(line);
        let [keys, about] = strings.as_slice() else { panic!("no key: {strings:?}") };
        rows.push([quoted_list(keys.split(", ")), String::new(), sentences(&[about, &source.summary(line)])]);
    }
    rows
}

/// The usage in a row of the table of commands, which is a string or names a constant.
fn usage(row: &str) -> String {
    let after_names = row.split_once("], ").unwrap().1;
    if let Some(string) = after_names.strip_prefix('"') {
        return string.split('"').next().unwrap().into();
    }
    let (module, constant) = after_names.split(',').next().unwrap().split_once("::").unwrap();
    let source = Source::read(format!("host/slash/src/{module}.rs"));
    source.strings(source.find(&format!("const {constant}:")))[0].into()
}

fn commands() -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    let source = Source::read("host/slash/src/table.rs");
    for line in source.members("static COMMANDS") {
        let strings = source.strings(line);
        let names = quoted_list(strings.iter().take_while(|string| string.starts_with('/')));
        let about = strings.last().unwrap();
        rows.push([names, quoted(&usage(&source.lines[line])), sentences(&[about, &source.summary(line)])]);
    }
    for manifest in manifests::all() {
        for command in manifest.middleware.iter().flat_map(|middleware| &middleware.commands) {
            let about = format!("{} {}", sentences(&[&command.description]), only_with(&manifest.name));
            rows.push([format!("`/{}`", command.name), quoted(&command.usage), about]);
        }
    }
    rows
}

#[test]
fn the_manual_lists_every_key_and_slash_command() {
    let mut page = Page::new(
        "Reference: keys and slash commands",
        "What you can press and type in [the terminal](terminal.md). `/help` shows the same, with your own keys and \
         commands.",
    );
    page.add("## Keys");
    page.add("To change a key, give its name in the setting `cli_keys`, such as `[stop=ctrl-x, unfold=f2]`.");
    page.table(["Key", "Name", "Effect"], keys());
    page.add("## Slash commands");
    page.table(["Command", "Arguments", "Effect"], commands());
    page.check("reference-terminal.md");
}
