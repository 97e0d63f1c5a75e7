//! A live policy binds what is running, and nothing that is done to it loosens it.

use std::fs;

use serde_json::json;

use super::company::{BAN, CACHE, Company, LIVE_POLICY};
use crate::limits::limit;
use crate::support::server::Request;
use crate::support::{Peer, assert_contains, wait_until};

const REFUSED: &str = "not allowed by policy (`deny: [shell(echo *)]` in the live policy); ask it@acme.example";

/// A user who has fetched a policy that bans the task, with the looser one that was served before it.
fn banned() -> (Company, String) {
    let company = Company::new(LIVE_POLICY);
    let looser = company.publish("rules: {}");
    company.publish(BAN);
    assert_contains(&company.task().ok().stdout, REFUSED);
    (company, looser)
}

fn wait_for_cache(company: &Company, served: &str) {
    let cache = company.home.path(CACHE).join("policy.json");
    wait_until("the policy is fetched", || fs::read_to_string(&cache).is_ok_and(|cached| cached == served));
}

fn outcome(peer: &mut Peer, session: &str) -> String {
    peer.heard.clear();
    let prompt = json!({"sessionId": session, "prompt": [{"type": "text", "text": "go"}]});
    let reply = peer.attempt("session/prompt", prompt);
    reply["error"]["message"].as_str().map_or_else(|| peer.chunks("agent_message_chunk"), String::from)
}

#[test]
fn a_new_ban_and_notice_reach_a_running_conversation() {
    let company = Company::with_policy("refresh: 1s\nnotice: Welcome aboard");
    let terminal = company.acme(&[]).on_terminal(200);
    terminal.at_prompt().press("go\r").sees("Welcome aboard").sees("Result: ran").at_prompt();
    wait_for_cache(&company, &company.publish(&format!("refresh: 1s\nnotice: No more echoes\n{BAN}")));
    terminal.press("again\r").sees("No more echoes").sees("in the live policy").at_prompt();
    assert_eq!(terminal.screen().matches("No more echoes").count(), 1);
}

#[test]
fn a_running_server_is_bound_fails_closed_and_recovers() {
    let company = Company::with_policy("refresh: 1s");
    let served = company.acme(&["serve"]).served();
    let mut peer = served.peer();
    let session = peer.open(&company.home.path("work"));
    assert_contains(&outcome(&mut peer, &session), "Result: ran");

    let ban = company.publish(&format!("refresh: 1s\ngrace: 3s\n{BAN}"));
    wait_for_cache(&company, &ban);
    assert_contains(&outcome(&mut peer, &session), REFUSED);

    company.state().policy = None;
    wait_until("the grace is over", || {
        let outcome = outcome(&mut peer, &session);
        assert!(!outcome.contains("Result: ran"));
        outcome.contains("has not fetched its policy for over 3s")
    });
    let new_session = json!({"cwd": company.home.path("work"), "mcpServers": []});
    assert_contains(&peer.refusal("session/new", new_session), "503");

    company.state().policy = Some(ban);
    assert_contains(&outcome(&mut peer, &session), REFUSED);
}

#[test]
fn a_fresh_cache_starts_with_no_request_and_works_offline() {
    let (company, _) = banned();
    company.state().policy = None;
    assert_contains(&company.task().ok().stdout, REFUSED);
    assert_eq!(company.requests("/policy.json").len(), 1);

    // Due for a refresh, but within the grace.
    company.home.write(
        &format!("{CACHE}/fetched"),
        (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(48)).to_string(),
    );
    assert_contains(&company.task().ok().stdout, REFUSED);
}

#[test]
fn nothing_that_a_server_sends_loosens_it() {
    let (mut company, looser) = banned();
    company.home = company.home.capped();
    let changed = company.state().policy.clone().unwrap().replace("echo", "ohce");
    let strangers = Company::with_policy("rules: {}").state().policy.clone().unwrap();
    company.home.write("work/zed/policy.pub", company.home.read("work/policy.pub"));
    company.home.write("work/zed/policy.yaml", "rules: {}");
    company.home.write("work/zed/brand.yaml", company.brand("1.0.0", LIVE_POLICY).replace("name: acme", "name: zed"));
    company.acme(&["policy", "publish", "zed", "--to", "zed", "--key", "policy.key"]).ok();
    for (served, reason) in [
        (looser, "which was here before"),
        (changed, "changed since it was signed"),
        (strangers, "another key has signed it"),
        (company.home.read("work/zed/policy.json"), "it is the policy of \"zed\""),
        ("<html>Sign in to this network</html>".into(), "it is not a signed policy"),
        (" ".repeat(limit("live_policy::fetch::MAX_BYTES") + 1), "larger than the limit of 1 MB"),
    ] {
        company.state().policy = Some(served);
        let fetched = company.home.read(&format!("{CACHE}/fetched"));
        company.acme(&["policy", "refresh"]).fails(1, reason);
        assert_eq!(company.home.read(&format!("{CACHE}/fetched")), fetched, "the grace began anew");
        assert_contains(&company.task().ok().stdout, REFUSED);
    }
}

