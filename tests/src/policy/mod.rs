//! Policy: every rule by every route, and how policies combine.

mod routes;

use crate::support::{Home, Model, Run, assert_contains, model};

/// `run` under one more policy.
fn under(home: &Home, policy: &str, run: Run) -> Run {
    run.env("BRANT_POLICY_FILE", home.write("policy.yaml", policy))
}

#[test]
fn a_lock_on_no_known_setting_is_pointed_out() {
    let (home, locked) = (Home::new(), "locked: [max-tokens, GOOSE_MODE, openai_api_base, extensions, OPENIA_HOST]");
    home.write("work/b/brand.yaml", format!("name: b\nplugins: [openai]\npolicy:\n  {locked}\n"));
    let runs = [
        ("policy.yaml", under(&home, locked, home.brant(&["info"]))),
        ("brand.yaml:4", home.brant(&["brand", "check", "b"])),
    ];
    for (place, run) in runs {
        let said = run.ok().stderr;
        let warnings: Vec<_> = said.lines().filter(|line| line.contains("locked")).collect();
        assert!(
            matches!(warnings[..], [one] if one.contains(place) && one.contains("`OPENIA_HOST` is no setting")),
            "{said}"
        );
    }
}

#[test]
fn a_policy_that_cannot_be_read_stops_the_run() {
    let (home, model) = (Home::new(), Model::script([]));
    for (policy, message) in [
        ("modes: [chat]\nprovider: [a]", "policy.yaml:2: unknown field `provider`"),
        ("providers: openai", "policy.yaml:1: providers: invalid type"),
        ("modes: [yolo]", "unknown mode `yolo`"),
        ("sandbox: tight", "policy.yaml:1: sandbox: unknown variant `tight`"),
        ("sources: [anywhere]", "unknown variant `anywhere`"),
        ("extensions: [\"npx 'open\"]", "is no name, command or address"),
        ("providers: [a]\nproviders: [openai]", "duplicate field `providers`"),
        ("providers: [a", "policy.yaml:2: "),
        ("providers:\n#  - openai\n", "the provider `openai` is not allowed"),
    ] {
        under(&home, policy, home.run(&model, &[])).fails(1, message);
    }
    home.run(&model, &[]).env("BRANT_POLICY_FILE", "gone.yaml").fails(1, "cannot read the policy");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn two_policies_combine_to_the_stricter() {
    let model = Model::new(|_, _| model::text("done"));
    let brand = "name: acme\ncontact: it@acme.test\npolicy: {models: [a, b], modes: [smart_approve, approve]}";
    let home = Home::acme(brand);
    let added = home.write("policy.yaml", "models: [b, c]\nmodes: [auto, approve]\ncontact: the lab");
    let acme = |args: &[&str]| home.acme_command(args).env("ACME_POLICY_FILE", &added).env("OPENAI_HOST", model.url());
    let run = |name| acme(&["run", "-t", "go", "--provider", "openai", "--model", name]);
    run("b").ok();
    run("a").fails(1, &format!("(`models: [b, c]` in {}); ask the lab", added.display()));
    run("c").fails(1, "brand.yaml); ask it@acme.test");
    assert_eq!(acme(&["config", "get", "mode"]).ok().stdout, "approve\n");
    let info = acme(&["info"]).ok().stdout;
    assert_contains(
        &info,
        "brand.yaml\n  contact  it@acme.test\n  models   [a, b]\n  modes    [smart_approve, approve]\n",
    );
    assert_contains(&info, "policy.yaml\n  contact  the lab\n  models   [b, c]\n");
}

#[test]
fn what_policy_forbids_cannot_be_saved() {
    let home = Home::new();
    let policy = "providers: [openai]\nmodes: [chat]\nlocked: [OPENAI_HOST]";
    for (key, value, rule) in
        [("provider", "a", "`providers:"), ("mode", "auto", "`modes:"), ("openai_host", "a", "`locked:")]
    {
        under(&home, policy, home.brant(&["config", "set", key, value])).fails(1, rule);
    }
    under(&home, policy, home.brant(&["secret", "set", "OPENAI_BASE_URL"])).stdin("a").fails(1, "`locked:");
    assert!(!home.path(".config/brant/config.yaml").exists());
}

#[test]
fn a_session_from_before_a_policy_is_bound_by_it() {
    let (home, model) = (Home::new(), Model::new(|_, _| model::text("done")));
    home.run(&model, &["--model", "old"]).ok();
    under(&home, "models: [test-*]", home.run(&model, &["--resume"])).fails(1, "the model `old` is not allowed");
    let resumed = under(&home, "extensions: []", home.run(&model, &["--resume"])).ok();
    assert_contains(&resumed.stderr, "the extension `developer` is not allowed");
    assert_eq!(model.last().tool_names(), [""; 0]);
}

#[test]
fn commands_and_addresses_match_piece_by_piece() {
    let policy = r#"extensions: [developer, "npx -y @acme/*", "TOKEN=* /opt/mcp *", "https://*.acme.test/mcp/*"]"#;
    let cases = [
        ("cmd: npx, args: [-y, '@acme/notes@1.2']", true),
        ("cmd: npx, args: [-y, '@acme/notes', --more]", false),
        ("cmd: npx, args: ['-y @acme/notes']", false),
        ("cmd: npx, args: [-y, '@acme/..']", false),
        ("cmd: npx, args: [-y, '@acme/a/b']", false),
        ("cmd: npx, args: [-y, '@acme/a@npm:other']", false),
        ("cmd: ./npx, args: [-y, '@acme/notes']", false),
        ("cmd: npx, args: [-y, '@acme/notes'], envs: {NODE_OPTIONS: a}", false),
        ("cmd: npx, args: [-y, '@acme/notes'], env_keys: [TOKEN]", false),
        ("cmd: /opt/mcp, args: [notes], env_keys: [TOKEN]", true),
        ("cmd: /opt/mcp, args: [--eval]", false),
        ("uri: 'https://A.acme.test:443/mcp/a/b'", true),
        ("uri: 'http://a.acme.test/mcp/a'", false),
        ("uri: 'https://a.acme.test:8443/mcp/a'", false),
        ("uri: 'https://other.test/.acme.test/mcp/a'", false),
        ("uri: 'https://a.acme.test@other.test/mcp/a'", false),
        ("uri: 'https://a.acme.test/mcp/../admin'", false),
        ("uri: 'https://a.acme.test/mcp/$PLACE'", false),
        ("uri: 'https://a.acme.test/mcp/a', socket: other.sock", false),
    ];
    let home = Home::new();
    for (entry, allowed) in cases {
        // An allowed name earns a server nothing. `info` judges the entry without starting it.
        home.write(".config/brant/config.yaml", format!("extensions: {{developer: {{{entry}}}}}"));
        let warnings = under(&home, policy, home.brant(&["info"])).ok().stderr;
        assert_eq!(!warnings.contains("not allowed by policy"), allowed, "{entry}\n{warnings}");
    }
}
