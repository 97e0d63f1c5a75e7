//! A project's own config, and trust in it.

use super::{PROJECT_CONFIG, get, home_with};
use crate::support::{Home, Model, assert_contains, model};

#[test]
fn a_project_config_counts_only_while_it_is_trusted() {
    let home = home_with(PROJECT_CONFIG, "mode: chat\n");
    let check = |mode: &str, warning: &str| {
        assert_eq!(get(&home, "mode"), mode);
        let warnings = home.brant(&["info"]).ok().stderr;
        assert_eq!(warnings.contains("config.yaml"), !warning.is_empty(), "{warnings}");
        assert_contains(&warnings, warning);
    };
    check("auto", "is not trusted, so it is ignored; read it, then run `brant trust`");
    assert_contains(&home.brant(&["trust"]).ok().stderr, "mode: chat");
    check("chat", "");
    home.write(PROJECT_CONFIG, "mode: approve\n");
    check("auto", "has changed since you trusted it");
    home.brant(&["trust"]).ok();
    check("approve", "");
    home.brant(&["trust", "--revoke"]).ok();
    check("auto", "is not trusted");
}

#[test]
fn trust_covers_subfolders_but_not_a_copy_elsewhere() {
    let home = home_with(PROJECT_CONFIG, "mode: chat\n");
    home.write("work/src/file", "");
    home.write("copy/.brant/config.yaml", "mode: chat\n");
    home.brant(&["trust", "src"]).ok();
    let mode = |dir| home.brant(&["config", "get", "mode"]).dir(home.path(dir)).ok().stdout;
    assert_eq!([mode("work/src"), mode("copy")], ["chat\n", "auto\n"]);
    home.brant(&["trust", "../tmp"]).fails(1, "there is no .brant/config.yaml");
}

#[test]
fn two_projects_get_their_own_model_and_extensions() {
    let (home, model) = (Home::new(), Model::new(|_, _| model::text("done")));
    for (dir, enabled) in [("a", true), ("b", false)] {
        home.write(&format!("{dir}/.brant/config.yaml"), format!("model: {dir}\nextensions: {{developer: {enabled}}}"));
        home.brant(&["trust"]).dir(home.path(dir)).ok();
        home.run(&model, &[]).without("BRANT_MODEL").dir(home.path(dir)).ok();
        assert_eq!(model.last().json()["model"], dir);
        assert_eq!(model.last().tool_names().contains(&"shell".into()), enabled);
    }
}

#[test]
fn an_untrusted_config_neither_redirects_the_key_nor_stops_the_run() {
    let (model, other) = (Model::new(|_, _| model::text("done")), Model::script([]));
    for text in [format!("OPENAI_HOST: {}", other.url()).as_bytes(), b"a: [", b"\xff\xfe"] {
        let home = home_with(super::CONFIG, &format!("OPENAI_HOST: {}", model.url()));
        home.write(PROJECT_CONFIG, text);
        assert_contains(&home.run(&model, &[]).without("OPENAI_HOST").ok().stderr, "is not trusted");
    }
    assert_eq!((model.requests().len(), other.requests().len()), (3, 0));
}
