//! From a definition to a server. Most need only their data; OpenAI, Azure and Databricks have keys and paths of
//! their own.

use brant_claude::Cache;
use brant_sdk::adapt::url_part;
use brant_sdk::completions::{CallIds, Dialect};
use brant_sdk::endpoint::{Definition, Endpoint};
use brant_sdk::http::BaseUrl;
use brant_sdk::{Context, Error, Host, Open, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::databricks;
use crate::routes::{CHAT, Routes};
use crate::settings::setting;

const OPENAI: &str = "https://api.openai.com";
/// For an address that names a deployment, and no version.
const AZURE_DATED_VERSION: &str = "2024-10-21";
/// The rule of OpenAI's and Azure's Chat Completions.
const OPENAI_IDS: CallIds = CallIds::UpTo(40);

pub struct Server {
    pub endpoint: Endpoint,
    pub routes: Routes,
    pub dialect: Dialect,
    pub effort_field: EffortField,
    /// For Claude.
    pub cache: Cache,
    /// The highest limit on output to send unasked, where the server's own default is low.
    pub max_tokens: Option<u64>,
    /// The name to send in place of the model's.
    pub deployment: Option<String>,
}

/// Where a Chat Completions request holds the thinking effort.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffortField {
    #[default]
    ReasoningEffort,
    /// OpenRouter's, which it takes for any model.
    Reasoning,
    /// Databricks': Claude gets Anthropic's own fields, and other models `reasoning_effort`.
    ThinkingForClaude,
}

/// This plugin's own keys in a definition.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    dialect: Option<Dialect>,
    effort_field: Option<EffortField>,
    max_tokens: Option<u64>,
    /// A setting with more fields for the body, as JSON.
    parameters_env: Option<String>,
    /// A setting with the path of the endpoint.
    base_path_env: Option<String>,
    /// A better list of models than the usual one, from the origin's root.
    models_path: Option<String>,
}

impl Server {
    pub fn open(host: &Host, open: &Open) -> Result<Self> {
        let extras = Extras::deserialize(&open.config).map_err(Error::from).context("the provider's definition")?;
        let mut definition = Definition::read(&open.config)?;
        // A user's file, which names its engine, may reuse an id of ours.
        let vendor = if definition.engine.is_empty() { open.id.as_str() } else { "" };
        if vendor == "openai" {
            use_clients_names(host, &mut definition)?;
        } else if vendor.starts_with("databricks") {
            databricks::complete(host, &mut definition)?;
        }
        let endpoint = Endpoint::new(host, open, definition, "authorization")?;
        let mut server = Self {
            routes: routes(host, &endpoint, vendor, extras.base_path_env.as_deref())?,
            dialect: extras.dialect.unwrap_or_default(),
            effort_field: extras.effort_field.unwrap_or_default(),
            cache: Cache::from_settings(host)?,
            max_tokens: extras.max_tokens,
            deployment: None,
            endpoint,
        };
        server.dialect.no_stream |= server.endpoint.definition.supports_streaming == Some(false);
        server.dialect.parameters.extend(parameters(host, extras.parameters_env.as_deref())?);
        if let Some(path) = extras.models_path {
            server.routes.models.insert(0, server.origin().join(&path));
        }
        match vendor {
            "openai" if server.endpoint.address.origin == OPENAI => {
                server.endpoint.definition.requires_auth = Some(true);
                server.dialect.max_completion_tokens = true;
                server.dialect.call_ids = OPENAI_IDS;
            }
            "azure_openai" => server.azure_openai(host)?,
            "azure_foundry" => server.azure_foundry(host)?,
            "databricks" | "databricks_v2" => server.databricks(vendor == "databricks_v2"),
            _ => {}
        }
        Ok(server)
    }

    /// Whether `model` takes its effort in Anthropic's own fields here.
    pub fn thinks_as_claude(&self, model: &str) -> bool {
        self.effort_field == EffortField::ThinkingForClaude && brant_claude::version(model).is_some()
    }

    fn azure_openai(&mut self, host: &Host) -> Result<()> {
        self.deployment = setting(host, "AZURE_OPENAI_DEPLOYMENT_NAME")?;
        self.dialect.call_ids = OPENAI_IDS;
        let address = self.endpoint.address.clone();
        let version = setting(host, "AZURE_OPENAI_API_VERSION")?;
        let names_dated_api = address.path.contains("/deployments") || address.query.contains("api-version=");
        let is_v1 = version.as_deref().map_or(!names_dated_api, |version| ["v1", "preview"].contains(&version));
        if is_v1 || address.path.contains("/openai/v1") {
            // Its list has base models, which are not what a request names.
            self.routes = Routes { models: Vec::new(), ..Routes::usual(&address.below("openai/v1"), "", true) };
            return Ok(());
        }
        let version = version.as_deref().unwrap_or(AZURE_DATED_VERSION);
        let before_api = address.path.split("/openai/").next().unwrap_or_default();
        let responses_if_told = Some(self.origin().below(before_api).below("openai/v1").join("responses"));
        // The portal shows the whole address of a deployment, version included.
        let whole = address.ends_in(CHAT) || address.ends_in("responses");
        let mut address = if whole { address } else { address.below("openai/deployments") };
        if address.ends_in("deployments") {
            address.path += "/{model}";
        }
        if !address.query.contains("api-version=") {
            address.query = format!("api-version={}", url_part(version));
        }
        self.routes = Routes { models: Vec::new(), responses_if_told, ..Routes::usual(&address, "", false) };
        Ok(())
    }

