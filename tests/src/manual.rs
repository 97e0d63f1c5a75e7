//! The manual's reference of commands is the binary's own help.

use crate::support::Home;
use crate::support::plugins::repository;

const FIRST_HEADING: &str = "\n## brant\n";
/// These come with a feature of the host, and have pages of their own.
const OPTIONAL: [&str; 3] = ["desktop", "fleet", "web"];
/// Subcommands that a brand has only with their plugin.
const OF_PLUGINS: [(&str, &str); 2] = [("audit", "audit"), ("skills", "platform")];

fn subcommand(row: &str) -> Option<&str> {
    row.strip_prefix("  ")?.split(' ').next().filter(|name| !name.is_empty())
}

/// A section for `command`, and one for each command below it.
fn sections(home: &Home, command: &[&str]) -> String {
    let help = home.brant(&[command, &["--help"]].concat()).env("COLUMNS", "100").ok().stdout;
    let is_optional = |row: &&str| command.is_empty() && subcommand(row).is_some_and(|name| OPTIONAL.contains(&name));
    let mut lines: Vec<_> = help.lines().filter(|row| !is_optional(row)).map(str::trim_end).collect();
    let rows = lines.iter().skip_while(|line| **line != "Commands:").take_while(|line| !line.is_empty());
    let names = rows.filter_map(|row| subcommand(row)).filter(|name| *name != "help");
    let below: String = names.map(|name| sections(home, &[command, &[name]].concat())).collect();
    let plugin_of = |name: &str| OF_PLUGINS.iter().find(|(own, _)| *own == name).map(|(_, plugin)| plugin);
    let marker =
        command.first().and_then(|name| plugin_of(name)).map(|plugin| format!("\n<!-- plugin {plugin} only -->"));
    let marker = marker.unwrap_or_default();
    // Code can hold no marker, so these are not in the first list.
    lines.retain(|row| !command.is_empty() || subcommand(row).and_then(plugin_of).is_none());
    let level = if command.len() < 2 { "##" } else { "###" };
    format!(
        "\n{level} {}{marker}\n\n```text\n{}\n```\n{below}",
        [&["brant"], command].concat().join(" "),
        lines.join("\n")
    )
}

#[test]
fn a_command_of_goose_that_is_lacking_says_what_to_do() {
    Home::new()
        .brant(&["local-models", "search", "qwen"])
        .fails(2, "`brant run --provider local --model NAME` fetches");
}

#[test]
fn the_manual_lists_every_command() {
    let path = repository().join("docs/commands.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let expected = format!("{}{}", page.split_once(FIRST_HEADING).unwrap().0, sections(&Home::new(), &[]));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    } else {
        assert!(page == expected, "docs/commands.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
