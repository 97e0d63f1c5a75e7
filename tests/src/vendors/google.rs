//! Vertex AI's addresses and credentials.

use std::process::Command;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::streams::Reply;
use super::vendor::Vendor;
use super::wires::{GEMINI, KEY, MESSAGES, Wire};
use super::with_program;
use crate::support::plugins::succeed;
use crate::support::server::{Response, Server};
use crate::support::{Home, Run};

const VERTEX: Wire = Wire { provider: "gcp_vertex_ai", host: "GCP_HOST", env: &[], ..GEMINI };
const CLAUDE: Wire =
    Wire { format: "vertex-messages", provider: "gcp_vertex_ai", host: "GCP_HOST", env: &[], ..MESSAGES };
const USUAL_FILE: &str = ".config/gcloud/application_default_credentials.json";

/// With a gcloud whose token is its arguments.
fn run(home: &Home, vendor: &Vendor) -> Run {
    with_program(home, vendor.run(home, &[]), "gcloud", "echo \"$@\" | tr ' ' +")
}

/// A server that hands out tokens, and the forms that it was sent.
fn token_server(answer: Response) -> (Server, Arc<Mutex<Vec<String>>>) {
    let forms = Arc::new(Mutex::new(Vec::new()));
    let log = forms.clone();
    let server = Server::start(move |request| {
        log.lock().unwrap().push(request.text());
        answer.clone()
    });
    (server, forms)
}

fn granted() -> Response {
    Response::json(200, json!({"access_token": "ya29.token", "expires_in": 3599}))
}

#[test]
fn the_project_location_and_model_make_the_address() {
    let gemini = "publishers/google/models/gemini-3.8-flash:streamGenerateContent?alt=sse";
    let claude = "publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict";
    let (gcloud, project) = (("authorization", "Bearer auth+print-access-token"), ("GCP_PROJECT_ID", "p"));
    for (wire, settings, path, header) in [
        (&VERTEX, &[project, ("GOOGLE_API_KEY", KEY)][..], format!("projects/p/locations/global/{gemini}"), gcloud),
        (&CLAUDE, &[project, ("GCP_LOCATION", "us-east5")], format!("projects/p/locations/us-east5/{claude}"), gcloud),
        (&VERTEX, &[("GOOGLE_API_KEY", KEY)], gemini.into(), ("x-goog-api-key", KEY)),
    ] {
        let (home, vendor) = (Home::new(), Vendor::script(wire, [wire.says("Done.")]));
        assert_eq!(run(&home, &vendor).with(settings).ok().stdout, "Done.\n");
        let request = vendor.last();
        assert_eq!((request.path, &*request.headers[header.0]), (format!("/v1/{path}"), header.1));
    }
}

#[test]
fn a_users_refresh_token_is_traded_once() {
    let (tokens, forms) = token_server(granted());
    let steps = [VERTEX.reply(&Reply::thoughtful()), VERTEX.says("Done.")];
    let (home, vendor) = (Home::new(), Vendor::script(&VERTEX, steps));
    let file = json!({
        "type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "1//r",
        "quota_project_id": "q", "token_uri": tokens.url(),
    });
    home.write(USUAL_FILE, format!("\u{feff}{file}"));
    run(&home, &vendor).ok();
    assert_eq!(*forms.lock().unwrap(), ["grant_type=refresh_token&client_id=c&client_secret=s&refresh_token=1%2F%2Fr"]);
    let request = vendor.last();
    assert_eq!(
        [&request.headers["authorization"], &request.headers["x-goog-user-project"]],
        ["Bearer ya29.token", "q"]
    );
    assert!(request.path.starts_with("/v1/projects/q/"));
}

#[test]
fn a_service_account_signs_its_claim() {
    let ((tokens, forms), home) = (token_server(granted()), Home::new());
    let openssl = |args: &str| succeed(Command::new("openssl").current_dir(home.path("")).args(args.split(' ')));
    openssl("genpkey -algorithm RSA -out key.pem");
    let file = json!({
        "type": "service_account", "project_id": "p", "client_email": "robot@example.com",
        "private_key": home.read("key.pem"), "token_uri": tokens.url(),
    });
    let vendor = Vendor::script(&VERTEX, [VERTEX.says("Done.")]);
    run(&home, &vendor).env("GOOGLE_APPLICATION_CREDENTIALS", home.write("robot.json", file.to_string())).ok();
    assert_eq!(vendor.last().headers["authorization"], "Bearer ya29.token");

    let form = forms.lock().unwrap().concat();
    let jwt = form.strip_prefix("grant_type=urn%3Aietf%3Aparams%3Aoauth%3Agrant-type%3Ajwt-bearer&assertion=").unwrap();
    let (signed, signature) = jwt.rsplit_once('.').unwrap();
    home.write("signed", signed);
    home.write("signature", BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap());
    openssl("dgst -sha256 -prverify key.pem -signature signature signed");
    let claims = BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.').unwrap().1).unwrap();
    let claims: Value = serde_json::from_slice(&claims).unwrap();
    let now = claims["iat"].as_u64().unwrap();
    let (scope, audience) = ("https://www.googleapis.com/auth/cloud-platform", "https://oauth2.googleapis.com/token");
    assert_eq!(
        claims,
        json!({"iss": "robot@example.com", "scope": scope, "aud": audience, "iat": now, "exp": now + 3600})
    );
}

#[test]
fn other_kinds_of_credentials_are_left_to_gcloud() {
    let (home, vendor) = (Home::new(), Vendor::script(&VERTEX, [VERTEX.says("Done.")]));
    home.write(USUAL_FILE, r#"{"type": "external_account"}"#);
    run(&home, &vendor).env("GOOGLE_CLOUD_PROJECT", "p").ok();
    assert_eq!(vendor.last().headers["authorization"], "Bearer auth+application-default+print-access-token");
}

#[test]
fn failures_say_what_to_do() {
    let (home, vendor) = (Home::new(), Vendor::script(&VERTEX, []));
    run(&home, &vendor).fails(1, "GCP_PROJECT_ID is not set");
    with_program(&home, vendor.run(&home, &[]), "gcloud", "exit 1")
        .fails(1, "run `gcloud auth application-default login`");
    run(&home, &vendor).env("GOOGLE_APPLICATION_CREDENTIALS", "/absent.json").fails(1, "cannot read /absent.json");
    let (tokens, _) = token_server(Response::json(400, json!({"error": "invalid_grant"})));
    for (kind, message) in
        [("authorized_user", "sign in again"), ("service_account", "`private_key` is not an RSA key")]
    {
        home.write(USUAL_FILE, json!({"type": kind, "token_uri": tokens.url()}).to_string());
        run(&home, &vendor).fails(1, message);
    }
}

#[test]
fn a_model_that_a_region_lacks_names_the_setting() {
    let missing = Response::json(404, json!({"error": {"message": "Publisher Model was not found."}}));
    let (home, vendor) = (Home::new(), Vendor::script(&VERTEX, [missing]));
    run(&home, &vendor)
        .with(&[("GCP_PROJECT_ID", "p"), ("GCP_LOCATION", "europe-west4")])
        .fails(1, "GCP_LOCATION is europe-west4");
    assert_eq!(vendor.requests().len(), 1);
}
