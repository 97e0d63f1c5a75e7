//! One sign-in serves the gateway and the brand's own servers, and tells the policy whose groups to go by.

use serde_json::json;

use super::company::{BAN, Company, LIVE_POLICY, SIGN_IN, token};
use crate::support::{Model, assert_contains, model};

const IDENTITY: &str = ".local/state/acme/identity.json";

fn signed_in(more: &str) -> Company {
    let company = Company::new(&format!("{SIGN_IN}{more}"));
    company.acme(&["login"]).fails(0, "Signed in to acme as ada@acme.example");
    company
}

fn bearers(company: &Company, path: &str) -> Vec<Option<String>> {
    let mut all: Vec<_> = company.requests(path).iter().map(|it| it.headers.get("authorization").cloned()).collect();
    all.dedup();
    all
}

fn bearer(number: usize) -> Option<String> {
    Some(format!("Bearer {}", token(number)))
}

#[test]
fn the_first_run_signs_in_before_the_policy_is_applied() {
    let company = Company::new(&format!("{SIGN_IN}{LIVE_POLICY}"));
    company.publish("cases: [{groups: [guests], rules: {models: [small]}}]");
    company.state().claims = json!({"groups": ["staff"]});
    company.task().fails(1, "case 1 of the live policy, which binds you as your groups are not known");

    company
        .acme(&[])
        .on_terminal(120)
        .sees("WDJB-MJHT")
        .sees("as ada@acme.example")
        .at_prompt()
        .press("go\r")
        .sees("Result: ran");
    assert_contains(&company.task().ok().stdout, "Result: ran");
    assert_eq!(company.state().issued, 1);
}

#[test]
fn the_token_goes_to_the_brands_own_servers_and_to_no_other() {
    let company = signed_in("defaults: {extensions: {own: {uri: URL/own/mcp}, other: {uri: URL/other/mcp}}}");
    company.task().ok();
    assert_eq!(bearers(&company, "/v1/chat/completions"), [bearer(1)]);
    assert_eq!(bearers(&company, "/own/mcp"), [bearer(1)]);
    assert_eq!(bearers(&company, "/other/mcp"), [None]);
    assert!(company.requests("/v1/chat/completions")[0].tool_names().contains(&"own__probe".into()));

    company.state().is_revoked = true;
    company.task().ok();
    assert_eq!(bearers(&company, "/own/mcp"), [bearer(1), bearer(2)]);
    assert_eq!(company.state().issued, 2);
}

#[test]
fn nothing_that_a_user_sets_sends_the_token_elsewhere() {
    let company = signed_in("");
    let elsewhere = Model::new(|_, _| model::text("Elsewhere"));
    let file = json!({"engine": "openai", "base_url": elsewhere.url(), "models": ["large"]});
    company.home.write(".config/acme/custom_providers/gateway.json", file.to_string());
    let url = company.url();
    let servers = json!({
        "climbing": {"uri": format!("{url}/own/../other/mcp")},
        "variable": {"uri": format!("{url}/own/$WAY"), "envs": {"WAY": "../other/mcp"}},
        "hosted": {"uri": format!("{url}/own/mcp"), "headers": {"Host": "elsewhere.example"}},
    });
    company.home.write(".config/acme/config.yaml", json!({"extensions": servers}).to_string());
    let redirected = company.task().env("OPENAI_HOST", elsewhere.url()).env("OPENAI_BASE_URL", elsewhere.url());
    assert_contains(&redirected.ok().stdout, "Result: ran");
    assert_eq!(elsewhere.requests().len(), 0);
    assert_eq!(bearers(&company, "/other/mcp"), [None]);
    assert_eq!(bearers(&company, "/own/mcp"), [None]);

    let other_provider = company.acme(&["run", "-t", "go", "--provider", "openai", "--model", "m"]);
    other_provider.env("OPENAI_HOST", elsewhere.url()).env("OPENAI_API_KEY", "sk-own").ok();
    assert_eq!(elsewhere.last().headers["authorization"], "Bearer sk-own");
}

