//! `docs/limits.md` is made from the constants.

use std::collections::BTreeSet;

use super::constants::{LIMITS, Limit};
use crate::support::plugins::repository;

const INTRODUCTION: &str = "# Limits
<!-- generated -->

These are the fixed limits of size, number and nesting; those that you can change, such as turns, cost and time-outs, are
[settings](settings.md). A KB is 1,024 bytes, an MB 1,024 KB, and a GB 1,024 MB.
";

/// Each heading, and the starts of the paths whose limits stand under it. The longest start that fits counts.
const SECTIONS: [(&str, &[&str]); 12] = [
    ("Input and settings", &["host/base", "host/cli", "host/config", "host/slash", "host/terminal"]),
    ("The prompt and the loop", &["host/agent", "host/context", "host/middleware", "plugins/middleware"]),
    ("Sessions and rewind", &["host/store"]),
    ("Recipes, reviews and schedules", &["host/automation"]),
    ("Models", &["host/base/src/http", "host/providers", "host/sign-in", "plugins/providers", "sdk"]),
    ("MCP servers", &["host/tools"]),
    (
        "Permissions, guards and the sandbox",
        &[
            "host/config/src/secrets",
            "host/config/src/trust",
            "host/context/src/trail",
            "host/gate",
            "host/os/src/sandbox",
            "plugins/guards",
        ],
    ),
    ("Tools", &["plugins/extensions"]),
    ("Charts", &["plugins/extensions/autovisualiser"]),
    ("Plugins and updates", &["host/base/src/artifact", "host/dist", "host/index", "host/loader", "host/os"]),
    ("The server", &["host/acp", "host/base/src/http/listen", "plugins/commands/web"]),
    ("Fleets", &["plugins/commands/fleet"]),
];

/// Parts of the host that only a plugin leads to.
const SERVING_A_PLUGIN: [(&str, &str); 3] = [
    ("host/automation/src/recipe/library", "platform"),
    ("host/config/src/trust", "hooks"),
    ("host/context/src/trail", "audit"),
];

fn heading_of(limit: &Limit) -> &'static str {
    let starts = SECTIONS.iter().flat_map(|(heading, starts)| starts.iter().map(move |start| (*heading, *start)));
    let best = starts.filter(|(_, start)| limit.file.starts_with(start)).max_by_key(|(_, start)| start.len());
    best.unwrap_or_else(|| panic!("no section takes {}", limit.file)).0
}

/// The plugin without which a brand does not have the limit.
fn plugin_of(limit: &Limit) -> Option<&str> {
    match limit.file.strip_prefix("plugins/") {
        Some(path) => path.split('/').nth(1),
        None => SERVING_A_PLUGIN.iter().find(|(start, _)| limit.file.starts_with(start)).map(|(_, plugin)| *plugin),
    }
}

fn with_commas(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", with_commas(number / 1000), number % 1000) }
}

fn round_size(bytes: usize) -> Option<String> {
    let units = [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")];
    let (size, unit) = units.into_iter().find(|(size, _)| bytes.is_multiple_of(*size))?;
    Some(format!("{} {unit}", with_commas(bytes / size)))
}

fn figure_of(limit: &Limit) -> String {
    let number = with_commas(limit.figure);
    match limit.unit.as_deref() {
        Some("bytes") => round_size(limit.figure)
            .or_else(|| round_size(limit.figure + 1).map(|size| format!("Under {size}")))
            .unwrap_or_else(|| format!("{number} bytes")),
        Some(unit) => format!("{number} {unit}"),
        None => number,
    }
}

fn capitalised(text: &str) -> String {
    format!("{}{}", text[..1].to_uppercase(), &text[1..])
}

fn section(heading: &str) -> String {
    let limits: Vec<_> = LIMITS.iter().filter(|limit| heading_of(limit) == heading).collect();
    let mut text = format!("\n## {heading}\n");
    // None if the host has a limit here.
    let plugins: Option<BTreeSet<_>> = limits.iter().map(|limit| plugin_of(limit)).collect();
    let plugins = Vec::from_iter(plugins.unwrap_or_default());
    if !plugins.is_empty() {
        text += &format!("<!-- plugin {} only -->\n", plugins.join(" or "));
    }
    text += "\n| What | Limit | Past it |\n|---|---|---|\n";
    for limit in limits {
        let marker = match plugin_of(limit) {
            Some(plugin) if plugins != [plugin] => format!(" <!-- plugin {plugin} only -->"),
            _ => String::new(),
        };
        let (thing, outcome) = (capitalised(&limit.thing), capitalised(&limit.outcome));
        text += &format!("| {thing} | {} | {outcome}{marker} |\n", figure_of(limit));
    }
    text
}

#[test]
fn the_manual_lists_every_limit() {
    let path = repository().join("docs/limits.md");
    let expected = format!("{INTRODUCTION}{}", SECTIONS.map(|(heading, _)| section(heading)).concat());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    } else {
        let page = std::fs::read_to_string(&path).unwrap();
        assert!(page == expected, "docs/limits.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
