//! The `web_scrape` tool.

mod charset;
mod markdown;

use std::io::Read;

use brant_sdk::{Call, Context, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::address::Address;
use crate::{Computer, cache, files};

/// Limit: a fetched web page, or a page's text in the browser, in bytes. Past it: refused.
const MAX_PAGE_BYTES: u64 = 8 << 20;

/// Fetch a URL into the cache, and read it. HTML becomes Markdown; its scripts do not run.
#[derive(Deserialize, JsonSchema)]
pub struct WebScrape {
    url: String,
    /// Default text; binary keeps the bytes as they are
    save_as: Option<Format>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Text,
    Json,
    Binary,
}

impl WebScrape {
    fn web_url(&self, computer: &Computer) -> Result<String> {
        match Address::parse(&self.url, computer) {
            Ok(Address::Web(url)) => Ok(url),
            _ => Err(Error::invalid("`url` must start with http:// or https://")),
        }
    }
}

impl Tool<Computer> for WebScrape {
    const NAME: &'static str = "web_scrape";
    const READ_ONLY: bool = true;

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let (url, format) = (self.web_url(computer)?, self.save_as.unwrap_or_default());
        let (content_type, body) = fetch(&url, format, call).context(format_args!("cannot fetch {url}"))?;
        let is_pdf = body.starts_with(b"%PDF-");
        let is_binary = is_pdf || brant_sdk::text::is_binary(&body);
        if format == Format::Binary || (format == Format::Text && is_binary) {
            let file = computer.cache.keep("web", if is_pdf { "pdf" } else { extension(&url) }, &body)?;
            return Ok(ToolResult::text(format!("Saved {} ({} bytes).", file.display(), body.len())));
        }
        let text = charset::decode(&content_type, &body);
        let untyped_page = content_type.is_empty() && text.trim_start().starts_with('<');
        let (text, extension) = if format == Format::Json {
            serde_json::from_str::<IgnoredAny>(&text).context(format_args!("{url} is not JSON"))?;
            (text, "json")
        } else if content_type.contains("html") || untyped_page {
            (markdown::convert(&text, call).context(format_args!("cannot read {url}"))?, "md")
        } else {
            (text, "txt")
        };
        let file = computer.cache.keep("web", extension, text.as_bytes())?;
        Ok(ToolResult::text(format!("Saved {}.\n\n{}", file.display(), cache::page(&text, 0, &file))))
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        Ok(Address::Web(self.web_url(computer)?).preview())
    }
}

/// Gives the content type, in lower case, and the body.
fn fetch(url: &str, format: Format, call: &Call) -> Result<(String, Vec<u8>)> {
    let (accept, limit) = match format {
        Format::Text => ("text/markdown, text/html;q=0.9, */*;q=0.8", MAX_PAGE_BYTES),
        Format::Json => ("application/json, */*;q=0.8", MAX_PAGE_BYTES),
        Format::Binary => ("*/*", files::MAX_FILE_BYTES),
    };
    let response = call.get(url).header("accept", accept).send()?;
    if !(200..300).contains(&response.status()) {
        return Err(Error::other(format_args!("the server answered with HTTP status {}", response.status())));
    }
    let content_type = response.header("content-type").unwrap_or_default().to_lowercase();
    let declared = response.header("content-length").and_then(|length| length.parse().ok()).unwrap_or(0_u64);
    let mut body = Vec::new();
    if declared > limit || response.take(limit + 1).read_to_end(&mut body)? as u64 > limit {
        return Err(files::too_large("it", limit));
    }
    Ok((content_type, body))
}

fn extension(url: &str) -> &str {
    let path = url.split(['?', '#']).next().and_then(|url| url.splitn(4, '/').nth(3)).unwrap_or_default();
    let found = path.rsplit_once('.').map(|(_, extension)| extension);
    found.filter(|it| (1..=5).contains(&it.len()) && it.bytes().all(|it| it.is_ascii_alphanumeric())).unwrap_or("bin")
}
