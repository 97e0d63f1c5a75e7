//! The manual's reference of commands is the binary's own help.

use super::page::Page;
use crate::support::Home;

const OPENING: &str = "This is what `--help` prints for each command. A plugin can add commands of its own\
    <!-- if stock -->, as `web`, `desktop` and `fleet` do; those have their own pages<!-- end -->. The exit statuses \
    are in [Running the agent](agent.md), and the slash commands in \
    [their own list](reference-terminal.md#slash-commands).";
/// These come with a feature of the host, and have pages of their own.
const OPTIONAL: [&str; 3] = ["desktop", "fleet", "web"];
/// Subcommands that a brand has only with their plugin.
const OF_PLUGINS: [(&str, &str); 2] = [("audit", "audit"), ("skills", "platform")];

fn subcommand(row: &str) -> Option<&str> {
    row.strip_prefix("  ")?.split(' ').next().filter(|name| !name.is_empty())
}

fn plugin_of(subcommand: &str) -> Option<&'static str> {
    OF_PLUGINS.into_iter().find(|(name, _)| *name == subcommand).map(|(_, plugin)| plugin)
}

/// Adds a section for `command`, and one for each command below it.
fn add_sections(page: &mut Page, home: &Home, command: &[&str]) {
    let help = home.brant(&[command, &["--help"]].concat()).env("COLUMNS", "100").ok().stdout;
    let is_optional = |row: &&str| command.is_empty() && subcommand(row).is_some_and(|name| OPTIONAL.contains(&name));
    let mut lines: Vec<_> = help.lines().filter(|row| !is_optional(row)).map(str::trim_end).collect();
    let rows = lines.iter().skip_while(|line| **line != "Commands:").take_while(|line| !line.is_empty());
    let below: Vec<_> = rows.filter_map(|row| subcommand(row)).filter(|name| *name != "help").collect();
    // Code can hold no marker, so these are not in the first list.
    lines.retain(|row| !command.is_empty() || subcommand(row).and_then(plugin_of).is_none());

    let level = if command.len() < 2 { "##" } else { "###" };
    let heading = format!("{level} {}", [&["brant"], command].concat().join(" "));
    match command.first().and_then(|name| plugin_of(name)) {
        Some(plugin) => page.heading_for_plugin(&heading, plugin),
        None => page.add(&heading),
    }
    page.code(&lines.join("\n"));
    for name in below {
        add_sections(page, home, &[command, &[name]].concat());
    }
}

#[test]
fn the_manual_lists_every_command() {
    let mut page = Page::new("Commands", OPENING);
    add_sections(&mut page, &Home::new(), &[]);
    page.check("commands.md");
}
