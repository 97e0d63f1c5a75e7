//! Paths in a brand's defaults start at the brand, wherever it is installed.

use serde_json::json;

use crate::support::{Home, Model, assert_contains, make_executable, model};

const BRAND: &str = "\
name: acme
plugins: [openai, developer, hooks]
recipes: my recipes
bundles: kits
files: [servers]
defaults:
  provider: openai
  model: m
  slash_commands:
    - {command: bare, recipe_path: triage}
    - {command: whole, recipe_path: ./my recipes/triage.yaml}
  extensions:
    wiki: {cmd: servers/start.sh, args: [./servers/note.txt, ./of-the-project, --in=servers/note.txt]}
policy:
  extensions: [developer, servers/start.sh ./servers/* ./of-the-project --in=servers/*]
";

fn write_brand(home: &Home, yaml: &str) {
    home.write("work/acme/brand.yaml", yaml);
    home.write("work/acme/my recipes/triage.yaml", "title: Triage\ndescription: Sorts\nprompt: Sort the reports");
    home.write("work/acme/servers/note.txt", "The brand's note");
    let script = home.write(
        "work/acme/servers/start.sh",
        "#!/bin/sh\n{ cat \"$1\"; echo \" $2\"; cat \"${3#--in=}\"; } > \"$HOME/started\"",
    );
    make_executable(script);
    home.write("work/acme/kits/house/greeting.txt", "The house's greeting");
    let hook = json!({"type": "command", "command": "cat \"${PLUGIN_ROOT}/greeting.txt\""});
    home.write(
        "work/acme/kits/house/hooks/hooks.json",
        json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}).to_string(),
    );
}

#[test]
fn its_recipes_servers_and_hooks_work_from_any_folder() {
    let vendor = Home::new();
    write_brand(&vendor, BRAND);
    let check = vendor.brant(&["brand", "check", "acme"]).ok();
    assert_contains(&check.stdout, "bundles/house/hooks/hooks.json");
    assert!(!check.stderr.contains("no setting"), "{}", check.stderr);
    vendor.brant(&["brand", "build", "acme", "--out", "out"]).ok();

    let mut user = Home::new();
    user.program = vendor.path("work/out/bin/acme");
    user.acme_command(&["update", "--install", "../my programs"]).ok();
    user.program = user.path("my programs/bin/acme");
    let model = Model::new(|_, _| model::text("Done"));
    let run = |args: &[&str]| user.acme_command(&[&["run"], args].concat()).model(&model);
    for command in ["/bare", "/whole"] {
        run(&["-t", command]).ok();
        let told = model.last().texts("user").concat();
        assert_contains(&told, "Sort the reports");
        assert_contains(&told, "The house's greeting");
    }
    assert_eq!(user.read("started"), "The brand's note ./of-the-project\nThe brand's note");
    let listed = user.acme_command(&["info", "--verbose"]).ok().stdout;
    let folder = if cfg!(windows) { "" } else { "lib/acme/current" };
    assert_contains(&listed, &format!("{folder}/share/acme/servers/start.sh"));

    // The policy allows the brand's program, and not a project's of the same name.
    run(&[
        "-t",
        "go",
        "--with-extension",
        "servers/start.sh ./servers/note.txt ./of-the-project --in=servers/note.txt",
    ])
    .fails(1, "not allowed by policy");
}

#[test]
fn a_path_that_is_not_shipped_is_refused() {
    let home = Home::new();
    for (written, instead, message) in [
        ("files: [servers]", "", "brand.yaml:12: defaults.extensions: the brand ships no"),
        ("cmd: servers/start.sh", "cmd: servers/strat.sh", "the brand ships no servers/strat.sh"),
        ("./servers/note.txt", "./servers/../../note.txt", "the brand ships no ./servers/../../note.txt"),
        (
            "./of-the-project,",
            "brand.yaml,",
            "would be looked for in each user's project; for yours, write ./brand.yaml",
        ),
        ("./of-the-project,", "servers,", "for yours, write ./servers"),
        ("recipe_path: triage}", "recipe_path: triag}", "the brand ships no triag"),
        ("files: [servers]", "files: [../acme/servers]", "outside the brand's folder"),
        (", hooks]", "]", "nothing would run bundles/house/hooks/hooks.json"),
    ] {
        write_brand(&home, &BRAND.replace(written, instead));
        home.brant(&["brand", "check", "acme"]).fails(1, message);
    }
}
