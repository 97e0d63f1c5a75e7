//! Databricks' service principals and profiles.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::issuer::{Issuer, form};
use crate::support::model::{error, text};
use crate::support::server::Response;
use crate::support::{Home, Run, make_executable};

const TOKEN: &str = "/oidc/v1/token";
const CHAT: &str = "/serving-endpoints/m/invocations";
const PERSONAL_TOKEN: &str = "dapi0f3a9c1e7b5d2468ace013579bdf2468";

fn run(home: &Home) -> Run {
    home.brant(&["run", "-q", "-t", "go", "--provider", "databricks", "--model", "m"])
}

/// The `authorization` that the model gets from `run`, in a workspace that grants one token.
#[track_caller]
fn sent_by(workspace: &Issuer, run: Run) -> String {
    workspace.state().scripted.clear();
    workspace.script(TOKEN, Response::json(200, json!({"access_token": "for-robot", "expires_in": 3600})));
    workspace.script(CHAT, text("Done."));
    run.ok();
    workspace.requests(CHAT).pop().unwrap().headers["authorization"].clone()
}

fn client_of_last_grant(workspace: &Issuer) -> String {
    let basic = workspace.requests(TOKEN).pop().unwrap().headers["authorization"].clone();
    String::from_utf8(STANDARD.decode(basic.strip_prefix("Basic ").unwrap()).unwrap()).unwrap()
}

#[test]
fn a_service_principal_is_used_unless_there_is_a_token() {
    let home = Home::new();
    let workspace = Issuer::start();
    let as_robot = || {
        let run = run(&home).env("DATABRICKS_HOST", format!("{}/?o=1", workspace.url()));
        run.env("DATABRICKS_CLIENT_ID", "robot").env("DATABRICKS_CLIENT_SECRET", "dose123")
    };
    assert_eq!(sent_by(&workspace, as_robot()), "Bearer for-robot");
    assert_eq!(workspace.forms(TOKEN), [form("scope=all-apis&grant_type=client_credentials")]);
    assert_eq!(client_of_last_grant(&workspace), "robot:dose123");
    assert_eq!(sent_by(&workspace, as_robot().env("DATABRICKS_TOKEN", "mine")), "Bearer mine");
}

#[test]
fn a_profile_gives_the_workspace_and_its_own_way_to_sign_in() {
    let home = Home::new();
    let workspace = Issuer::start();
    let url = workspace.url();
    let profiles = [
        format!("[DEFAULT]\nhost = {url}\ntoken = {PERSONAL_TOKEN}\n"),
        format!("[robot]\n; token = old\nhost={url}/\nclient_id = robot\nclient_secret = dose456\n"),
        format!("[me]\nhost = {url}\nauth_type = databricks-cli\n"),
    ];
    home.write(".databrickscfg", profiles.join("\n"));
    let cli = home.write("bin/databricks", "#!/bin/sh\necho \"$1,$2,$3,$4\"\n");
    make_executable(cli);
    let with = |profile| run(&home).env("DATABRICKS_CONFIG_PROFILE", profile).env("PATH", home.path("bin"));

    assert_eq!(sent_by(&workspace, run(&home)), format!("Bearer {PERSONAL_TOKEN}"));
    assert_eq!(sent_by(&workspace, with("robot")), "Bearer for-robot");
    assert_eq!(client_of_last_grant(&workspace), "robot:dose456");
    assert_eq!(sent_by(&workspace, with("me")), "Bearer auth,token,--profile,me");

    with("other").fails(1, ".databrickscfg has no profile `other`");
    let elsewhere = Issuer::start();
    with("robot").env("DATABRICKS_HOST", elsewhere.url()).fails(1, "unset one of the two");
    workspace.script(CHAT, error(401, &format!("{PERSONAL_TOKEN} has expired")));
    assert!(!run(&home).fails(1, "has expired").stderr.contains(PERSONAL_TOKEN));
}
