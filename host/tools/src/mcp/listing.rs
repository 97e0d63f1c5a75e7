//! A server's lists, and keeping that of its tools fresh.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use brant_base::cancel::runtime;
use brant_base::json_schema::Schema;
use brant_base::sync::lock;
use brant_sdk::mcp::Content;
use brant_sdk::{Error, Result, ToolResult};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::connection::Patience;
use super::listed::{OutputSchema, Tools};
use super::server::{Server, parse};

/// Limit: an MCP server's list of tools, prompts or resources, in pages. Past it: the listing fails.
const MAX_PAGES: usize = 1000;
/// After each failure in a row, the tools are asked for again this much later than before.
const RETRY_STEP: Duration = Duration::from_secs(15);

#[derive(Default)]
struct List {
    items: Vec<Value>,
    /// How long it stays fresh, if the server says.
    lifetime: Option<Duration>,
}

impl Server {
    /// All of its `resources` or `prompts`.
    pub fn list<T: DeserializeOwned>(&self, what: &str, patience: Patience) -> Result<Vec<T>> {
        Ok(self.parse_items(self.fetch_list(what, patience)?.items))
    }

    pub fn refresh_tools(&self, patience: Patience) -> Result<()> {
        self.peer.tools_are_stale.store(false, Ordering::SeqCst);
        let fetched = self.fetch_list("tools", patience);
        let mut tools = lock(&self.tools);
        let mut list = match fetched {
            Ok(list) => list,
            Err(error) => {
                let delay = RETRY_STEP * tools.failures_in_a_row;
                tools.failures_in_a_row += 1;
                self.expire(&mut tools, Some(delay));
                return Err(error);
            }
        };
        tools.failures_in_a_row = 0;
        tools.output_schemas.clear();
        for item in &mut list.items {
            if let Some(source) = item.get_mut("outputSchema").filter(|schema| schema.is_object()).map(Value::take) {
                let name = item["name"].as_str().unwrap_or_default();
                tools.output_schemas.insert(name.into(), Arc::new(OutputSchema { source, compiled: OnceLock::new() }));
            }
        }
        tools.infos = self.parse_items(list.items);
        self.expire(&mut tools, list.lifetime);
        Ok(())
    }

    /// Marks a result whose data is not of the shape that its tool declares. The call has run, so the rest stays.
    pub fn check_output(&self, tool: &str, result: &mut ToolResult) {
        let Some(schema) = lock(&self.tools).output_schemas.get(tool).cloned() else { return };
        let Some(data) = result.structured_content.as_ref() else { return };
        if result.is_error {
            return;
        }
        if let Some(schema) = schema.compiled.get_or_init(|| Schema::new(&schema.source).ok())
            && let Err(causes) = schema.check(data)
        {
            result.is_error = true;
            let note = format!("The call ran, but its result does not fit the tool's own output schema:\n{causes}");
            result.content.push(Content::text(note));
        }
    }

    /// Has the tools listed again for the first request to the model after `lifetime`.
    fn expire(&self, tools: &mut Tools, lifetime: Option<Duration>) {
        if let Some(earlier) = tools.expiry.take() {
            earlier.abort();
        }
        let Some(lifetime) = lifetime else { return };
        if lifetime.is_zero() {
            return self.peer.tools_changed();
        }
        let peer = Arc::downgrade(&self.peer);
        let timer = runtime().spawn(async move {
            tokio::time::sleep(lifetime).await;
            if let Some(peer) = peer.upgrade() {
                peer.tools_changed();
            }
        });
        tools.expiry = Some(timer.abort_handle());
    }

    fn fetch_list(&self, what: &str, patience: Patience) -> Result<List> {
        let method = format!("{what}/list");
        let mut params = json!({});
        let mut list = List::default();
        let mut last_page_start = 0;
        for _ in 0..MAX_PAGES {
            let (mut page, has_empty_cursors) = self.attempt(patience, |connection| {
                if !connection.offers(what) {
                    return Ok((Value::Null, false));
                }
                Ok((connection.request(&method, &params, patience, &mut drop)?, connection.has_empty_cursors()))
            })?;
            let items = page.get_mut(what).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
            let cursor = page["nextCursor"].as_str().filter(|cursor| has_empty_cursors || !cursor.is_empty());
            // The same cursor may well lead to a new page. Only the same page for the same cursor is a loop.
            if cursor.is_some_and(|cursor| params["cursor"] == cursor) && items == list.items[last_page_start..] {
                self.peer.warn_once(format!("its list of {what} repeats a page, and is taken to end there"));
                return Ok(list);
            }
            last_page_start = list.items.len();
            list.items.extend(items);
            let lifetime = page["ttlMs"].as_u64().map(Duration::from_millis);
            list.lifetime = list.lifetime.into_iter().chain(lifetime).min();
            let Some(cursor) = cursor else { return Ok(list) };
            params = json!({"cursor": cursor});
        }
        Err(Error::other(format_args!("its list of {what} has more than {MAX_PAGES} pages")))
    }

    /// An item that makes no sense costs only itself.
    fn parse_items<T: DeserializeOwned>(&self, items: Vec<Value>) -> Vec<T> {
        let mut parsed = Vec::new();
        for item in items {
            let name = item["name"].clone();
            match parse(item) {
                Ok(item) => parsed.push(item),
                Err(error) => self.peer.warn_once(format!("{name} is left out: {error}")),
            }
        }
        parsed
    }
}
