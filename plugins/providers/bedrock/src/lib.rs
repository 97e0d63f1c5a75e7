//! Amazon Bedrock, through ConverseStream.

mod credentials;
mod frames;
mod profile;
mod reply;
mod request;
mod sign;

use std::time::SystemTime;

use brant_claude::{self as claude, Cache};
use brant_sdk::adapt::{self, list, text, url_part};
use brant_sdk::endpoint::Expiring;
use brant_sdk::http::{BaseUrl, Response};
use brant_sdk::provider::{ChatReply, ChatRequest, DescribeModel, ModelInfo, Stream};
use brant_sdk::wire::Method;
use brant_sdk::{Call, Context, Error, Host, Open, Provider, Result};
use serde_json::Value;

use credentials::Credentials;
use profile::Profile;
use sign::Unsigned;

brant_sdk::export!(include_str!("../manifest.json"), provider: Bedrock);

struct Bedrock {
    region: String,
    /// Where the models are listed.
    control: BaseUrl,
    cache: Cache,
    /// Whether to cache, whatever the model.
    caching: Option<bool>,
    credentials: Expiring<Credentials>,
}

impl Provider for Bedrock {
    fn open(host: &Host, _: Open) -> Result<Self> {
        let region = match host.setting("AWS_REGION")?.or(host.setting("AWS_DEFAULT_REGION")?) {
            Some(region) => region,
            None => Profile::load(host)?.get("region").unwrap_or_else(|| "us-east-1".into()),
        };
        let region = adapt::region(&region).context("AWS_REGION")?;
        Ok(Self {
            control: address(host, "bedrock", &region)?,
            cache: Cache::from_settings(host)?,
            caching: host.flag("BEDROCK_ENABLE_CACHING")?,
            credentials: Expiring::default(),
            region,
        })
    }

    fn chat(&self, call: &Call, mut request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let region = region_in_arn(&request.model)?.unwrap_or_else(|| self.region.clone());
        if region.starts_with("us-gov-") {
            fit_to_gov_cloud(&mut request);
        }
        request::prepare(&mut request);
        let can_cache =
            claude::version(&request.model).map_or(request::is_full_featured(&request.model), |of| of >= (3, 7));
        let cache = if self.caching.unwrap_or(can_cache) { self.cache } else { Cache::Off };
        let path = format!("model/{}/converse-stream", url_part(&request.model));
        let url = address(call, "bedrock-runtime", &region)?.join(&path);
        let body = request::body(&request, cache)?;
        let response = self.send(call, &region, &Unsigned { method: "POST", url: &url, body: &body });
        reply::read(response.map_err(|error| claude::blame(error, &request.options))?, stream)
    }

    /// Most recent models are reached only through an inference profile, so those come first.
    fn models(&self, call: &Call) -> Result<Vec<ModelInfo>> {
        let mut models = adapt::all_pages(|cursor| {
            let next = if cursor.is_empty() { String::new() } else { format!("&nextToken={}", url_part(cursor)) };
            let page = self.get(call, &format!("inference-profiles?maxResults=1000{next}"))?;
            Ok((named(&page["inferenceProfileSummaries"], "inferenceProfileId"), text(&page["nextToken"]).into()))
        })?;
        let direct = self.get(call, "foundation-models?byOutputModality=TEXT&byInferenceType=ON_DEMAND")?;
        models.extend(named(&direct["modelSummaries"], "modelId"));
        Ok(models)
    }

    /// The lists give no context sizes, so they are not worth fetching.
    fn model(&self, _: &Call, _: &str) -> Result<ModelInfo> {
        Err(Error::unsupported(DescribeModel::NAME))
    }
}

impl Bedrock {
    fn get(&self, call: &Call, path: &str) -> Result<Value> {
        self.send(call, &self.region, &Unsigned { method: "GET", url: &self.control.join(path), body: &[] })?.json()
    }

    fn send(&self, call: &Call, region: &str, unsigned: &Unsigned<'_>) -> Result<Response> {
        let send = |credentials: &Credentials| {
            let request = call.http(unsigned.method, unsigned.url).body("application/json", unsigned.body);
            let (request, token) = match credentials {
                Credentials::Bearer(token) => (request.bearer(token), None),
                Credentials::Keys(keys) => {
                    let headers = sign::headers(unsigned, keys, region, SystemTime::now()).into_iter();
                    (
                        headers.fold(request, |request, (name, value)| request.header(name, value)),
                        keys.session_token.as_ref(),
                    )
                }
            };
            // The error for a wrong signature repeats the signed headers, up to a length that cuts the token short.
            request.send()?.success().map_err(|mut error| {
                error.message.truncate(token.and(error.message.find("x-amz-security-token:")).unwrap_or(usize::MAX));
                error
            })
        };
        self.credentials.with(|| credentials::find(call), send)
    }
}

/// An ARN is known only in its own region: `arn:aws:bedrock:REGION:...`.
fn region_in_arn(model: &str) -> Result<Option<String>> {
    let region = model.strip_prefix("arn:").and_then(|arn| arn.split(':').nth(2)).filter(|region| !region.is_empty());
    region.map(adapt::region).transpose().context("the model's ARN")
}

/// GovCloud has no global profiles, and refuses to be asked for a summary of Claude's thinking.
fn fit_to_gov_cloud(request: &mut ChatRequest) {
    if let Some(model) = request.model.strip_prefix("global.") {
        request.model = format!("us-gov.{model}");
    }
    request.options.refused_features.push(claude::DISPLAY.into());
}

fn address(host: &Host, service: &str, region: &str) -> Result<BaseUrl> {
    let own = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase().replace('-', "_"));
    let domain = match region.split('-').next() {
        Some("cn") => "amazonaws.com.cn",
        Some("eusc") => "amazonaws.eu",
        _ => "amazonaws.com",
    };
    let set = host.setting(&own)?.or(host.setting("AWS_ENDPOINT_URL")?);
    BaseUrl::parse(&set.unwrap_or_else(|| format!("https://{service}.{region}.{domain}"))).context(own)
}

fn named(models: &Value, key: &str) -> Vec<ModelInfo> {
    list(models).iter().map(|model| ModelInfo { name: text(&model[key]).into(), context_limit: None }).collect()
}

#[cfg(test)]
mod tests {
    use brant_sdk::provider::ListModels;
    use brant_sdk::testing::{HttpReply, TestHost};
    use serde_json::json;

    #[test]
    fn profiles_are_listed_across_pages_and_then_models() {
        let host =
            TestHost::new(super::PLUGIN).secret("AWS_BEARER_TOKEN_BEDROCK", "key").setting("AWS_REGION", "eu-west-1");
        let pages = [
            json!({"inferenceProfileSummaries": [{"inferenceProfileId": "eu.a"}], "nextToken": "x="}),
            json!({"inferenceProfileSummaries": []}),
            json!({"modelSummaries": [{"modelId": "b"}]}),
        ];
        let plugin = pages.into_iter().fold(host, |host, page| host.reply(HttpReply::json(200, page))).open().unwrap();
        assert_eq!(json!(plugin.call(&ListModels {}).unwrap().models), json!([{"name": "eu.a"}, {"name": "b"}]));
        assert_eq!(
            plugin.requests()[1].url,
            "https://bedrock.eu-west-1.amazonaws.com/inference-profiles?maxResults=1000&nextToken=x%3D"
        );
    }
}
