//! Names, lists, links and repositories.

use super::{HEAD, home_with, render};
use crate::support::{Home, Model, assert_contains, make_executable, model};

const STARTS: &str = "parameters: [{key: v, default: x}]\nsettings: {max_turns: 4}\n\
    prompt: |\n  Say {{ v }}{% if v == \"a b+\" %}!{% endif %}\n\
    retry: {max_retries: 1, checks: [{type: shell, command: touch checked}]}\n";

#[test]
fn the_nearest_recipe_of_a_name_wins() {
    let home = Home::new();
    home.write("work/.git/HEAD", "");
    let places = [
        "work/deep/r.json",
        "work/deep/.brant/recipes/r.yaml",
        "work/.goose/recipes/r.yml",
        "work/.agents/recipes/r.yaml",
        "listed/r.yaml",
        ".config/brant/recipes/r.yaml",
        ".config/goose/recipes/r.yaml",
        ".agents/recipes/r.yaml",
    ];
    for place in places {
        home.write(place, format!(r#"{{"title": "{place}", "description": "D", "prompt": "go"}}"#));
    }
    home.write("work/deep/package.json", "{}");
    let brant =
        |args: &[&str]| home.brant(args).dir(home.path("work/deep")).env("GOOSE_RECIPE_PATH", home.path("listed"));
    for place in places {
        assert_contains(&brant(&["run", "--recipe", "r", "--explain"]).ok().stdout, &format!("{place} ("));
        let listed = brant(&["recipe", "list", "--format", "json"]).ok();
        assert_eq!((listed.json().as_array().unwrap().len(), listed.stderr.as_str()), (1, ""));
        assert_eq!(listed.json()[0]["title"], place);
        std::fs::remove_file(home.path(place)).unwrap();
    }
    home.write("listed/release.yaml", "");
    brant(&["run", "--recipe", "relase"]).fails(1, "there is no recipe `relase`; did you mean `release`?");
}

#[test]
fn a_brand_ships_recipes() {
    let home = Home::acme("name: acme");
    home.write("dist/share/acme/recipes/notes.yaml", format!("{HEAD}prompt: go"));
    assert_eq!(home.acme_command(&["recipe", "list"]).ok().stdout, "notes  D\n");
    assert!(home.acme_command(&["recipe", "deeplink", "notes"]).ok().stdout.starts_with("acme://recipe?config="));
}

#[test]
fn a_link_holds_the_recipe_and_asks_first() {
    let (home, model) = (home_with(STARTS), Model::new(|_, _| model::text("Said.")));
    let link = home.brant(&["recipe", "deeplink", "r", "-p", "v=a b+"]).ok().stdout;
    let link = link.trim().replace("brant://", "goose://");
    assert_eq!(render(&home, &link, &[]), render(&home, "r", &["v=a b+"]));

    let run = |more: &[&str]| home.brant(&[&["run", "--recipe", &link], more].concat()).model(&model);
    let said = run(&[]).fails(1, "add --yes").stderr;
    assert_contains(&said, "touch checked");
    assert_contains(&said, "Say a b+!");
    let mut terminal = run(&[]).on_terminal(100);
    terminal.sees("Run it?");
    std::thread::sleep(std::time::Duration::from_millis(600));
    terminal.press("\r").sees("the recipe was not run");
    terminal.ends(1);
    assert_eq!((model.requests().len(), home.path("work/checked").exists()), (0, false));

    assert_eq!(run(&["--yes"]).ok().stdout, "Said.\n");
    assert!(home.path("work/checked").exists());
    home.brant(&["run", "--recipe", &link[..40]]).fails(1, "copy the whole link again");
}

#[test]
fn a_repository_asks_first_and_keeps_to_itself() {
    let (home, model) = (Home::new(), Model::new(|_, _| model::text("Said.")));
    let outside = home.write("private.txt", "secret");
    home.write("repo/good/recipe.yaml", format!("{HEAD}prompt: go\nsub_recipes: [{{name: s, path: s.yaml}}]"));
    home.write("repo/good/s.yaml", format!("{HEAD}{STARTS}"));
    home.write("repo/nosy/recipe.yaml", format!("{HEAD}prompt: {{% include '{}' %}}", outside.display()));
    let gh = home.write("bin/gh", "#!/bin/sh\n[ \"$3\" = team/recipes ] && cp -R \"$HOME/repo/.\" \"$4\"");
    make_executable(&gh);
    let run = |args: &[&str]| {
        let run = home.brant(&[&["run", "--recipe"], args].concat()).model(&model);
        run.env("GOOSE_RECIPE_GITHUB_REPO", "team/recipes").env("BRANT_SEARCH_PATHS", home.path("bin"))
    };
    assert_contains(&run(&["good"]).fails(1, "add --yes").stderr, "touch checked");
    run(&["nosy", "--yes"]).fails(1, "is outside the repository");
    run(&["absent"]).fails(1, "it has no absent/recipe.yaml");
    assert_eq!(run(&["good", "--yes"]).ok().stdout, "Said.\n");
}
