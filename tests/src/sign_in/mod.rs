//! Signing in to a provider, against a scripted server. `tests/oidc` does the same with a real one.

mod audit;
mod databricks;
mod flows;
mod front_ends;
mod issuer;
mod own_scheme;
mod tokens;

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr};

use serde_json::{Value, json};

use self::issuer::Issuer;
use crate::support::{Home, Output, Run};

const SECRETS: &str = ".config/brant/secrets.yaml";

/// A home with the provider file `acme`, which is in use and signs in to `issuer`. `more` goes into its `oauth`.
fn home_for(issuer: &Issuer, more: Value) -> Home {
    let home = Home::new();
    write_provider(&home, issuer, more);
    home.write(".config/brant/config.yaml", "provider: acme\nretry_delay_ms: 1\n");
    home
}

fn write_provider(home: &Home, issuer: &Issuer, more: Value) {
    let mut oauth = json!({"issuer": issuer.url(), "client_id": "cli", "scopes": "openid offline_access"});
    oauth.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    let file = json!({"engine": "openai", "base_url": issuer.url(), "models": ["m"], "oauth": oauth});
    home.write(".config/brant/custom_providers/acme.json", file.to_string());
}

/// A home whose user has signed in to `issuer`.
fn signed_in(issuer: &Issuer) -> Home {
    let home = home_for(issuer, json!({}));
    issuer.approve();
    home.brant(&["login"]).ok();
    home
}

fn ask(home: &Home) -> Run {
    home.brant(&["run", "-q", "-t", "go"])
}

/// A run that has shown an address, and waits for the user.
struct Waiting {
    child: Child,
    stderr: BufReader<ChildStderr>,
    url: String,
}

impl Waiting {
    #[track_caller]
    fn start(run: Run) -> Self {
        let mut child = run.spawn();
        let mut stderr = BufReader::new(child.stderr.take().unwrap());
        let address_in = |line: String| line.split_whitespace().find(|word| word.starts_with("http")).map(String::from);
        let url = stderr.by_ref().lines().map_while(Result::ok).find_map(address_in);
        Self { child, stderr, url: url.expect("it shows an address") }
    }

    /// With what it has said since the line with the address.
    fn finish(mut self) -> Output {
        let mut stderr = String::new();
        self.stderr.read_to_string(&mut stderr).unwrap();
        Output { stderr, ..Output::of(self.child) }
    }
}
