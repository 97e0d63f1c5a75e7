//! Where Vertex AI is, and signing in to it.

use brant_sdk::adapt::{self, url_part};
use brant_sdk::endpoint::Expiring;
use brant_sdk::http::{BaseUrl, Request, Response};
use brant_sdk::{Context, Error, ErrorKind, Host, Result};

use crate::token::{self, Token};

/// Google's own clients choose this too. Recent models are in no single region.
const GLOBAL: &str = "global";

pub struct Vertex {
    project: Option<String>,
    location: String,
    /// With no project, an API key stands in for everything.
    express_key: Option<String>,
    root: BaseUrl,
    token: Expiring<Token>,
}

impl Vertex {
    pub fn open(host: &Host) -> Result<Self> {
        let project = host.setting("GCP_PROJECT_ID")?.or(host.setting("GOOGLE_CLOUD_PROJECT")?);
        let express_key = if project.is_none() { host.secret("GOOGLE_API_KEY")? } else { None };
        let location = host.setting("GCP_LOCATION")?.or(host.setting("GOOGLE_CLOUD_LOCATION")?);
        let location = adapt::region(location.as_deref().unwrap_or(GLOBAL)).context("GCP_LOCATION")?;
        let address = host.setting("GCP_HOST")?.unwrap_or_else(|| match location.as_str() {
            GLOBAL => "aiplatform.googleapis.com".into(),
            "us" | "eu" => format!("aiplatform.{location}.rep.googleapis.com"),
            _ => format!("{location}-aiplatform.googleapis.com"),
        });
        let root = BaseUrl::parse(&address).context("GCP_HOST")?.api_root("", &["v1", "v1beta1"]);
        Ok(Self { project, location, express_key, root, token: Expiring::default() })
    }

    /// Posts to `method`, such as `publishers/google/models/NAME:streamGenerateContent`.
    pub fn post(&self, host: &Host, method: &str, body: &[u8]) -> Result<Response> {
        let response = self.send(host, |project| {
            let place = project.map(|project| format!("projects/{}/locations/{}/", url_part(project), self.location));
            host.post(self.root.join(&format!("v1/{}{method}", place.unwrap_or_default())))
                .body("application/json", body)
        });
        // The region is the user's choice, perhaps for where their data may go, so no other is tried.
        response.map_err(|mut error| {
            if error.kind == ErrorKind::NotFound && self.location != GLOBAL {
                let location = &self.location;
                error.message += &format!(" (GCP_LOCATION is {location}; many models are only in global, us and eu)");
            }
            error
        })
    }

    pub fn get(&self, host: &Host, path: &str) -> Result<Response> {
        self.send(host, |_| host.get(self.root.join(path)))
    }

    fn send<'a>(&self, host: &Host, request: impl Fn(Option<&str>) -> Request<'a>) -> Result<Response> {
        if let Some(key) = &self.express_key {
            return request(None).header("x-goog-api-key", key).send()?.success();
        }
        let send = |token: &Token| {
            let project = self.project.as_ref().or(token.project.as_ref());
            let project = project.ok_or_else(|| Error::invalid("GCP_PROJECT_ID is not set"))?;
            let request = request(Some(project)).bearer(&token.value);
            let request =
                token.quota_project.iter().fold(request, |request, id| request.header("x-goog-user-project", id));
            request.send()?.success()
        };
        self.token.with(|| token::get(host), send)
    }
}
