//! Secrets with the keyring off.

use super::{CONFIG, home_with, section};
use crate::support::{Home, Model, assert_contains, assert_mode, model, native};

const SECRETS: &str = ".config/brant/secrets.yaml";
const GOOSE_SECRETS: &str = ".config/goose/secrets.yaml";

#[test]
fn the_environment_wins_then_our_store_then_gooses() {
    let model = Model::new(|_, _| model::text("done"));
    let home = home_with(GOOSE_SECRETS, "\u{feff}OPENAI_API_KEY: from-goose\r\nTOKENS: {access: a}\r\nEMPTY:\r\n");
    home.write(CONFIG, "OPENAI_API_KEY: from-config");
    let sent = |variable: &str| {
        home.run(&model, &[]).env("OPENAI_API_KEY", variable).ok();
        model.last().headers["authorization"].clone()
    };
    assert_eq!(sent(""), "Bearer from-goose");
    home.brant(&["secret", "set", "OPENAI_API_KEY"]).stdin("from-stdin\r\n").ok();
    assert_eq!([sent(""), sent("from-variable")], ["Bearer from-stdin", "Bearer from-variable"]);
    home.brant(&["secret", "remove", "OPENAI_API_KEY"]).ok();
    assert_eq!(sent(""), "Bearer from-goose");
    home.brant(&["secret", "remove", "OPENAI_API_KEY"]).fails(1, "goose/secrets.yaml, which is only ever read");
}

#[test]
fn the_file_is_its_owners_alone() {
    for home in [Home::new(), home_with(SECRETS, "OLD: 0123\n")] {
        home.brant(&["secret", "set", "A_KEY"]).stdin("value").ok();
        assert_mode(home.path(SECRETS), 0o600);
    }
}

#[test]
fn bad_input_is_refused_without_showing_a_secret() {
    let home = home_with(SECRETS, "sk-not-a-map\n");
    let output = home.brant(&["secret", "set", "A_KEY"]).stdin("v").fails(1, "secrets.yaml:1: expected lines of");
    assert!(!output.stderr.contains("sk-not"));
    assert_eq!(home.read(SECRETS), "sk-not-a-map\n");
    home.brant(&["secret", "set", "A_KEY"]).stdin("\n").fails(1, "is empty");
    home.brant(&["secret", "set", "A_KEY"]).stdin("x".repeat(100_000)).fails(1, "at most 64 kB");
    home.brant(&["secret", "set", "A_KEY=v"]).fails(2, "the value on standard input");
    Home::new().brant(&["secret", "remove", "A_KEY"]).fails(1, "no secret is named A_KEY");
}

#[test]
fn info_and_list_show_names_and_never_values() {
    let home = home_with(SECRETS, "STORED: hidden-1-stored");
    let config = "\
MY_API_KEY: hidden-2
OPENAI_HOST: https://me:hidden-3@example.com/v1?key=hidden-4
extensions:
  a: {cmd: a, args: [--api-key, hidden-5, --token=hidden-6, hidden-1-stored], envs: {A: hidden-7}}
  b: {uri: 'https://example.com/mcp?k=hidden-8', headers: {Authorization: hidden-9}}
";
    home.write(CONFIG, config);
    let output = home.brant(&["info", "-v"]).env("OPENAI_API_KEY", "hidden-10").ok();
    assert!(!format!("{output:?}").contains("hidden"), "{}", output.stdout);
    let expected = ["OPENAI_API_KEY: [redacted] (environment)", "STORED: [redacted] (~/.config/brant/secrets.yaml)"];
    assert_eq!(section(&home, &output, "Secrets"), expected);
    assert_eq!(
        home.brant(&["secret", "list"]).ok().stdout,
        format!("STORED  {}\n", native(home.path(SECRETS)).display())
    );
}

#[test]
fn secrets_that_a_tool_reads_do_not_reach_the_model() {
    let home = home_with(SECRETS, "A: abcdefgh\nB: efgh-and-more\nSHORT: plain");
    home.write(GOOSE_SECRETS, "C: goose-secret");
    home.write("work/leak", "1 abcdefgh-and-more 2 goose-secret 3 sk-test-key 4 plain");
    let model = Model::script([model::shell("cat leak"), model::text("done")]);
    home.run(&model, &[]).ok();
    let seen = model.last().tool_results().remove(0);
    assert!(seen.starts_with("1 [redacted:A."), "{seen}");
    assert_contains(&seen, "] 2 [redacted:C] 3 [redacted:OPENAI_API_KEY] 4 plain");
}
