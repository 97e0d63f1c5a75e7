//! The manual that `brand build` gives several brands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde_json::json;

use crate::links;
use crate::support::plugins::{Unruly, repository};
use crate::support::{Home, assert_contains};

type Manual = BTreeMap<String, String>;

/// Every plugin that a marker names, as a brand has one by that name.
static MARKED_PLUGINS: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let pages = sources();
    let comments = pages.values().flat_map(|page| page.split("<!-- ").skip(1));
    let conditions = comments.filter_map(|comment| comment.split_once(" -->")?.0.split_once("plugin "));
    let lists = conditions.filter(|(before, _)| ["", "if "].contains(before)).map(|(_, list)| list);
    let names = lists.flat_map(|list| list.trim_end_matches(" only").split(" or "));
    names.filter(|name| *name != "NAME").map(String::from).collect()
});

/// Made once, as each needs a build.
static MANUALS: LazyLock<BTreeMap<&str, Manual>> = LazyLock::new(|| {
    let all: Vec<_> = MARKED_PLUGINS.iter().map(String::as_str).collect();
    BTreeMap::from([
        ("bare", build("bare", "", &["own"])),
        ("zeta", build("zeta", "reads_claude_code: true", &["anthropic", "developer", "audit", "web"])),
        ("all-in", build("all-in", "reads_goose: true\nreads_claude_code: true", &all)),
        ("brant", build("brant", "reads_goose: true\nreads_claude_code: true", &all)),
    ])
});

