//! A brand's gateway, and the single sign-on whose token it takes.

use std::collections::BTreeMap;

use brant_base::http::is_loopback;
use brant_sdk::endpoint::Definition;
use brant_sdk::manifest::Manifest;
use brant_sdk::sign_in::{Flow, OAuthClient};
use brant_sdk::{Error, Result};
use reqwest::Url;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Brand;
use crate::policy_rules::ExtensionPattern;

const USUAL_GATEWAY_ID: &str = "gateway";
const USUAL_SCOPES: [&str; 4] = ["openid", "profile", "email", "offline_access"];

/// An OpenID Connect issuer, and the client that the brand is registered as.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    /// Required: an OpenID Connect server.
    issuer: String,
    /// Required: a public, native client of it.
    client_id: String,
    /// As in a provider file's `oauth`. Some issuers give one to a native client too, though every user can read it.
    #[serde(default)]
    client_secret: String,
    /// By default `openid`, `profile`, `email` and `offline_access`. Add the gateway's, and the one for groups if the
    /// issuer has one.
    #[serde(default)]
    scopes: Vec<String>,
    /// As in a provider file's `oauth`.
    flow: Option<Flow>,
    /// As in a provider file's `oauth`.
    #[serde(default)]
    redirect_uri: String,
    /// As in a provider file's `oauth`. Every user can read them.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
    /// The claim that a live policy takes a user's groups from, `groups` by default. Dots lead inside one, as in
    /// `realm_access.roles`.
    #[serde(default = "usual_groups_claim")]
    pub groups_claim: String,
    /// The MCP servers that get the token too, written as addresses are in a policy's `extensions`.
    #[serde(default)]
    pub servers: Vec<ExtensionPattern>,
}

fn usual_groups_claim() -> String {
    "groups".into()
}

impl SignIn {
    pub fn client(&self) -> OAuthClient {
        let mut scopes = self.scopes.clone();
        if scopes.is_empty() {
            scopes = USUAL_SCOPES.map(String::from).into();
        } else if !scopes.iter().any(|scope| scope == "openid") {
            scopes.insert(0, "openid".into());
        }
        OAuthClient {
            issuer: self.issuer.clone(),
            client_id: self.client_id.clone(),
            client_secret: self.client_secret.clone(),
            scopes,
            flow: self.flow,
            redirect_uri: self.redirect_uri.clone(),
            parameters: self.parameters.clone(),
            ..OAuthClient::default()
        }
    }
}

impl Brand {
    /// The id of the provider that `gateway` defines.
    pub fn gateway_id(&self) -> Option<String> {
        let name = self.gateway.as_ref()?.get("name").and_then(Value::as_str).map(str::trim);
        Some(name.filter(|name| !name.is_empty()).unwrap_or(USUAL_GATEWAY_ID).to_lowercase())
    }

    /// That provider as a provider file would hold it, with the single sign-on as its `oauth`.
    pub fn gateway_definition(&self) -> Option<Result<(Definition, Value)>> {
        let mut fields = self.gateway.clone()?;
        fields.insert("name".into(), self.gateway_id().into());
        fields.entry("display_name").or_insert_with(|| self.display_name.clone().into());
        if let Some(sign_in) = &self.sign_in {
            fields.insert("oauth".into(), json!(sign_in.client()));
        }
        let config = Value::Object(fields);
        let definition = Definition::read(&config).map_err(|error| self.fault(&["gateway"], error));
        Some(definition.map(|definition| (definition, config)))
    }

    pub(super) fn check_gateway(&self) -> Result<()> {
        let Some((gateway, _)) = self.gateway_definition().transpose()? else {
            if self.sign_in.is_some() {
                return Err(self.fault(&["sign_in"], "its token is for a gateway; add `gateway`"));
            }
            return Ok(());
        };
        for (key, value) in [("engine", &gateway.engine), ("base_url", &gateway.base_url)] {
            if value.is_empty() {
                return Err(self.fault(&["gateway"], format_args!("`{key}` is missing")));
            }
        }
        let Some(sign_in) = &self.sign_in else { return Ok(()) };
        if self.gateway.as_ref().is_some_and(|fields| fields.contains_key("oauth")) {
            return Err(self.fault(&["gateway", "oauth"], "`sign_in` takes its place; keep one of the two"));
        }
        check_may_get_token(&gateway.base_url).map_err(|error| self.fault(&["gateway", "base_url"], error))?;
        check_may_get_token(&sign_in.issuer).map_err(|error| self.fault(&["sign_in", "issuer"], error))?;
        for server in &sign_in.servers {
            let address = String::from(server.clone());
            check_may_get_token(&address).map_err(|error| self.fault(&["sign_in", "servers"], error))?;
        }
        if sign_in.client().texts_mut().any(|text| text.contains("${")) {
            return Err(self.fault(&["sign_in"], "no setting can stand in it; write the value itself"));
        }
        if sign_in.client_id.trim().is_empty() {
            return Err(self.fault(&["sign_in", "client_id"], "expected the id that the issuer gave the client"));
        }
        if sign_in.flow == Some(Flow::ClientCredentials) {
            return Err(self.fault(&["sign_in", "flow"], "that signs no user in; expected `browser` or `device`"));
        }
        Ok(())
    }
}

/// Whether a plugin serves the `engine` that a gateway or a provider file names.
pub fn serves_engine(manifest: &Manifest, engine: &str) -> bool {
    let engine = engine.trim().to_lowercase();
    manifest.engines.iter().any(|name| *name == engine || Some(name.as_str()) == engine.strip_suffix("_compatible"))
}

/// A token must not cross a network in the clear, nor go where a user's setting or a stranger's domain would lead it.
fn check_may_get_token(address: &str) -> Result<()> {
    if address.contains('$') {
        return Err(Error::invalid("a setting could send the token anywhere; write the address itself"));
    }
    let is_safe = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    let Some(url) = Url::parse(address).ok().filter(is_safe) else {
        return Err(Error::invalid(format_args!("expected an address that starts with https://, not {address:?}")));
    };
    let host = url.host_str().unwrap_or_default();
    let domain = host.strip_prefix("*.").filter(|domain| domain.contains('.')).unwrap_or(host);
    if domain.contains('*') {
        return Err(Error::invalid(format_args!(
            "{host} could be anyone's; a `*` may only come first, as in *.example.com"
        )));
    }
    Ok(())
}
