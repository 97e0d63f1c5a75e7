//! A provider in C with a sign-in of its own, and what keeps plugins from each other's credentials.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::issuer::Issuer;
use super::{SECRETS, Waiting, signed_in};
use crate::support::plugins::{self, Unruly};
use crate::support::{Home, Model, Output, Run, assert_contains, model};

const BADGE: &str = "badge-8Kd2mQ7xT4";

/// Builds `tests/plugins/steps.c` as the plugin `name`, with a provider of that name. `more` goes into its manifest.
fn plugin(name: &str, more: Value, steps: Value) -> PathBuf {
    let provider = json!({"id": name, "default_model": "m", "signs_in": true, "keys": [{"name": "BADGE_HOST"}]});
    let mut manifest = json!({"name": name, "version": "1.0.0", "interfaces": ["provider/1"], "providers": [provider]});
    manifest.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let defines =
        [format!("-DMANIFEST={}", json!(manifest.to_string())), format!("-DSTEPS={}", json!(steps.to_string()))];
    plugins::c("steps", &defines)
}

fn service(name: &str, params: Value) -> Value {
    json!({"service": name, "params": params})
}

fn show() -> Value {
    service("sign_in/show", json!({"url": "https://badge.invalid/enter", "code": "1234 5678"}))
}

fn store() -> Value {
    service("sign_in/set", json!({"name": "badge", "value": BADGE}))
}

fn chat(home: &Home, provider: &str) -> Run {
    home.brant(&["run", "-q", "-t", "go", "--provider", provider])
}

fn install(home: &Home, file: &std::path::Path) {
    let how = if cfg!(target_os = "linux") { "--yes" } else { "--trust" };
    home.brant(&["plugin", "install", how, file.to_str().unwrap()]).ok();
}