fn pages_in(folder: &std::path::Path) -> Manual {
    let files = std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages
        .map(|path| (path.file_name().unwrap().to_str().unwrap().into(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn sources() -> Manual {
    pages_in(&repository().join("docs"))
}

/// From a release whose host is a script, and with small plugins of these names, so that it takes no time.
fn build(name: &str, more: &str, plugins: &[&str]) -> Manual {
    const PLACEHOLDER: &str = "a-name-that-is-longer-than-any-other";
    let home = Home::new();
    let host = format!("bin/stock{}", std::env::consts::EXE_SUFFIX);
    let inventory = json!({
        "format": 1, "name": "stock", "version": "1.0.0", "host_version": env!("CARGO_PKG_VERSION"),
        "platform": format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
        "update_keys": [], "plugins": [], "third_party": [], "files": {&host: "", "share/stock/LICENSE": ""},
    });
    home.write(&format!("work/release/{host}"), "#!/bin/sh\n");
    home.write("work/release/share/stock/LICENSE", "A licence");
    home.write("work/release/share/stock/inventory.json", inventory.to_string());
    let library = std::fs::read(Unruly::named(PLACEHOLDER).build()).unwrap();
    let quoted = format!("\"{PLACEHOLDER}\"");
    for plugin in plugins {
        let mut renamed = library.clone();
        for at in memchr::memmem::find_iter(&library, &quoted) {
            let name = format!("{:1$}", format!("\"{plugin}\""), quoted.len());
            renamed[at..at + quoted.len()].copy_from_slice(name.as_bytes());
        }
        home.write(&format!("work/brand/{plugin}.{}", std::env::consts::DLL_EXTENSION), renamed);
    }
    let files: Vec<_> = plugins.iter().map(|it| format!("./{it}.{}", std::env::consts::DLL_EXTENSION)).collect();
    home.write("work/brand/brand.yaml", format!("name: {name}\nplugins: {}\n{more}", json!(files)));
    home.brant(&["brand", "build", "brand", "--release", "release", "--out", "out"]).ok();
    pages_in(&home.path(&format!("work/out/share/{name}/manual")))
}

fn dead_links(manual: &Manual) -> Vec<String> {
    let mut dead = Vec::new();
    for (name, page) in manual {
        for target in links::targets(page) {
            let (file, wanted) = target.split_once('#').unwrap_or((target, ""));
            let linked = manual.get(if file.is_empty() { name.as_str() } else { file });
            if !linked.is_some_and(|page| wanted.is_empty() || links::has_anchor(page, wanted)) {
                dead.push(format!("{name}: {target}"));
            }
        }
    }
    dead
}

/// Each line of a manual in which one of `words` is, with its page.
fn lines_with(manual: &Manual, words: &[&str]) -> Vec<String> {
    let lines = manual.iter().flat_map(|(name, page)| page.lines().map(move |line| format!("{name}: {line}")));
    lines.filter(|line| words.iter().any(|word| line.contains(word))).collect()
}

#[test]
fn the_index_lists_every_page_and_no_link_is_dead() {
    for (brand, manual) in MANUALS.iter() {
        assert_eq!(dead_links(manual), [""; 0], "{brand}");
        let listed: BTreeSet<_> =
            links::targets(&manual["index.md"]).into_iter().filter(|it| !it.contains('#')).collect();
        assert_eq!(listed, manual.keys().map(String::as_str).filter(|name| *name != "index.md").collect());
    }
    assert_contains(&MANUALS["zeta"]["audit.md"], "[policy](policy.md)");
    assert_contains(&MANUALS["zeta"]["audit.md"], "An agent used as the model runs");
}

#[test]
fn the_markers_name_real_plugins() {
    let groups: Vec<_> =
        std::fs::read_dir(repository().join("plugins")).unwrap().map(|it| it.unwrap().path()).collect();
    for name in MARKED_PLUGINS.iter() {
        assert!(
            groups.iter().any(|group| group.join(name).join("manifest.json").exists()),
            "no plugin is called {name}"
        );
    }
}

#[test]
fn nothing_is_said_of_what_a_brand_lacks() {
    let lacks = |brand: &str, pages: &Manual| {
        let left_out = pages.keys().filter(|name| !MANUALS[brand].contains_key(*name));
        left_out.map(|name| name.replace(".md", "")).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(lacks("brant", &sources()), "");
    assert_contains(&lacks("all-in", &sources()), "architecture embedding first-brand goose performance");
    let all = &MANUALS["all-in"];
    assert_eq!(lacks("zeta", all), "acp-provider autovisualiser computercontroller fleet hooks local");
    let bare = "acp-provider app audit autovisualiser claude-code computercontroller developer fleet hooks local";
    assert_eq!(lacks("bare", all), bare);

    let of_others =
        ["GROQ_API_KEY", "AWS_PROFILE", "remember_memory", "SECURITY_PROMPT", "zeta desktop", "zeta skills"];
    assert_eq!(lines_with(&MANUALS["zeta"], &of_others), [""; 0]);
    assert_contains(&MANUALS["zeta"]["reference-providers.md"], "ANTHROPIC_API_KEY");
    for (page, words) in [
        ("extensions.md", &["memory", "skills"][..]),
        ("guards.md", &["settings below"]),
        ("limits.md", &["Bedrock", "Ollama", "chart", "whole PDF", "audit", "hook", "skill's"]),
        ("middleware.md", &["`rescue`", "`loops`", "`hooks`"]),
        ("recipes.md", &["`delegate`"]),
        ("schedules.md", &["`scheduler`"]),
    ] {
        assert_eq!(words.iter().find(|word| MANUALS["bare"][page].contains(*word)), None, "{page}");
    }
    for brand in ["bare", "zeta"] {
        let mut lines = lines_with(&MANUALS[brand], &["goose", "GOOSE"]);
        lines.retain(|line| !line.contains("reads_goose"));
        assert_eq!(lines, [""; 0]);
    }
}

#[test]
fn no_marker_is_left_and_renaming_makes_nothing_false() {
    for (brand, manual) in MANUALS.iter() {
        let mut left = lines_with(manual, &["<!--", "@name@", "@NAME@"]);
        left.retain(|line| !line.contains("`<!--"));
        assert_eq!(left, [""; 0], "{brand}");
    }
    let of_the_checkout = [
        "ALL_IN_BUNDLE",
        "ALL_IN_BIN",
        "-p all-in",
        "branding/all-in",
        "target/debug/all-in",
        "--test blackbox",
        "bench/",
    ];
    assert_eq!(lines_with(&MANUALS["all-in"], &of_the_checkout), [""; 0]);
    assert_contains(&MANUALS["all-in"]["settings.md"], "`mode` and `ALL_IN_MODE` are one key, as is `GOOSE_MODE`");
    assert_contains(&MANUALS["bare"]["settings.md"], "`mode` and `BARE_MODE` are one key, and letter case");
    assert_contains(&MANUALS["brant"]["plugins.md"], "BRANT_BUNDLE=none");
}

#[test]
fn all_safety_text_is_kept() {
    let sources = sources();
    for (brand, manual) in MANUALS.iter() {
        for page in ["permissions.md", "policy.md", "rewind.md", "sandbox.md", "threat-model.md"] {
            let is_as_written = |line: &&str| !["<!--", "](", "brant", "BRANT"].iter().any(|it| line.contains(it));
            let lost: Vec<_> =
                sources[page].lines().filter(is_as_written).filter(|it| !manual[page].contains(it)).collect();
            assert_eq!(lost, [""; 0], "{brand}: {page}");
        }
    }
    for (page, text) in [
        ("sandbox.md", "password stores, credentials, shells' histories, and bare's\n  config, secrets and sessions."),
        (
            "sandbox.md",
            "`.bare`, `.claude`, `.agents`, bare's folders, the program and its plugins, and start-up files",
        ),
        ("permissions.md", "Rules go in `permission.yaml` in the config folder. The strictest rule wins."),
        ("plugins.md", "The config, data and state folders of bare stay closed whatever is asked."),
        ("sessions.md", "MCP servers that resuming would start: read them"),
    ] {
        assert_contains(&MANUALS["bare"][page], text);
    }
    let hooked = build("hooked", "", &["hooks"]);
    for text in
        ["`on_failure` applies", "**A project's hooks run only once you trust them**", "A bundle is a folder in"]
    {
        assert_contains(&hooked["hooks.md"], text);
    }
}
