//! `config set` and `config unset`.

use serde_json::{Value, json};

use super::{CONFIG, GOOSE_CONFIG, get, home_with};
use crate::support::{Home, Output, assert_contains, assert_mode, set_mode, symlink};

#[test]
fn a_write_changes_its_own_line_only() {
    let check = |before: &str, args: &[&str], after: &str| {
        let home = home_with(CONFIG, before);
        home.brant(&[&["config"], args].concat()).ok();
        assert_eq!(home.read(CONFIG), after, "{args:?}");
    };
    let file = "# mine\nGOOSE_MODE: auto  # for now\n\n# hosts\nOPENAI_HOST: 'http://a'\n";
    check(file, &["set", "mode", "Chat"], &file.replace("auto", "chat"));
    check(file, &["set", "BRANT_MAX_TURNS", "5"], &format!("{file}max_turns: 5\n"));
    check(file, &["unset", "openai_host"], "# mine\nGOOSE_MODE: auto  # for now\n\n# hosts\n");
    check("", &["set", "model", "3.10"], "model: '3.10'\n");
    check("# empty", &["set", "debug", "on"], "# empty\ndebug: true\n");
    check("a: 1\r\nb: 2", &["set", "model", "x: #y"], "a: 1\r\nb: 2\r\nmodel: 'x: #y'\r\n");
    check("a: 1\n", &["set", "search_paths", "[/a, /b]"], "a: 1\nsearch_paths:\n- /a\n- /b\n");
    check("a: 1\n", &["set", "moim_message_text", "one\ntwo"], "a: 1\nmoim_message_text: \"one\\ntwo\"\n");
    check("{a: 1}\n", &["set", "model", "a,b"], "{a: 1, model: \"a,b\"}\n");
    check("mode: yolo\n", &["set", "mode", "chat"], "mode: chat\n");
    check("mode: chat\nGOOSE_MODE: auto\na: 1\n", &["unset", "mode"], "a: 1\n");
}

#[test]
fn any_run_of_nested_changes_keeps_the_rest_of_the_file() {
    fn value(random: &mut fastrand::Rng, depth: u8) -> Value {
        let texts =
            ["plain", "", "a: b", "# c", "- d", "null", "1.10", "it's \"x\"", "one\ntwo\n", "@e/[f],{g}", " é "];
        match random.u8(if depth == 0 {
            5..6
        } else if depth < 3 {
            0..7
        } else {
            0..4
        }) {
            0 => random.bool().into(),
            1 => random.u8(..).into(),
            2 | 3 => (*random.choice(&texts).unwrap()).into(),
            4 => (0..random.u8(..3)).map(|_| value(random, depth + 1)).collect(),
            _ => (0..random.u8(..4)).map(|_| (random.char('a'..='c'), value(random, depth + 1))).collect(),
        }
    }
    let mut random = fastrand::Rng::with_seed(1);
    for start in ["tree:\n    a: 1\n    b:\n        - x\n", "tree: {a: {b: 1}, c: [x]}\n", "tree:\n"] {
        let (head, tail) = ("# head\nfirst: 1 # one\n", "last: 2 # two\n");
        let home = home_with(CONFIG, &format!("{head}{start}{tail}"));
        for _ in 0..25 {
            let (before, tree) = (home.read(CONFIG), value(&mut random, 0));
            let output = home.brant(&["config", "set", "tree", &tree.to_string()]).output();
            let after = home.read(CONFIG);
            let expected = json!({"first": 1, "tree": tree, "last": 2});
            assert_eq!(serde_yaml::from_str::<Value>(&after).unwrap(), expected, "{before}{}", output.stderr);
            assert!(after.starts_with(head) && after.ends_with(tail), "{after}");
        }
    }
}

#[test]
fn a_saved_model_wins_in_either_layout() {
    let home = home_with(CONFIG, "active_provider: a\nproviders: {a: {model: new}}\nGOOSE_MODEL: old\n");
    home.brant(&["config", "set", "model", "mine"]).ok();
    assert_eq!(get(&home, "model"), "mine");
}

#[test]
fn a_refused_write_loses_nothing() {
    for (before, key, value, message) in [
        ("a: [1\nb: 2\n", "mode", "chat", "config.yaml:2: "),
        ("a: 1\n", "mode", "yolo", "unknown mode `yolo`"),
        ("a: 1\n", "max_turns", "-1", "expected a whole number"),
        ("a: 1\n", "a.b", "1", "`a.b` is no setting"),
        ("a: 1\n", "OPENAI_API_KEY", "sk-1", "store it with `brant secret set OPENAI_API_KEY`"),
        ("model: &m a\nother: *m\n", "model", "b", "make it by hand"),
    ] {
        let home = home_with(CONFIG, before);
        home.brant(&["config", "set", key, value]).fails(1, message);
        assert_eq!(home.read(CONFIG), before);
    }
}

#[test]
fn a_write_that_will_have_no_effect_says_so() {
    let home = home_with(GOOSE_CONFIG, "GOOSE_MODE: approve");
    let set = home.brant(&["config", "set", "mode", "chat"]).env("BRANT_MODE", "auto").ok();
    assert_eq!(set.stderr, "warning: saved, but environment variable BRANT_MODE overrides it\n");
    assert_contains(&home.brant(&["config", "unset", "mode"]).ok().stderr, "mode is still set by");
    assert_contains(&home.brant(&["config", "set", "temprature", "chat"]).ok().stderr, "check its spelling");
    assert_eq!(home.read(GOOSE_CONFIG), "GOOSE_MODE: approve");
}

#[test]
fn a_link_stays_a_link_and_permissions_stay() {
    let home = home_with("dotfiles/config.yaml", "a: 1\n");
    set_mode(home.path("dotfiles/config.yaml"), 0o640);
    std::fs::create_dir_all(home.path(".config/brant")).unwrap();
    symlink("../../dotfiles/config.yaml", home.path(CONFIG));
    home.brant(&["config", "set", "mode", "chat"]).ok();
    assert!(home.path(CONFIG).is_symlink());
    assert_eq!(home.read("dotfiles/config.yaml"), "a: 1\nmode: chat\n");
    assert_mode(home.path(CONFIG), 0o640);
}

#[test]
fn twenty_writers_at_once_all_keep_their_keys() {
    let home = Home::new();
    let keys: Vec<_> = (10..30).map(|number| format!("KEY_{number}")).collect();
    let commands = |key| [home.brant(&["config", "set", key, "v"]), home.brant(&["secret", "set", key]).stdin("v")];
    let children: Vec<_> = keys.iter().flat_map(|key| commands(key)).map(|run| run.spawn()).collect();
    children.into_iter().for_each(|child| drop(Output::of(child).expect(0)));
    for file in [CONFIG, ".config/brant/secrets.yaml"] {
        let mut lines: Vec<_> = home.read(file).lines().map(String::from).collect();
        lines.sort();
        assert_eq!(lines, keys.iter().map(|key| format!("{key}: v")).collect::<Vec<_>>());
    }
}
