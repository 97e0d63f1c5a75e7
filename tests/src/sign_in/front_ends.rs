//! The address and the code reach the user while the sign-in waits, wherever they are.

use serde_json::{Value, json};

use super::issuer::{CODE, DEVICE_GRANT, Issuer};
use super::{ask, home_for};
use crate::support::{assert_contains, wait_until};

fn is_method(name: &str) -> impl Fn(&Value) -> bool {
    move |message| message["method"] == name
}

#[test]
fn on_a_terminal_each_command_shows_the_code_and_goes_on() {
    for (args, end) in
        [(&["run", "-t", "go"][..], "Hello"), (&["doctor"], "answered in"), (&["info", "--check"], "answered in")]
    {
        let issuer = Issuer::start();
        let home = home_for(&issuer, json!({}));
        let mut pty = home.brant(args).on_terminal(100);
        pty.sees(CODE).sees(&format!("{}/activate", issuer.url()));
        issuer.approve();
        assert_contains(&pty.ends(0), end);
        assert_eq!(issuer.forms("/device").len(), 1);
    }
}

#[test]
fn in_a_conversation_it_can_be_stopped_and_begun_again() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    let pty = home.brant(&["session"]).on_terminal(100);
    pty.at_prompt().press("hi\r").sees(CODE).press("\x03").sees("Stopped.").at_prompt();
    issuer.approve();
    pty.press("again\r").sees("Hello");
    assert_eq!(issuer.forms("/device").len(), 2);
}

#[test]
fn configure_signs_in_before_it_lists_the_models() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    let pty = home.brant(&["configure"]).on_terminal(100);
    pty.sees("What would you like to change?").press("\r").sees("Which provider?").press("\r").sees(CODE);
    issuer.approve();
    pty.sees("Signed in to acme").sees("Which model?").press("\r").sees("Using m from acme");
    assert_eq!(issuer.forms("/device").len(), 1);
}

#[test]
fn an_editor_gets_one_code_for_two_sessions_and_the_wait_is_no_silence() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    let mut peer = home.brant(&["acp"]).env("BRANT_STREAM_TIMEOUT", "2").env("BRANT_MAX_RETRIES", "0").peer(json!({}));
    let sessions = [peer.open(&home.path("work")), peer.open(&home.path("work"))];
    let first = peer.begin_prompt(&sessions[0], "hi");
    peer.until(|message| message.to_string().contains(CODE));
    let shown = format!("To sign in to `acme`, open <{}/activate> and enter the code `{CODE}`", issuer.url());
    assert_contains(&peer.chunks("agent_message_chunk"), &shown);
    let second = peer.begin_prompt(&sessions[1], "hi");
    peer.until(|message| message.to_string().contains("under way elsewhere"));
    wait_until("the time-out has passed", || issuer.grants(DEVICE_GRANT).len() >= 3);
    issuer.approve();
    for request in [first, second] {
        assert_eq!(peer.reply_to(request)["result"]["stopReason"], "end_turn");
    }
    assert_eq!(issuer.forms("/device").len(), 1);
    peer.finish();
}

#[test]
fn the_app_is_told_in_a_turn_and_can_sign_in_and_out_by_itself() {
    let issuer = Issuer::start();
    let home = home_for(&issuer, json!({}));
    let mut peer = home.brant(&["acp"]).peer(json!({"_meta": {"agent": {}}}));
    let acme = json!({"provider": "acme"});
    let listed = peer.call("_agent/providers", json!({}));
    assert!(listed["providers"].as_array().unwrap().iter().any(|it| it["id"] == "acme" && it["signsIn"] == true));
    assert_eq!(peer.attempt("_agent/providers/models", acme.clone())["error"]["code"], -32000);

    let login = peer.begin("_agent/providers/login", acme.clone());
    let mut prompt = json!({"provider": "acme", "url": format!("{}/activate", issuer.url()), "code": CODE});
    assert_eq!(peer.until(is_method("_agent/sign_in"))["params"], prompt);
    peer.call("_agent/providers/login/cancel", json!({}));
    assert_eq!(peer.reply_to(login)["error"]["message"], "cancelled");

    peer.heard.clear();
    let session = peer.open(&home.path("work"));
    let turn = peer.begin_prompt(&session, "hi");
    prompt["sessionId"] = session.into();
    assert_eq!(peer.until(is_method("_agent/sign_in"))["params"], prompt);
    issuer.approve();
    peer.until(is_method("_agent/sign_in/ended"));
    peer.reply_to(turn);
    assert_eq!(peer.chunks("agent_message_chunk"), "Hello");
    assert_eq!(peer.call("_agent/providers/logout", acme), json!({"wasSignedIn": true}));
    peer.finish();
    ask(&home).fails(1, "you are not signed in");
}