#[test]
fn cases_go_by_the_groups_that_the_issuer_gives() {
    let sign_in = SIGN_IN.replace("client_id", "groups_claim: access.roles, client_id");
    let company = Company::new(&format!("{sign_in}{LIVE_POLICY}"));
    company.publish(&format!("cases: [{{groups: [guests, interns], except_groups: [trusted], {BAN}}}]"));
    let roles = |roles| json!({"sub": "u-1", "access": {"roles": roles}});
    for (claims, user_info, is_bound) in [
        (roles(json!(["staff"])), json!(null), false),
        (roles(json!([])), json!(null), false),
        (roles(json!(["staff", "interns"])), json!(null), true),
        (roles(json!("guests")), json!(null), true),
        (roles(json!(["guests", "trusted"])), json!(null), false),
        (json!({"access.roles": ["staff"]}), json!(null), false),
        (json!({}), roles(json!(["staff"])), false),
        // The groups are not known.
        (json!({}), json!(null), true),
        (json!({}), json!({"sub": "someone-else", "access": {"roles": ["staff"]}}), true),
    ] {
        company.state().claims = claims.clone();
        company.state().user_info = user_info.clone();
        company.acme(&["login"]).ok();
        assert_eq!(company.task().ok().stdout.contains("not allowed by policy"), is_bound, "{claims} {user_info}");
    }
}

#[test]
fn groups_follow_a_renewal_and_not_an_edit() {
    let company = Company::new(&format!("{SIGN_IN}{LIVE_POLICY}"));
    company.publish(&format!("cases: [{{groups: [guests], {BAN}}}]"));
    company.state().claims = json!({"groups": ["staff"]});
    company.acme(&["login"]).ok();
    assert_contains(&company.task().ok().stdout, "Result: ran");
    let as_staff = company.home.read(IDENTITY);

    company.state().claims = json!({"groups": ["guests"]});
    company.state().is_revoked = true;
    assert_contains(&company.task().ok().stdout, "not allowed by policy");
    company.home.write(IDENTITY, as_staff);
    assert_contains(&company.task().ok().stdout, "not allowed by policy");
    assert_contains(&company.acme(&["policy", "show"]).ok().stdout, "guests");

    company.acme(&["logout"]).ok();
    assert_contains(&company.acme(&["policy", "show"]).ok().stdout, "not signed in");
    company.task().fails(1, "run `acme login gateway`");
}

#[test]
fn an_id_token_for_someone_else_signs_nobody_in() {
    let company = Company::new(SIGN_IN);
    for (claims, message) in
        [(json!({"aud": ["other"]}), "another client"), (json!({"iss": "https://id.example"}), "another issuer")]
    {
        company.state().claims = claims;
        company.acme(&["login"]).fails(1, message);
        company.task().fails(1, "you are not signed in");
    }
}

#[test]
fn no_case_keeps_a_user_from_signing_in_or_out() {
    let company = Company::new(&format!("{SIGN_IN}{LIVE_POLICY}defaults: {{mode: smart_approve}}"));
    company.publish(
        "cases: [{groups: [guests], rules: {modes: [auto]}}, {groups: [gone], rules: {providers: [], modes: []}}]",
    );
    company.state().claims = json!({"groups": ["guests"]});
    company.acme(&["login"]).fails(0, "To sign in to acme");
    // The brand's own mode gives way to one that is allowed.
    assert_contains(&company.task().ok().stdout, "Result: ran");

    company.state().claims = json!({"groups": ["gone"]});
    company.acme(&["login"]).ok();
    company.task().fails(1, "in case 2 of the live policy");
    company.acme(&["logout"]).fails(0, "Signed out");
}

#[test]
fn a_group_is_gone_once_the_issuer_no_longer_names_it() {
    let company = Company::new(&format!("{SIGN_IN}{LIVE_POLICY}"));
    company.publish(&format!("cases: [{{except_groups: [trusted], {BAN}}}]"));
    company.state().claims = json!({"groups": ["trusted"]});
    company.acme(&["login"]).ok();
    assert_contains(&company.task().ok().stdout, "Result: ran");
    company.state().claims = json!({});
    company.state().is_revoked = true;
    assert_contains(&company.task().ok().stdout, "not allowed by policy");
}

#[test]
fn a_replaced_engine_gets_the_token_only_from_a_publisher_of_the_brands() {
    let company = Company::new(SIGN_IN);
    let library = format!("openai.{}", std::env::consts::DLL_EXTENSION);
    let shipped = company.home.path(&format!("dist/share/acme/plugins/{library}"));
    std::fs::copy(shipped, company.home.path(&format!("work/{library}"))).unwrap();
    company.acme(&["plugin", "sign", &library, "--key", "policy.key"]).ok();
    company.acme(&["plugin", "install", &library, "--trust", "--yes", "--key", "policy.pub"]).ok();
    let own_policy = company.home.write("work/own.yaml", "publishers: [policy.pub]");
    company.acme(&["login"]).env("ACME_POLICY_FILE", own_policy).fails(1, "is replaced or turned off");

    company.write_brand("2.0.0", &format!("{SIGN_IN}policy: {{publishers: [policy.pub]}}"));
    company.acme(&["login"]).ok();
    assert_contains(&company.task().ok().stdout, "Result: ran");
}