#[test]
fn a_credential_is_masked_is_its_owners_alone_and_goes_with_logout_or_the_plugin() {
    let home = Home::new();
    let get = service("sign_in/get", json!({"name": "badge"}));
    let goodbye = service("host/log", json!({"level": "warning", "message": "goodbye"}));
    let steps = json!({"provider/login": [show(), store()], "provider/logout": [goodbye], "provider/chat": [get]});
    install(&home, &plugin("badge", json!({}), steps.clone()));
    install(&home, &plugin("other", json!({}), steps));
    let name = "sign-in/badge/badge/badge";
    let by_name = json!({"provider/chat": [service("secret/get", json!({"name": name}))]});
    install(&home, &plugin("nosy", json!({"needs": {"secrets": [name]}}), by_name));

    assert_contains(&home.brant(&["login", "badge"]).ok().stderr, "and enter the code 1234 5678");
    assert_contains(&chat(&home, "badge").ok().stdout, r#"{"value":"[redacted:"#);
    assert_contains(&chat(&home, "other").ok().stdout, r#"{"value":null}"#);
    chat(&home, "nosy").fails(1, "belongs to a provider's sign-in");
    assert_contains(&home.brant(&["secret", "list"]).ok().stdout, name);

    assert_contains(&home.brant(&["logout", "badge"]).ok().stderr, "badge: goodbye");
    assert!(!home.read(SECRETS).contains(BADGE));
    for provider in ["badge", "other"] {
        home.brant(&["login", provider]).ok();
    }
    home.brant(&["plugin", "remove", "badge"]).ok();
    assert_eq!(home.read(SECRETS), format!("sign-in/other/other/badge: {BADGE}\n"));
}

#[test]
fn a_chat_may_prompt_only_a_user_who_is_there_and_may_then_be_silent() {
    let home = Home::new();
    let file = plugin("badge", json!({}), json!({"provider/chat": [show(), {"wait_for": "done"}, store()]}));
    let run = || chat(&home, "badge").plugin(&file).env("BRANT_STREAM_TIMEOUT", "1").env("BRANT_MAX_RETRIES", "0");
    run().fails(1, "you are not signed in; run `brant login badge`");

    let mut pty = run().on_terminal(100);
    pty.sees("1234 5678");
    assert_contains(&run().on_terminal(100).ends(1), "a sign-in is under way elsewhere");
    std::thread::sleep(std::time::Duration::from_secs(2));
    home.write("work/done", "");
    pty.ends(0);
    assert_contains(&home.read(SECRETS), BADGE);
}

#[test]
fn the_lock_keeps_another_process_waiting_until_the_call_ends() {
    let home = Home::new();
    let lock = service("sign_in/lock", json!({}));
    let steps = json!({
        "provider/login": [lock, show(), {"wait_for": "done"}, store()],
        "provider/chat": [lock, service("sign_in/get", json!({"name": "badge"})), service("sign_in/unlock", json!({})), lock],
    });
    let file = plugin("badge", json!({}), steps);
    let holder = Waiting::start(home.brant(&["login", "badge"]).plugin(&file));
    let mut second = chat(&home, "badge").plugin(&file).spawn();
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(second.try_wait().unwrap(), None);
    home.write("work/done", "");
    holder.finish().expect(0);
    assert_contains(&Output::of(second).expect(0).stdout, r#"{"value":"[redacted:"#);
}

#[test]
fn a_wrong_request_is_refused_with_the_reason() {
    for (step, complaint) in [
        (service("sign_in/get", json!({"name": "oauth.tokens"})), "a credential's name must be"),
        (service("sign_in/show", json!({"url": "file:///etc/passwd"})), "not a plain http or https one"),
        (service("sign_in/token", json!({})), "has no `oauth`"),
        (service("sign_in/oauth", json!({"client": {"client_id": "${OPENAI_API_KEY}"}})), "the provider's `keys` lack"),
    ] {
        let file = plugin("badge", json!({}), json!({"provider/login": [step]}));
        Home::new().brant(&["login", "badge"]).plugin(&file).fails(1, complaint);
    }
}

#[test]
fn a_provider_stores_only_so_much() {
    let set = |number: usize, bytes: usize| {
        service("sign_in/set", json!({"name": format!("key{number}"), "value": "x".repeat(bytes)}))
    };
    let too_long = vec![set(0, crate::limits::limit("store::MAX_CREDENTIAL_BYTES") + 1)];
    let too_many = Vec::from_iter((0..=crate::limits::limit("store::MAX_CREDENTIALS")).map(|number| set(number, 20)));
    for steps in [too_long, too_many] {
        let file = plugin("badge", json!({}), json!({"provider/login": steps}));
        Home::new().capped().brant(&["login", "badge"]).plugin(&file).fails(1, "16 credentials of 16 KB");
    }
}

#[test]
fn an_extension_gets_no_token() {
    let issuer = Issuer::start();
    let home = signed_in(&issuer);
    let file = Unruly::named("unruly").with("needs", json!({"services": ["sign_in"]})).build();
    let asks = model::call("unruly__service", json!({"method": "sign_in/token", "params": {}}));
    let model = Model::script([asks, model::text("done")]);
    home.run(&model, &["--with-builtin", "unruly"]).plugin(&file).ok();
    assert_contains(&model.last().tool_results()[0], "`sign_in` is for providers alone");
}

#[test]
#[cfg(target_os = "linux")]
fn an_isolated_provider_signs_in_only_where_its_manifest_may_reach() {
    let home = Home::new();
    let issuer = Issuer::start();
    issuer.approve();
    let client = json!({"issuer": issuer.url(), "client_id": "cli"});
    let steps = json!({
        "provider/login": [service("sign_in/oauth", json!({"client": client}))],
        "provider/chat": [service("sign_in/token", json!({"client": client}))],
    });
    install(&home, &plugin("badge", json!({"needs": {"hosts": ["$BADGE_HOST"]}}), steps));
    home.brant(&["login", "badge"]).fails(1, "the plugin badge may not reach");
    assert!(issuer.state().requests.is_empty());
    home.brant(&["login", "badge"]).env("BADGE_HOST", issuer.url()).ok();
    assert_contains(&chat(&home, "badge").ok().stdout, r#"{"token":"[redacted:access_token"#);
}

#[test]
fn a_warning_is_shown_while_its_call_still_runs() {
    let warning = service("host/log", json!({"level": "warning", "message": "Go to ```the desk"}));
    let steps = json!([warning, {"wait_for": "done"}]);
    let file = plugin("badge", json!({}), json!({"provider/chat": steps, "provider/models": steps}));
    let run = |home: &Home, command| home.brant(&[command]).plugin(&file).env("BRANT_PROVIDER", "badge");

    let home = Home::new();
    run(&home, "doctor").on_terminal(100).sees("warning: badge: Go to");
    let pty = run(&home, "configure").on_terminal(100);
    pty.sees("What would you like to change?").press("\r").sees("Which provider?").press("\r");
    pty.sees("BADGE_HOST").press("\r").sees("badge: Go to");

    for (abilities, expected) in [
        (
            json!({}),
            json!({"content": {"type": "text", "text": "\n\n````\nwarning: badge: Go to ```the desk\n````\n\n"}}),
        ),
        (json!({"session": {"notices": {}}}), json!({"severity": "warning", "title": "badge: Go to ```the desk"})),
    ] {
        let home = Home::new();
        let mut peer = run(&home, "acp").peer(abilities);
        peer.open(&home.path("work"));
        let heard = peer.until(|message| message.to_string().contains("the desk"));
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&heard["params"]["update"][field], value);
        }
        home.write("work/done", "");
        peer.finish();
    }
}

#[test]
fn a_subcommand_reads_its_providers_settings_and_is_known_to_need_trust() {
    let home = Home::new();
    let more = json!({"interfaces": ["provider/1", "command/1"], "commands": [{"id": "badge-host"}]});
    let file = plugin("badge", more, json!({"command/run": [service("setting/get", json!({"name": "BADGE_HOST"}))]}));
    let printed = home.brant(&["badge-host"]).plugin(&file).env("BADGE_HOST", "here").ok().stdout;
    assert_contains(&printed, r#"{"value":"here"}"#);
    let sheet = home.brant(&["plugin", "inspect", file.to_str().unwrap()]).ok().stdout;
    assert_contains(&sheet, "Runs        only if you trust it");
    assert_contains(&sheet, "Sign-in     badge");
}
