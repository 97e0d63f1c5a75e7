//! The three ways to a first token, and finding the server's endpoints.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::issuer::{CODE, DEVICE_GRANT, Form, Issuer, device_offer, form, metadata, refusal};
use super::{SECRETS, Waiting, ask, home_for, write_provider};
use crate::support::server::Response;
use crate::support::{Home, assert_contains, wait_until};

const DISCOVERY: &str = "/.well-known/openid-configuration";

fn query(url: &str) -> Form {
    form(url.split_once('?').unwrap().1)
}

/// Comes back from the server's page as a browser would, and gives the status line.
fn return_to(asked: &Form, query: &str) -> String {
    let (address, path) = asked["redirect_uri"].strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(address.replace("localhost", "127.0.0.1")).unwrap();
    write!(stream, "GET /{path}?{query} HTTP/1.1\r\nhost: {address}\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer.lines().next().unwrap_or_default().into()
}

#[test]
fn a_headless_run_names_the_command_and_works_after_a_device_code() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({"parameters": {"audience": "llm"}}));
    ask(&home).fails(1, "you are not signed in; run `brant login acme`");
    assert!(issuer.state().requests.is_empty());

    let login = Waiting::start(home.brant(&["login"]));
    assert_eq!(login.url, format!("{}/activate", issuer.url()));
    wait_until("it asks", || !issuer.grants(DEVICE_GRANT).is_empty());
    issuer.approve();
    let said = login.finish().expect(0).stderr;
    assert_contains(&said, CODE);
    assert_contains(&said, "Signed in to acme.");
    assert_eq!(issuer.forms("/device"), [form("scope=openid+offline_access&audience=llm&client_id=cli")]);
    assert_eq!(issuer.grants(DEVICE_GRANT)[0]["device_code"], "device-1");
    assert_eq!(ask(&home).ok().stdout, "Hello\n");
}

#[test]
fn it_slows_down_when_told_and_outlasts_a_fault() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    issuer.approve();
    for (answer, least) in [(refusal("slow_down"), 1 + 6), (Response::new(503, "busy"), 1 + 2)] {
        issuer.script("/token", answer);
        let began = Instant::now();
        home.brant(&["login"]).ok();
        assert!(began.elapsed() >= Duration::from_secs(least));
    }
}

#[test]
fn a_refused_or_expired_code_stores_nothing() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    issuer.script("/token", Response::json(200, json!({"error": "access_denied", "error_description": "No\x1b[2J"})));
    let said = home.brant(&["login"]).fails(1, "says access_denied (No").stderr;
    assert!(!said.contains('\x1b'));
    let mut offer = device_offer(&issuer.url());
    offer["expires_in"] = "1".into();
    issuer.script("/device", Response::json(200, offer));
    home.brant(&["login"]).fails(1, "cannot sign in: nobody did within 1 s");
    assert!(!home.path(SECRETS).exists());
}

#[test]
fn only_a_web_address_and_a_plain_code_are_shown() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    for (field, value, complaint) in [
        ("verification_uri", "javascript:alert(1)", "not a plain http or https one"),
        ("verification_uri", "https://bank.example@other.example/", "not a plain http or https one"),
        ("user_code", "AB\x1b[2J`CD", "must be up to 64 letters"),
    ] {
        let mut offer = device_offer(&issuer.url());
        offer[field] = value.into();
        issuer.script("/device", Response::json(200, offer));
        assert!(!home.brant(&["login"]).fails(1, complaint).stderr.contains(value));
    }
}

#[test]
fn the_browser_flow_proves_its_key_and_ignores_a_stranger() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    let browser = format!("sh -c 'echo \"$0\" > {}'", home.path("opened").display());
    let login = Waiting::start(home.brant(&["login"]).browser(browser));
    wait_until("the browser opens", || {
        std::fs::read_to_string(home.path("opened")).is_ok_and(|it| it.trim() == login.url)
    });
    let asked = query(&login.url);
    let fixed = ["response_type", "client_id", "code_challenge_method", "scope", "prompt"].map(|name| &asked[name]);
    assert_eq!(fixed, ["code", "cli", "S256", "openid offline_access", "consent"]);
    assert!(asked["redirect_uri"].starts_with("http://127.0.0.1:"));

    assert_contains(&return_to(&asked, "code=planted&state=other"), "404");
    assert_contains(&return_to(&asked, &format!("code=granted&state={}", asked["state"])), "200");
    login.finish().expect(0);
    let [grant] = &issuer.grants("authorization_code")[..] else { panic!("one code is traded") };
    assert_eq!([&grant["code"], &grant["redirect_uri"]], ["granted", &asked["redirect_uri"]]);
    assert_eq!(URL_SAFE_NO_PAD.encode(Sha256::digest(&grant["code_verifier"])), asked["code_challenge"]);
    assert_eq!(ask(&home).ok().stdout, "Hello\n");
}

