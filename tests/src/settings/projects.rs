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
fn a_lapse_of_trust_stops_the_run_and_does_not_loosen_it() {
    let home = home_with(PROJECT_CONFIG, "mode: approve\n");
    let run = || home.run(&Model::script([model::shell("touch a"), model::text("done")]), &[]).output();
    home.brant(&["trust"]).ok();
    home.write(PROJECT_CONFIG, "# A comment.\nmode: approve\n");
    assert_contains(&run().expect(1).stderr, "config.yaml has changed since you trusted it; read it, then run");
    home.brant(&["trust"]).ok();
    assert_contains(&run().expect(1).stderr, "needs approval");
    assert!(!home.path("work/a").exists());

    home.write(PROJECT_CONFIG, "");
    home.brant(&["trust", "--revoke"]).ok();
    run().expect(0);
}

#[test]
fn after_a_lapse_the_terminal_stops_unless_told_to_drop_the_config() {
    let (home, model) = (home_with(PROJECT_CONFIG, "mode: chat\n"), Model::script([]));
    home.brant(&["trust"]).ok();
    home.write(PROJECT_CONFIG, "mode: approve\n");
    let answer = |keys: &str| {
        let pty = home.brant(&["session"]).model(&model).on_terminal(80);
        pty.sees("Trust it again?").sees(crate::terminal::LISTENING).press(keys);
        pty
    };
    assert_contains(&answer("\r").ends(1), "--revoke");
    answer("3\r").at_prompt();
    assert_contains(&home.brant(&["info"]).ok().stderr, "is not trusted");
}

#[test]
fn an_untrusted_config_does_not_hide_a_trusted_one_above_it() {
    let home = home_with(PROJECT_CONFIG, "mode: chat\n");
    home.brant(&["trust"]).ok();
    home.write("work/vendor/.brant/config.yaml", "mode: approve\n");
    let mode = || home.brant(&["config", "get", "mode"]).dir(home.path("work/vendor")).ok().stdout;
    assert_eq!(mode(), "chat\n");
    home.brant(&["trust", "vendor"]).ok();
    assert_eq!(mode(), "approve\n");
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
