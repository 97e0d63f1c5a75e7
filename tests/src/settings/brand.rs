//! Loading a brand from beside the binary.

use super::{CONFIG, GOOSE_CONFIG, section};
use crate::support::{Home, Model, assert_contains, model, symlink};

#[test]
fn a_brand_gives_its_names_prompt_and_defaults() {
    let model = Model::script([model::text("done")]);
    let brand = "name: acme\ndisplay_name: Acme Agent\nversion: 2.0.0\nsystem_prompt: p.md\nlinks: {docs: 'https://d'}";
    let home =
        Home::acme(&format!("{brand}\ndefaults: {{provider: openai, model: m, OPENAI_HOST: '{}'}}", model.url()));
    home.write("dist/share/acme/p.md", "You work for {{ display_name }}.");
    assert_eq!(home.acme_command(&["--version"]).ok().stdout.split_whitespace().last(), Some("2.0.0"));
    home.acme_command(&["run", "-t", "go"]).ok();
    assert_contains(&model.last().system(), "You work for Acme Agent.");
    home.acme_command(&["config", "set", "model", "mine"]).ok();
    let output = home.acme_command(&["info"]).env("ACME_MODE", "chat").ok();
    let expected = [
        "provider: openai (~/dist/share/acme/brand.yaml)",
        "model: mine (~/.config/acme/config.yaml)",
        "mode: chat (environment variable ACME_MODE)",
    ];
    assert_eq!(section(&home, &output, "Settings"), expected);
    assert_eq!(section(&home, &output, "Links"), ["docs https://d"]);
}

#[test]
fn a_brand_shares_nothing_unless_it_opts_in_to_goose() {
    for (brand, expected) in [("name: acme", "auto\n"), ("name: acme\nreads_goose: true", "approve\n")] {
        let home = Home::acme(brand);
        home.write(CONFIG, "mode: chat");
        let get = || home.acme_command(&["config", "get", "mode"]).env("BRANT_MODE", "chat");
        assert_eq!(get().env("GOOSE_MODE", "approve").ok().stdout, expected);
        home.write(GOOSE_CONFIG, "GOOSE_MODE: approve");
        assert_eq!(get().ok().stdout, expected);
    }
}

#[test]
fn a_link_to_the_command_finds_the_brand() {
    let mut home = Home::acme("name: acme\ndisplay_name: Acme Agent\nversion: 2.0.0");
    symlink(&home.program, home.path("tmp/other"));
    home.program = home.path("tmp/other");
    assert_eq!(home.acme_command(&["info"]).ok().stdout.lines().next(), Some("Acme Agent 2.0.0"));
}

#[test]
fn a_distribution_without_plugins_says_that_it_has_no_provider_and_no_tool() {
    let home = Home::acme("name: acme");
    std::fs::remove_dir_all(home.path("dist/share/acme/plugins")).unwrap();
    let expected = "warning: no provider is installed; add one with `acme plugin install FILE`\n\
                    warning: no extension is both installed and on, so the model has no tools\n";
    assert_eq!(home.acme_command(&["info"]).ok().stderr, expected);
}

#[test]
fn a_faulty_brand_stops_every_command() {
    let home = Home::acme("");
    for (brand, message) in [
        ("version: 1.0.0", "brand.yaml: name: expected lower-case letters"),
        ("name: other", "brand.yaml:1: name: expected `acme`, the name of the command"),
        ("name: acme\npolcy: {}", "brand.yaml:2: unknown field `polcy`"),
        ("name: acme\npolicy:\n  provider: [a]", "brand.yaml:3: policy: unknown field `provider`"),
        ("name: acme\nversion: 2.0", "brand.yaml:2: version: expected three numbers"),
        ("name: acme\ntheme:\n  accent: teal", "brand.yaml:3: theme.accent: expected a colour"),
        ("name: acme\nsystem_prompt: gone.md", "brand.yaml:2: system_prompt: "),
        ("name: acme\ndefaults:\n  model: m\n  mode: yolo", "brand.yaml:4: mode: unknown mode"),
    ] {
        home.write("dist/share/acme/brand.yaml", brand);
        home.acme_command(&["info"]).fails(1, message);
    }
}