#[test]
fn the_browser_may_bring_a_refusal_or_another_issuers_code() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({"redirect_uri": "http://localhost/back", "parameters": {"prompt": ""}}));
    for (answer, complaint) in [
        ("error=access_denied", "it was refused: access_denied"),
        ("code=granted&iss=https://other.example", "does not come from the issuer"),
    ] {
        let login = Waiting::start(home.brant(&["login", "--browser"]).browser("true"));
        let asked = query(&login.url);
        assert!(asked["redirect_uri"].starts_with("http://localhost:") && asked["redirect_uri"].ends_with("/back"));
        assert!(!asked.contains_key("prompt"));
        return_to(&asked, &format!("{answer}&state={}", asked["state"]));
        assert_contains(&login.finish().expect(1).stderr, complaint);
    }
    assert!(issuer.forms("/token").is_empty());
}

#[test]
fn a_clients_own_secret_needs_no_user_and_no_store() {
    let issuer = Issuer::start();
    let home =
        home_for(&issuer, json!({"flow": "client_credentials", "client_secret": "${ACME_SECRET}", "scopes": ["llm"]}));
    ask(&home).fails(1, "signing in needs ACME_SECRET; export it, or run `brant secret set ACME_SECRET`");
    assert_eq!(ask(&home).env("ACME_SECRET", "s3cret/+:x").ok().stdout, "Hello\n");
    assert_eq!(issuer.forms("/token"), [form("scope=llm&grant_type=client_credentials")]);
    let basic = format!("Basic {}", STANDARD.encode("cli:s3cret%2F%2B%3Ax"));
    assert_eq!(issuer.requests("/token")[0].headers["authorization"], basic);
    assert!(!home.path(SECRETS).exists());

    let mut only_in_form = metadata(&issuer.url());
    only_in_form["token_endpoint_auth_methods_supported"] = json!(["client_secret_post"]);
    issuer.script(DISCOVERY, Response::json(200, only_in_form));
    ask(&home).env("ACME_SECRET", "s3cret/+:x").ok();
    assert_eq!(issuer.forms("/token")[1]["client_secret"], "s3cret/+:x");
}

#[test]
fn endpoints_come_from_either_kind_of_metadata_or_from_the_file() {
    let issuer = Issuer::start();
    let url = issuer.url();
    let home = home_for(&issuer, json!({"issuer": format!("{url}/team/")}));
    issuer.approve();
    let mut published = metadata(&url);
    published["issuer"] = format!("{url}/team").into();
    issuer.script("/.well-known/oauth-authorization-server/team", Response::json(200, published));
    home.brant(&["login"]).ok();
    assert_eq!(issuer.requests("/team/.well-known/openid-configuration").len(), 1);

    let own = json!({"issuer": null, "device_url": format!("{url}/device"), "token_url": format!("{url}/token")});
    write_provider(&home, &issuer, own);
    home.brant(&["login"]).ok();
    assert!(issuer.requests(DISCOVERY).is_empty());
}

#[test]
fn what_is_wrong_with_a_client_or_its_server_is_named() {
    let issuer = Issuer::start();
    for (oauth, complaint) in [
        (json!({"client_id": ""}), "`oauth` needs a `client_id`"),
        (json!({"flow": "implicit"}), "acme.json: `oauth`: unknown variant `implicit`"),
        (json!({"issuer": "${ACME_ISSUER}"}), "run `brant config set ACME_ISSUER VALUE`"),
        (json!({"issuer": format!("{}/none", issuer.url())}), "it publishes no metadata"),
        (json!({"device_url": "http://id.invalid/device"}), "a sign-in needs https"),
        (json!({"flow": "browser", "redirect_uri": "https://app.invalid/"}), "must start with http://127.0.0.1"),
    ] {
        home_for(&issuer, oauth).brant(&["login"]).fails(1, complaint);
    }
    issuer.script(DISCOVERY, Response::json(200, metadata("https://other.invalid")));
    home_for(&issuer, json!({})).brant(&["login"]).fails(1, "it calls itself \"https://other.invalid\"");
    Home::new()
        .brant(&["login", "openai"])
        .fails(1, "has no sign-in; store its key with `brant secret set OPENAI_API_KEY`");
    Home::new().brant(&["login"]).fails(1, "no provider is in use");
}
