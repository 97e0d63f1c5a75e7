//! rmcp's two transports, with what comes in put through [`reading`].

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use brant_base::cancel::runtime;
use brant_base::http::{Http, explain};
use brant_base::sync::lock;
use brant_os::process::Reader;
use futures_util::stream::{self, BoxStream, StreamExt};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use rmcp::model::ClientJsonRpcMessage;
use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse};
use serde_json::{Value, json};
use sse_stream::{Error as SseError, Sse};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};

use super::{brand_token, reading};

const BUFFER_BYTES: usize = 64 << 10;
/// rmcp starts a task for each notification, and reads on without waiting for it. Given hundreds at a time, it starts
/// them faster than they get their turn, and they fill the memory. So it reads from a pipe that holds only a few.
/// Over HTTP its own short queues do the same.
const PIPE_BYTES: usize = 2 << 10;

type Events = BoxStream<'static, Result<Sse, SseError>>;
type Headers = HashMap<HeaderName, HeaderValue>;
type HttpResult<T> = Result<T, StreamableHttpError<reqwest::Error>>;

/// A child's standard output, with only messages left in it.
pub fn messages_of(output: Reader) -> DuplexStream {
    let (writer, reader) = tokio::io::duplex(PIPE_BYTES);
    runtime().spawn(copy_messages(BufReader::with_capacity(BUFFER_BYTES, output), writer));
    reader
}

async fn copy_messages(mut from: BufReader<Reader>, mut to: DuplexStream) -> io::Result<()> {
    let mut is_oversized = false;
    loop {
        let mut line = Vec::new();
        if (&mut from).take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let is_whole = line.ends_with(b"\n");
        // rmcp finds the id in a line that is too long, and fails that request.
        if is_oversized || (!is_whole && line.len() == DEFAULT_MAX_LINE_LENGTH) {
            to.write_all(&line).await?;
            is_oversized = !is_whole;
            continue;
        }
        for message in reading::messages(String::from_utf8_lossy(&line).trim_end()) {
            to.write_all(message.as_bytes()).await?;
            to.write_all(b"\n").await?;
        }
    }
}

/// An answer that is one JSON body needs no help: if it cannot be parsed, rmcp fails its request and says why.
#[derive(Clone)]
pub struct HttpClient {
    pub client: AuthClient<reqwest::Client>,
    pub http: Http,
    pub brand_token: brand_token::Latest,
}

impl HttpClient {
    /// As a header: if rmcp were given it as a token, it would try to renew it by itself.
    fn with_brand_token(&self, mut headers: Headers) -> Headers {
        headers.extend(lock(&self.brand_token).clone().map(|value| (AUTHORIZATION, value)));
        headers
    }

    /// rmcp keeps the status of a success to itself.
    async fn logged<T>(
        &self,
        method: Method,
        uri: &str,
        request: impl Future<Output = HttpResult<T>>,
    ) -> HttpResult<T> {
        let began = Instant::now();
        let outcome = request.await;
        if let Ok(url) = uri.parse() {
            let status = match &outcome {
                Ok(_) => "2xx".into(),
                // Its own message has the whole address.
                Err(StreamableHttpError::Client(error)) => explain(error).message,
                Err(error) => format!("{:.200}", error.to_string()),
            };
            self.http.log(&method, &url, status, began);
        }
        outcome
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<StreamableHttpPostResponse> {
        let headers = self.with_brand_token(headers);
        let request_id = match &message {
            ClientJsonRpcMessage::Request(request) => json!(request.id),
            _ => Value::Null,
        };
        Ok(
            match self
                .logged(Method::POST, &uri, self.client.post_message(uri.clone(), message, session, token, headers))
                .await?
            {
                StreamableHttpPostResponse::Sse(events, session) => {
                    StreamableHttpPostResponse::Sse(readable(events, request_id), session)
                }
                other => other,
            },
        )
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<Events> {
        let headers = self.with_brand_token(headers);
        Ok(readable(
            self.logged(Method::GET, &uri, self.client.get_stream(uri.clone(), session, last_event, token, headers))
                .await?,
            Value::Null,
        ))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> HttpResult<()> {
        let headers = self.with_brand_token(headers);
        self.logged(Method::DELETE, &uri, self.client.delete_session(uri.clone(), session, token, headers)).await
    }
}

/// `request_id` is that of the request which these events answer, or null.
fn readable(events: Events, request_id: Value) -> Events {
    let read = move |event: Result<Sse, SseError>| match event {
        Ok(event) if matches!(event.event.as_deref(), None | Some("" | "message")) => {
            let messages = reading::messages(event.data.as_deref().unwrap_or_default());
            if messages.is_empty() {
                // Its id and its time to retry still count.
                return vec![Ok(Sse { data: None, ..event.clone() })];
            }
            let event =
                |data: &str| Sse { event: None, data: Some(data.into()), id: event.id.clone(), retry: event.retry };
            messages.iter().map(|message| Ok(event(message))).collect()
        }
        Err(SseError::Utf8Parse(_)) if !request_id.is_null() => {
            vec![Ok(Sse::default().data(reading::failure(&request_id, "it is not UTF-8")))]
        }
        other => vec![other],
    };
    events.flat_map(move |event| stream::iter(read(event))).boxed()
}
