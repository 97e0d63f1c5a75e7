//! A repository in a registry, by the OCI distribution specification.

use std::cell::OnceCell;
use std::time::Duration;

use brant_base::http::{Http, is_loopback};
use brant_sdk::{Context, Error, ErrorKind, Result};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, LINK, LOCATION};
use reqwest::{Method, Response, StatusCode, Url};
use serde::Deserialize;

use super::client::Client;
use super::{docker_login, within};
use crate::oci::{Descriptor, IMAGE_INDEX, IMAGE_MANIFEST, MAX_MANIFEST_BYTES};

/// Limit: tags in a registry's repository that you publish to. Past it: refused.
const MAX_TAGS: usize = 1_000_000;
const MAX_TAG_PAGE_BYTES: u64 = 64 << 20;
/// Before each new try. Docker's registry refuses a sound manifest while another publisher writes a blob that it names.
const MANIFEST_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];

pub struct Registry {
    host: String,
    repository: String,
    /// What to ask a token for: `pull`, or `pull,push`.
    actions: &'static str,
    http: Http,
    client: OnceCell<Box<Client>>,
}

#[derive(Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

impl Registry {
    pub fn new(host: &str, repository: &str, actions: &'static str, http: &Http) -> Self {
        Self { host: host.into(), repository: repository.into(), actions, http: http.clone(), client: OnceCell::new() }
    }

    pub fn resolve(&self, tag: &str) -> Result<Option<Descriptor>> {
        let Some(response) = self.find(Method::GET, &format!("manifests/{tag}"))? else { return Ok(None) };
        let content_type = header(&response, CONTENT_TYPE).unwrap_or_default();
        let media_type = if content_type.starts_with(IMAGE_INDEX) { IMAGE_INDEX } else { IMAGE_MANIFEST };
        // The digest is worked out here, as the header that states it is optional.
        let bytes = self.client()?.body(response, MAX_MANIFEST_BYTES, &|_| {})?;
        Ok(Some(Descriptor::of(media_type, &within(bytes, MAX_MANIFEST_BYTES).context(tag)?)))
    }

    pub fn read(&self, content: &Descriptor, progress: &dyn Fn(u64)) -> Result<Option<Vec<u8>>> {
        let Some(response) = self.find(Method::GET, &path_of(content))? else { return Ok(None) };
        self.client()?.body(response, content.size, progress).map(Some)
    }

    pub fn holds(&self, content: &Descriptor) -> Result<bool> {
        Ok(self.find(Method::HEAD, &path_of(content))?.is_some())
    }

    pub fn write(&self, content: &Descriptor, bytes: &[u8]) -> Result<()> {
        if content.is_manifest() {
            return self.put_manifest(&content.digest.to_string(), content, bytes);
        }
        let client = self.client()?;
        let started = client.successful(client.send(Method::POST, "blobs/uploads/", &[], Some(&[]))?)?;
        let place = header(&started, LOCATION).and_then(|place| started.url().join(place).ok());
        let mut place = place.ok_or_else(|| Error::other("the registry began an upload, but named no place for it"))?;
        place.query_pairs_mut().append_pair("digest", &content.digest.to_string());
        let headers = [(CONTENT_TYPE, "application/octet-stream")];
        let response = client.send(Method::PUT, place.as_str(), &headers, Some(bytes))?;
        // Nexus refuses the later of two who upload the same blob at once.
        if response.status() == StatusCode::BAD_REQUEST && self.holds(content)? {
            return Ok(());
        }
        client.successful(response).map(drop)
    }

    /// `reference` is a tag or the digest.
    pub fn put_manifest(&self, reference: &str, content: &Descriptor, bytes: &[u8]) -> Result<()> {
        let client = self.client()?;
        let headers = [(CONTENT_TYPE, content.media_type.as_str())];
        let put = || client.send(Method::PUT, &format!("manifests/{reference}"), &headers, Some(bytes));
        let mut response = put()?;
        for pause in MANIFEST_PAUSES {
            if response.status() != StatusCode::BAD_REQUEST {
                break;
            }
            std::thread::sleep(pause);
            response = put()?;
        }
        client.successful(response).map(drop)
    }

    /// Every tag, from all pages.
    pub fn tags(&self) -> Result<Vec<String>> {
        let mut tags = Vec::new();
        let mut next = Some(String::from("tags/list"));
        while let Some(page) = next {
            let Some(response) = self.find(Method::GET, &page)? else { break };
            next = next_page(&response);
            let bytes = within(self.client()?.body(response, MAX_TAG_PAGE_BYTES, &|_| {})?, MAX_TAG_PAGE_BYTES)?;
            let page: TagPage = serde_json::from_slice(&bytes).context("the registry's list of tags")?;
            let Some(more) = page.tags.filter(|more| !more.is_empty()) else { break };
            tags.extend(more);
            if tags.len() > MAX_TAGS {
                return Err(Error::invalid(format_args!("the repository has over {MAX_TAGS} tags")));
            }
        }
        Ok(tags)
    }

    fn find(&self, method: Method, path: &str) -> Result<Option<Response>> {
        let client = self.client()?;
        let types = format!("{IMAGE_INDEX}, {IMAGE_MANIFEST}");
        let accepted = if path.starts_with("manifests/") { &types } else { "*/*" };
        let response = client.send(method, path, &[(ACCEPT, accepted)], None)?;
        if response.status() == StatusCode::NOT_FOUND { Ok(None) } else { client.successful(response).map(Some) }
    }

    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        let mut client = self.client_for("https")?;
        // As with Docker, a registry on this machine may do without TLS. A bad certificate is no reason to.
        if is_loopback(client.base()) && client.probe().is_err_and(|error| error.kind == ErrorKind::Transient) {
            client = self.client_for("http")?;
        }
        Ok(self.client.get_or_init(|| Box::new(client)))
    }

    fn client_for(&self, scheme: &str) -> Result<Client> {
        let Self { host, repository, actions, http, .. } = self;
        let base =
            Url::parse(&format!("{scheme}://{}/v2/{repository}/", docker_login::api_host(host))).context(host)?;
        Ok(Client::new(base, Some(format!("repository:{repository}:{actions}")), http))
    }
}

fn path_of(content: &Descriptor) -> String {
    format!("{}/{}", if content.is_manifest() { "manifests" } else { "blobs" }, content.digest)
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// From `Link: </v2/NAME/tags/list?last=x>; rel="next"`.
fn next_page(response: &Response) -> Option<String> {
    let headers = response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links = headers.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"))?;
    Some(response.url().join(target).ok()?.into())
}
