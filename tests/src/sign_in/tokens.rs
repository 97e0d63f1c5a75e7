//! Renewing, hiding and giving up the tokens of a sign-in.

use std::time::Duration;

use serde_json::json;

use super::issuer::{Issuer, access_token, form, refresh_token, refusal};
use super::{SECRETS, ask, signed_in, write_provider};
use crate::support::model::shell;
use crate::support::server::Response;
use crate::support::{Output, assert_contains};

#[test]
fn processes_that_find_the_token_expired_or_refused_renew_it_once() {
    let issuer = Issuer::start();
    issuer.state().expires_in = Some(1);
    let home = signed_in(&issuer);
    issuer.state().expires_in = None;
    std::thread::sleep(Duration::from_secs(1));
    for round in 1..=2 {
        let runs: Vec<_> = (0..8).map(|_| ask(&home).spawn()).collect();
        for run in runs {
            assert_eq!(Output::of(run).expect(0).stdout, "Hello\n");
        }
        assert_eq!(issuer.grants("refresh_token").len(), round);
        issuer.state().is_stale = true;
    }
}

#[test]
fn a_refresh_token_that_is_not_rotated_is_kept_and_so_is_one_that_met_a_fault() {
    let issuer = Issuer::start();
    let home = signed_in(&issuer);
    issuer.state().is_stale = true;
    issuer.script("/token", Response::json(200, json!({"access_token": "access-without-refresh"})));
    issuer.script("/token", Response::new(503, "busy"));
    // The first of these tokens is refused too, which ends that run.
    ask(&home).output();
    assert_eq!(ask(&home).ok().stdout, "Hello\n");
    let used: Vec<_> = issuer.grants("refresh_token").iter().map(|form| form["refresh_token"].clone()).collect();
    assert_eq!(used, [1, 1, 1].map(refresh_token));
}

#[test]
fn a_sign_in_that_the_server_has_ended_is_forgotten() {
    let issuer = Issuer::start();
    let home = signed_in(&issuer);
    issuer.state().is_stale = true;
    issuer.script("/token", refusal("invalid_grant"));
    ask(&home).fails(1, "run `brant login acme`");
    assert!(!home.read(SECRETS).contains("sign-in"));
}

#[test]
fn tokens_do_not_go_to_another_client_or_server() {
    let issuer = Issuer::start();
    let other = Issuer::start();
    let home = signed_in(&issuer);
    write_provider(&home, &other, json!({}));
    ask(&home).fails(1, "you are not signed in");
    assert!(other.state().requests.is_empty());
    write_provider(&home, &issuer, json!({"client_id": "another"}));
    ask(&home).fails(1, "you are not signed in");
}

#[test]
fn the_model_and_the_log_get_masks() {
    let issuer = Issuer::start();
    let home = signed_in(&issuer);
    home.write("work/notes.txt", format!("{} and {}", access_token(1), refresh_token(1)));
    issuer.script("/v1/chat/completions", shell("cat notes.txt"));
    let log = home.path("log");
    let run = home.brant(&["run", "-t", "go", "--debug"]).env("BRANT_LOG_FILE", &log).ok();
    let told = issuer.requests("/v1/chat/completions").pop().unwrap().tool_results().concat();
    assert_contains(&told, "[redacted:access_token");
    assert_contains(&told, "[redacted:refresh_token");
    for text in [told, run.stderr, home.read("log")] {
        assert!(!text.contains(&access_token(1)) && !text.contains(&refresh_token(1)), "{text}");
    }
}

#[test]
fn logout_revokes_and_forgets_even_if_the_server_fails() {
    let issuer = Issuer::start();
    let home = signed_in(&issuer);
    assert_eq!(home.brant(&["logout"]).ok().stderr, "Signed out of acme.\n");
    let revoked = format!("token={}&token_type_hint=refresh_token&client_id=cli", refresh_token(1));
    assert_eq!(issuer.forms("/revoke"), [form(&revoked)]);
    ask(&home).fails(1, "you are not signed in");
    assert_eq!(home.brant(&["logout", "acme"]).ok().stderr, "You were not signed in to acme.\n");

    home.brant(&["login"]).ok();
    issuer.script("/revoke", Response::new(503, ""));
    assert_contains(&home.brant(&["logout"]).ok().stderr, "gone from this machine, but were not revoked");
    assert!(!home.read(SECRETS).contains("sign-in"));
}
