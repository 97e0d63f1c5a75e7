//! `policy publish`, and what a brand says of its rollout.

use super::company::{BAN, Company, LIVE_POLICY};
use crate::support::{Home, assert_contains};

#[test]
fn a_faulty_policy_is_refused_and_the_published_one_stays() {
    let company = Company::with_policy(BAN);
    let published = company.home.read("work/site/policy.json");
    for (policy, message) in [
        ("", "policy.yaml: it is empty"),
        ("# deny: [shell]\n", "policy.yaml: it is empty"),
        ("rules:\n#  deny: [shell]", "policy.yaml: it is empty, or its `rules` are"),
        ("notice: Hello\ndeny: [shell]", "policy.yaml:2: unknown field `deny`"),
        ("rules:\n  denny: [shell]", "policy.yaml:2: rules: unknown field `denny`"),
        ("refresh: 5", "such as 30s, 5m, 12h or 7d"),
        ("grace: -1d", "such as 30s, 5m, 12h or 7d"),
        ("refresh: 1h\ngrace: 5m", "must be longer than `refresh`"),
        ("rules: {models: [4]}", "policy.yaml: invalid type: integer `4`, expected a string; put it in quotes"),
        ("lowest_version: 2.1", "must be like 1.2.0"),
        ("lowest_version: 2.1.0", "2.0.0, the brand's own version, is below 2.1.0"),
        ("retired_versions: [2.0.0]", "2.0.0, the brand's own version, is retired"),
        ("cases: [{platforms: [mac], rules: {}}]", "expected one of `linux`, `macos`, `windows`"),
        ("cases: [{groups: [a], rules: {}}]", "known only to a brand with `sign_in`"),
        ("rules: {audit: {endpoint: 'https://otel.example', ca_file: ca.pem}}", "the brand does not ship ca.pem"),
        ("rules: {publishers: [keys/new.pub]}", "the brand does not ship keys/new.pub"),
    ] {
        company.signing(policy).fails(1, message);
    }
    company.write_brand("2.0.0", &format!("{LIVE_POLICY}plugins: [openai]"));
    company.signing("rules: {audit: {endpoint: 'https://otel.example'}}").fails(1, "`audit` would stop all work");
    company.acme(&["plugin", "keygen", "other.key"]).ok();
    std::fs::rename(company.home.path("work/other.key"), company.home.path("work/policy.key")).unwrap();
    company.signing(BAN).fails(1, "is not among them; give another --key");
    assert_eq!(company.home.read("work/site/policy.json"), published);
}

#[test]
fn a_policy_is_published_as_it_was_meant_and_without_its_comments() {
    let company = Company::new(LIVE_POLICY);
    let policy = "\u{feff}# Because of the incident\r\nrefresh: 90 seconds\r\nrules:\r\n  models:\r\n  #- large\r\n  modes: [chat]\r\n";
    assert_contains(&company.signing(policy).ok().stdout, "Signed policy");
    assert!(!company.publish(policy).contains("incident"));
    let shown = company.acme(&["policy", "refresh"]).ok().stdout;
    for row in ["refresh  1m 30s", "grace    7d", "models   []", "modes    [chat]"] {
        assert_contains(&shown, row);
    }
    company.signing("rules: {providers: [other]}").fails(0, "users will read: the provider `gateway` is not allowed");
    company.signing("rules: {models: [larg]}").fails(0, "users will read: the model `large` is not allowed");
    company.signing("rules: {locked: [MODEE]}").fails(0, "`MODEE` is no setting");
}

#[test]
fn a_brand_whose_token_or_policy_could_go_astray_is_refused() {
    let home = Home::new();
    let gateway = "gateway: {engine: openai, base_url: 'https://llm.example/v1'}";
    let sign_in = |more: &str| format!("{gateway}\nsign_in: {{issuer: 'https://id.example', client_id: a, {more}}}");
    for (yaml, message) in [
        (
            "sign_in: {issuer: 'https://id.example', client_id: a}".into(),
            "brand.yaml:3: sign_in: its token is for a gateway",
        ),
        (
            sign_in("").replace("https://llm", "http://llm"),
            "gateway.base_url: expected an address that starts with https",
        ),
        (sign_in("").replace("https://llm.example", "${HOST}"), "a setting could send the token anywhere"),
        (sign_in("").replace("https://id", "http://id"), "sign_in.issuer: expected an address"),
        (sign_in("servers: ['http://mcp.example/*']"), "sign_in.servers: expected an address"),
        (sign_in("servers: ['https://*example.com/*']"), "could be anyone's"),
        (sign_in("servers: ['https://*.com/*']"), "could be anyone's"),
        (sign_in("servers: [developer]"), "sign_in.servers: expected an address"),
        (sign_in("scopes: ['${SCOPE}']"), "no setting can stand in it"),
        (sign_in("flow: client_credentials"), "that signs no user in"),
        (sign_in("clientid: b"), "unknown field `clientid`"),
        (gateway.replace("openai", "other"), "no chosen plugin serves the engine `other`"),
        ("policy: {audit: {endpoint: 'https://otel.example'}}".into(), "add `audit` to `plugins`"),
        ("gateway: {engine: openai}".into(), "`base_url` is missing"),
        (
            "live_policy: {url: 'http://a.example/p.json', keys: [a.pub]}".into(),
            "live_policy.url: expected the address",
        ),
        ("live_policy: {url: 'https://a.example/', keys: [a.pub]}".into(), "live_policy.url: expected the address"),
        ("live_policy: {url: 'https://a.example/p.json', keys: []}".into(), "list the .pub file"),
        ("live_policy: {url: 'https://a.example/p.json', keys: [a.pub]}".into(), "a.pub"),
    ] {
        home.write("work/zed/brand.yaml", format!("name: zed\nplugins: [openai]\n{yaml}\n"));
        home.brant(&["brand", "check", "zed"]).fails(1, message);
    }
}