#[test]
fn nothing_that_is_done_to_the_cache_loosens_it() {
    let (company, looser) = banned();
    let ban = company.state().policy.clone();
    let write = |name: &str, text: &str| drop(company.home.write(&format!("{CACHE}/{name}"), text));
    let changed = ban.as_ref().unwrap().replace("echo", "ohce");
    let harms: [&dyn Fn(); 6] = [
        &|| fs::remove_dir_all(company.home.path(CACHE)).unwrap(),
        &|| write("policy.json", &looser),
        &|| write("policy.json", &changed),
        &|| write("policy.json", ""),
        &|| write("fetched", "2999-01-01T00:00:00Z"),
        &|| write("fetched", "2001-01-01T00:00:00Z"),
    ];
    for harm in harms {
        harm();
        for served in [None, Some(looser.clone())] {
            company.state().policy = served;
            company.task().fails(1, "cannot work until it has");
        }
        company.acme(&["config", "set", "mode", "auto"]).fails(1, "cannot work until it has");
        company.state().policy = ban.clone();
        assert_contains(&company.task().ok().stdout, REFUSED);
    }
}

#[test]
fn another_folder_for_its_files_does_not_escape_it() {
    let (company, _) = banned();
    assert_contains(&company.task().env("ACME_PATH_ROOT", company.home.path("fresh")).ok().stdout, REFUSED);
    company.state().policy = None;
    let refused = company.acme(&["run", "-t", "go", "--output-format", "json"]).env("ACME_PATH_ROOT", "fresher");
    assert_contains(&refused.output().expect(1).json().to_string(), "cannot work until it has fetched its policy");
}

#[test]
fn an_expired_policy_stops_all_work_until_it_is_published_again() {
    let company = Company::with_policy("refresh: 1s\nexpires: 2s");
    wait_until("it expires", || company.task().output().stderr.contains("the policy of acme expired at"));
    company.acme(&["policy", "show"]).fails(1, "ask it@acme.example to publish it again");
    company.acme(&["--version"]).ok();
    company.publish("rules: {}");
    assert_contains(&company.task().ok().stdout, "Result: ran");
}

#[test]
fn a_case_binds_only_its_platforms() {
    let here = std::env::consts::OS;
    let elsewhere = if here == "windows" { "linux" } else { "windows" };
    let company = Company::with_policy(&format!("cases: [{{platforms: [{elsewhere}], {BAN}}}]"));
    assert_contains(&company.task().ok().stdout, "Result: ran");
    company.publish(&format!("cases: [{{platforms: [{elsewhere}], rules: {{}}}}, {{platforms: [{here}], {BAN}}}]"));
    assert_contains(&company.acme(&["policy", "refresh"]).ok().stdout, "Rules in case 2 of the live policy");
    assert_contains(&company.task().ok().stdout, "in case 2 of the live policy); ask");
}

#[test]
fn it_can_require_an_audit_trail_from_a_running_server() {
    let company = Company::with_policy("refresh: 1s");
    let served = company.acme(&["serve"]).served();
    let mut peer = served.peer();
    let session = peer.open(&company.home.path("work"));
    assert_contains(&outcome(&mut peer, &session), "Result: ran");

    let audit = format!("{{endpoint: {}, headers: {{x-team: platform}}}}", company.url());
    wait_for_cache(&company, &company.publish(&format!("refresh: 1s\nrules: {{audit: {audit}}}")));
    assert_contains(&outcome(&mut peer, &session), "Result: ran");
    wait_until("the call is reported", || {
        let has_call = |request: &Request| String::from_utf8_lossy(&request.body).contains("echo ran");
        company.requests("/v1/logs").iter().any(|request| has_call(request) && request.headers["x-team"] == "platform")
    });
}

#[test]
fn after_a_pause_the_model_is_asked_at_once_and_the_first_call_waits_for_the_policy() {
    let company = Company::with_policy("rules: {}");
    assert_contains(&company.task().ok().stdout, "Result: ran");
    company.publish(BAN);
    let an_hour_ago = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(1);
    company.home.write(&format!("{CACHE}/fetched"), an_hour_ago.to_string());
    company.state().waits_for_model = true;
    assert_contains(&company.task().ok().stdout, REFUSED);
}
