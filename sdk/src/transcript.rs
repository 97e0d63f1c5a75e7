//! For providers that keep a turn's cost from growing with the conversation: each message is converted only once.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::Result;
use crate::chat::{Message, Role};
use crate::export::lock;
use crate::provider::ChatRequest;

/// A request of which the SDK may be keeping a copy, to read the next one by.
#[derive(Clone, Debug)]
pub struct SharedRequest {
    pub(crate) request: Arc<ChatRequest>,
    /// Requests of one series differ only in that later ones have more messages.
    pub(crate) series: Option<u64>,
}

impl SharedRequest {
    /// The request to change at will, which takes a copy if it is being kept.
    pub fn into_owned(self) -> ChatRequest {
        Arc::unwrap_or_clone(self.request)
    }
}

impl From<ChatRequest> for SharedRequest {
    fn from(request: ChatRequest) -> Self {
        Self { request: Arc::new(request), series: None }
    }
}

impl Deref for SharedRequest {
    type Target = ChatRequest;

    fn deref(&self) -> &ChatRequest {
        &self.request
    }
}

/// The conversation so far in a vendor's format. `S` is what converting a message must know of those before it.
#[derive(Default)]
pub struct Transcript<S>(Mutex<Written<S>>);

#[derive(Default)]
struct Written<S> {
    series: Option<u64>,
    messages: usize,
    state: S,
    /// Each item, after a comma.
    json: Vec<u8>,
}

impl<S: Clone + Default> Transcript<S> {
    /// Adds the request's messages to the list that ends `body`, a compact JSON object.
    ///
    /// `convert` gives the vendor's items for a stretch of messages, and must do so in the same way on every call.
    /// A stretch ends at the end, or before a message of the model's.
    pub fn append<'a, T: Serialize>(
        &self,
        mut body: Vec<u8>,
        request: &'a SharedRequest,
        convert: impl Fn(&'a [Message], &mut S) -> Vec<T>,
    ) -> Result<Vec<u8>> {
        let messages = &request.messages;
        let last_reply = messages.iter().rposition(|message| message.role == Role::Assistant);
        let settled = last_reply.filter(|_| request.series.is_some()).unwrap_or(0);
        let mut written = std::mem::take(&mut *lock(&self.0));
        if written.series != request.series || written.messages > settled {
            written = Written { series: request.series, ..Written::default() };
        }
        write_items(&mut written.json, &convert(&messages[written.messages..settled], &mut written.state))?;
        written.messages = settled;

        body.truncate(body.len() - "]}".len());
        let start = body.len();
        body.extend_from_slice(&written.json);
        write_items(&mut body, &convert(&messages[settled..], &mut written.state.clone()))?;
        if body[..start].ends_with(b"[") && body.len() > start {
            body.remove(start);
        }
        body.extend_from_slice(b"]}");
        *lock(&self.0) = written;
        Ok(body)
    }
}

fn write_items(json: &mut Vec<u8>, items: &[impl Serialize]) -> Result<()> {
    for item in items {
        json.push(b',');
        serde_json::to_writer(&mut *json, item)?;
    }
    Ok(())
}
