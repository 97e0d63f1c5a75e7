//! Which Databricks workspace to use, and how to sign in to it: from settings, or from a profile of its own tools.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::PathBuf;

use brant_sdk::endpoint::Definition;
use brant_sdk::http::BaseUrl;
use brant_sdk::path::expand_home_to;
use brant_sdk::service::MaskText;
use brant_sdk::sign_in::{Flow, OAuthClient};
use brant_sdk::{Context, Error, Host, Result};

use crate::settings::setting;

/// One section of `.databrickscfg`.
struct Profile {
    name: String,
    values: HashMap<String, String>,
}

/// Fills in the address and the credential. A row's `auth` is `databricks auth token`, still without its last arguments.
pub fn complete(host: &Host, definition: &mut Definition) -> Result<()> {
    let own_address = setting(host, "DATABRICKS_HOST")?;
    let own_origin = own_address.as_deref().map(origin).transpose().context("DATABRICKS_HOST")?;
    let profile = match setting(host, "DATABRICKS_CONFIG_PROFILE")? {
        None if own_origin.is_some() => None,
        named => Profile::load(host, named)?,
    };
    let workspace = match (&profile, own_origin) {
        (Some(profile), own_origin) => profile.workspace(own_origin)?,
        (None, Some(own_origin)) => own_origin,
        // The endpoint then says which setting is missing.
        (None, None) => return Ok(()),
    };
    definition.base_url.clone_from(&workspace);

    let in_profile = |key: &str| profile.as_ref()?.values.get(key).cloned();
    if let Some(token) = in_profile("token") {
        definition.headers.insert("authorization".into(), format!("Bearer {token}"));
        definition.api_key_env.clear();
        definition.auth = None;
    } else if let Some(principal) = in_profile("client_id").zip(in_profile("client_secret")) {
        definition.api_key_env.clear();
        use_service_principal(definition, &workspace, principal);
    } else if let Some(id) = setting(host, "DATABRICKS_CLIENT_ID")?
        && let Some(secret) = host.secret("DATABRICKS_CLIENT_SECRET")?
    {
        use_service_principal(definition, &workspace, (id, secret));
    } else if let Some(command) = &mut definition.auth {
        command.args.extend(match profile {
            Some(profile) => ["--profile".into(), profile.name],
            None => ["--host".into(), workspace],
        });
    }
    Ok(())
}

fn use_service_principal(definition: &mut Definition, workspace: &str, (client_id, client_secret): (String, String)) {
    definition.auth = None;
    definition.oauth = Some(OAuthClient {
        flow: Some(Flow::ClientCredentials),
        token_url: format!("{workspace}/oidc/v1/token"),
        scopes: vec!["all-apis".into()],
        client_id,
        client_secret,
        ..OAuthClient::default()
    });
}

impl Profile {
    /// The one that is `named`, or else the file's default if it has one.
    fn load(host: &Host, named: Option<String>) -> Result<Option<Self>> {
        let path = setting(host, "DATABRICKS_CONFIG_FILE")?.unwrap_or_else(|| "~/.databrickscfg".into());
        let path = expand_home_to(PathBuf::from(path), &host.info()?.home_dir);
        let file = match brant_sdk::text::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            other => other.context(format_args!("cannot read {}", path.display()))?,
        };
        let named = named.or_else(|| section(&file, "__settings__").remove("default_profile"));
        let name = named.clone().unwrap_or_else(|| "DEFAULT".into());
        let values = section(&file, &name);
        if values.is_empty() {
            let missing = |name| Err(Error::invalid(format_args!("{} has no profile `{name}`", path.display())));
            return named.map_or(Ok(None), missing);
        }
        // From this the host learns the file's secrets, which it then masks like those that it gave out itself.
        host.request(&MaskText { text: String::new(), path: Some(path) })?;
        Ok(Some(Self { name, values }))
    }

    /// A profile's credential goes only to its own workspace, and a profile cannot move one that a policy has fixed.
    fn workspace(&self, own_origin: Option<String>) -> Result<String> {
        let name = &self.name;
        let in_profile = self.values.get("host").map(|address| origin(address)).transpose();
        match (in_profile.context(format_args!("the Databricks profile `{name}`"))?, own_origin) {
            (Some(theirs), Some(ours)) if !theirs.eq_ignore_ascii_case(&ours) => Err(Error::invalid(format_args!(
                "the Databricks profile `{name}` is for {theirs}, but DATABRICKS_HOST is {ours}; unset one of the two"
            ))),
            (theirs, ours) => theirs.or(ours).ok_or_else(|| {
                Error::invalid(format_args!("the Databricks profile `{name}` has no `host`; set DATABRICKS_HOST"))
            }),
        }
    }
}

/// The keys of one section of an INI file, with nothing inherited from `DEFAULT`.
fn section(file: &str, title: &str) -> HashMap<String, String> {
    let is_title =
        |line: &str| line.strip_prefix('[').and_then(|rest| rest.split(']').next()).map(str::trim) == Some(title);
    let lines = file.lines().map(str::trim).skip_while(|line| !is_title(line)).skip(1);
    let lines = lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with(['#', ';']));
    let pairs = lines.filter_map(|line| line.split_once(['=', ':'])).filter(|(_, value)| !value.trim().is_empty());
    pairs.map(|(key, value)| (key.trim().to_lowercase(), value.trim().into())).collect()
}

fn origin(address: &str) -> Result<String> {
    Ok(BaseUrl::parse(address)?.origin)
}