    fn azure_foundry(&mut self, host: &Host) -> Result<()> {
        self.deployment = setting(host, "AZURE_FOUNDRY_MODEL")?;
        let Endpoint { address, definition, .. } = &mut self.endpoint;
        let serverless = address.origin.ends_with(".models.ai.azure.com");
        if serverless {
            definition.auth_header = "authorization".into();
        } else if address.ends_in("models") || address.ends_in("models/chat/completions") {
            // The older Model Inference API.
            let version = setting(host, "AZURE_FOUNDRY_API_VERSION")?.unwrap_or_else(|| "2024-05-01-preview".into());
            address.query = format!("api-version={}", url_part(&version));
            self.routes = Routes::usual(address, "", false);
        } else {
            self.routes = Routes::usual(&address.clone().below("openai/v1"), "", true);
        }
        let resource = if serverless { "https://ml.azure.com" } else { "https://ai.azure.com" };
        self.add_token_argument(resource.into());
        Ok(())
    }

    fn databricks(&mut self, gateway: bool) {
        let origin = self.origin();
        let [chat, responses, models] = if gateway {
            ["ai-gateway/mlflow/v1/chat/completions", "ai-gateway/openai/v1/responses", "api/ai-gateway/v2/endpoints"]
        } else {
            ["serving-endpoints/{model}/invocations", "serving-endpoints/responses", "api/2.0/serving-endpoints"]
        }
        .map(|path| origin.join(path));
        self.routes =
            Routes { chat: Some(chat), responses: Some(responses), responses_if_told: None, models: vec![models] };
    }

    fn add_token_argument(&mut self, argument: String) {
        if let Some(command) = &mut self.endpoint.definition.auth {
            command.args.push(argument);
        }
    }

    fn origin(&self) -> BaseUrl {
        let mut origin = self.endpoint.address.clone();
        origin.path.clear();
        origin.query.clear();
        origin
    }
}

/// Lets the variables of OpenAI's own clients stand in for ours.
fn use_clients_names(host: &Host, definition: &mut Definition) -> Result<()> {
    if prefers_base_url(host)? {
        definition.base_url = "${OPENAI_BASE_URL}".into();
    }
    for (header, ours, theirs) in [
        ("openai-organization", "OPENAI_ORGANIZATION", "${OPENAI_ORG_ID}"),
        ("openai-project", "OPENAI_PROJECT", "${OPENAI_PROJECT_ID}"),
    ] {
        if setting(host, ours)?.is_none() {
            definition.headers.insert(header.into(), theirs.into());
        }
    }
    Ok(())
}

/// `OPENAI_BASE_URL` beats a host in a file, which setup saves unasked, but not one that was exported for this run.
fn prefers_base_url(host: &Host) -> Result<bool> {
    // The value is the host's to give: policy may have set the exported one aside.
    let chosen = setting(host, "OPENAI_HOST")?.is_some_and(|address| address != OPENAI);
    let host_wins = chosen && std::env::var_os("OPENAI_HOST").is_some_and(|value| !value.is_empty());
    Ok(!host_wins && setting(host, "OPENAI_BASE_URL")?.is_some())
}

fn routes(host: &Host, endpoint: &Endpoint, vendor: &str, base_path_env: Option<&str>) -> Result<Routes> {
    let Endpoint { address, definition, .. } = endpoint;
    let path = base_path_env.map(|name| setting(host, name)).transpose()?.flatten();
    // Setup saves the default path too, so that is no choice of a format.
    Ok(match path.filter(|path| path.trim_matches('/') != "v1/chat/completions") {
        Some(path) => Routes::exact(&address.clone().below(&path)),
        None if !definition.base_path.is_empty() => Routes::exact(address),
        // OpenAI's own clients add no version to a base URL.
        None if definition.base_url == "${OPENAI_BASE_URL}" && !address.path.is_empty() => {
            Routes::usual(address, "", true)
        }
        None => Routes::usual(address, "v1", ["openai", ""].contains(&vendor)),
    })
}

fn parameters(host: &Host, name: Option<&str>) -> Result<Map<String, Value>> {
    let Some(name) = name else { return Ok(Map::new()) };
    let json = setting(host, name)?.unwrap_or_else(|| "{}".into());
    serde_json::from_str(&json).map_err(|error| Error::invalid(format_args!("{name} must be a JSON object: {error}")))
}
