//! The manual's list of settings is made from the table that checks them.

use brant_config::settings::known::{KNOWN, Known};

use crate::support::plugins::repository;

const HEADING: &str = "| Key | Value | Default | Meaning |\n|---|---|---|---|\n";

#[test]
fn the_manual_lists_every_setting() {
    let path = repository().join("docs/settings.md");
    let page = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = page.split_once(HEADING).unwrap();
    let after = rest.find("\n\n").map_or("", |end| &rest[end + 1..]);
    let row = |Known { name, kind, default, description, .. }: &Known| {
        format!("| `{}` | {} | {default} | {description} |\n", name.to_lowercase(), kind.describe())
    };
    let expected = format!("{before}{HEADING}{}{after}", KNOWN.iter().map(row).collect::<String>());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    } else {
        assert!(page == expected, "docs/settings.md is out of date; run this test with UPDATE_DOCS=1");
    }
}
