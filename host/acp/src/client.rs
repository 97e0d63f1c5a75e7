//! One connection: what waits to be sent on it, and the questions that wait for its answers.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Poll, Waker};

use brant_base::sync::lock;
use brant_sdk::{Error, Result};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use crate::schema;

/// Limit: what a client leaves unread, in bytes. Past it: it is cut off, and can load the session again.
const MAX_BEHIND: usize = 64 << 20;

/// With this many bytes unread, a client is told only how far a call has come, and not each step on the way.
const LAGGING: usize = 1 << 20;

const NOTIFICATION: &str = r#"{"jsonrpc":"2.0","method":"#;

/// Where the answer to a question goes; none for an error.
pub type Answers = mpsc::UnboundedSender<Option<Value>>;

#[derive(Clone, Copy, Default)]
pub struct Abilities {
    pub reads_buffers: bool,
    pub writes_buffers: bool,
    pub has_forms: bool,
    pub has_notices: bool,
    /// It takes the notifications that go beyond ACP.
    pub wants_more: bool,
}

pub struct Client {
    pub abilities: OnceLock<Abilities>,
    /// Whether each session's messages go on a stream of their own, as over HTTP. All others go on the stream "".
    by_session: bool,
    state: Mutex<State>,
    gone: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    streams: HashMap<String, Stream>,
    /// The bytes that wait: of news, and of histories.
    unread: [usize; 2],
    /// For each session or draft, what ends with the last request that is in line for it.
    moves: HashMap<String, oneshot::Receiver<()>>,
    questions: HashMap<u64, Answers>,
    last_question: u64,
}

#[derive(Default)]
struct Stream {
    queue: VecDeque<(String, Kind)>,
    is_read: bool,
    reader: Option<Waker>,
}

#[derive(PartialEq)]
enum Kind {
    News,
    History,
    /// News that the next of its kind makes needless.
    Progress {
        session_id: String,
        call_id: String,
    },
}

impl Kind {
    /// Its place in [`State::unread`].
    fn account(&self) -> usize {
        usize::from(*self == Self::History)
    }
}

/// The right to read one stream.
pub struct Lease {
    client: Arc<Client>,
    stream: String,
}

impl Client {
    pub fn new(by_session: bool) -> Arc<Self> {
        Arc::new(Self {
            abilities: OnceLock::new(),
            by_session,
            state: Mutex::default(),
            gone: watch::Sender::new(false),
        })
    }

    pub fn can(&self) -> Abilities {
        self.abilities.get().copied().unwrap_or_default()
    }

    /// None if someone reads it already.
    pub fn lease(self: &Arc<Self>, stream: &str) -> Option<Lease> {
        let was_read =
            std::mem::replace(&mut lock(&self.state).streams.entry(stream.into()).or_default().is_read, true);
        (!was_read).then(|| Lease { client: self.clone(), stream: stream.into() })
    }

    pub fn is_read(&self) -> bool {
        lock(&self.state).streams.values().any(|stream| stream.is_read)
    }

    /// Takes no more messages. Those that wait can still be read.
    pub fn close(&self) {
        self.gone.send_replace(true);
        let mut state = lock(&self.state);
        state.questions.clear();
        for reader in state.streams.values_mut().filter_map(|stream| stream.reader.take()) {
            reader.wake();
        }
    }

    pub fn is_gone(&self) -> bool {
        *self.gone.borrow()
    }

    pub async fn gone(&self) {
        let _ = self.gone.subscribe().wait_for(|is_gone| *is_gone).await;
    }

    pub fn send(&self, session_id: &str, message: String) {
        self.push(session_id, message, Kind::News);
    }

    /// Sends all that there is to show of a call under way. If the client lags, that replaces what it has not read of it.
    pub fn send_progress(&self, session_id: &str, call_id: &str, message: String) {
        self.push(session_id, message, Kind::Progress { session_id: session_id.into(), call_id: call_id.into() });
    }

    /// Sends a part of a history, which comes all at once and so says nothing of how fast the client reads.
    pub fn replay(&self, stream: &str, message: String) {
        self.push(stream, message, Kind::History);
    }

    /// Drops the updates that a history would repeat. Fails if earlier histories have been left unread.
    pub fn prepare_for_history(&self, session_id: &str) -> Result<()> {
        let state = &mut *lock(&self.state);
        if let Some(stream) = state.streams.get_mut(session_id).filter(|stream| !stream.is_read) {
            stream.queue.retain(|(message, kind)| {
                let is_stale = message.starts_with(NOTIFICATION);
                state.unread[kind.account()] -= if is_stale { message.len() } else { 0 };
                !is_stale
            });
        }
        if state.unread[1] > MAX_BEHIND {
            Err(Error::denied("read the histories that were sent first"))
        } else {
            Ok(())
        }
    }

    /// The session's stream if it is being read, and else the connection's.
    pub fn if_read<'a>(&self, session_id: &'a str) -> &'a str {
        if lock(&self.state).streams.get(session_id).is_some_and(|stream| stream.is_read) { session_id } else { "" }
    }

    /// A reply follows its session's stream, if that is in use.
    pub fn reply(&self, session_id: &str, reply: &Value) {
        let in_use = lock(&self.state).streams.contains_key(session_id);
        self.send(if in_use { session_id } else { "" }, reply.to_string());
    }

    /// Answers a message that has no id to answer by.
    pub fn refuse(&self, error: schema::Error) {
        self.reply("", &json!({"jsonrpc": "2.0", "id": null, "error": error}));
    }

    /// Sends a request, and gives its id.
    pub fn ask(&self, method: &str, params: &Value, answers: Answers) -> u64 {
        let mut state = lock(&self.state);
        state.last_question += 1;
        let id = state.last_question;
        if !self.is_gone() {
            state.questions.insert(id, answers);
        }
        drop(state);
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        self.send(params["sessionId"].as_str().unwrap_or_default(), request.to_string());
        id
    }

    pub fn answered(&self, id: &Value, result: Option<Value>) {
        if let Some(answers) = id.as_u64().and_then(|id| lock(&self.state).questions.remove(&id)) {
            let _ = answers.send(result);
        }
    }

    pub fn owes(&self, id: u64) -> bool {
        lock(&self.state).questions.contains_key(&id)
    }

    /// Puts a request in line with the others about `subject`. Gives what it holds meanwhile, and what it waits for.
    pub fn queue_move(&self, subject: &str) -> (oneshot::Sender<()>, Option<oneshot::Receiver<()>>) {
        let (held, end) = oneshot::channel();
        (held, lock(&self.state).moves.insert(subject.into(), end))
    }

    /// Takes back a request that has had no answer.
    ///
    /// Notification `$/cancel_request`: The question `requestId` no longer needs an answer. Any client gets this, with
    /// no session.
    pub fn withdraw(&self, id: u64) {
        if lock(&self.state).questions.remove(&id).is_some() {
            self.send("", notification("$/cancel_request", json!({"requestId": id})));
        }
    }

    fn push(&self, session_id: &str, message: String, kind: Kind) {
        let mut guard = lock(&self.state);
        let state = &mut *guard;
        if self.is_gone() {
            return;
        } else if state.unread[0] > MAX_BEHIND {
            for stream in state.streams.values_mut() {
                stream.queue = VecDeque::new();
            }
            drop(guard);
            return self.close();
        }
        let stream = state.streams.entry(if self.by_session { session_id } else { "" }.into()).or_default();
        if state.unread[0] > LAGGING {
            state.unread[0] -= stream.take_outdated_by(&kind).map_or(0, |outdated| outdated.len());
        }
        state.unread[kind.account()] += message.len();
        stream.queue.push_back((message, kind));
        if let Some(reader) = stream.reader.take() {
            reader.wake();
        }
    }
}

impl Stream {
    /// It looks back only as far as other news, so that a long queue is not searched for each message.
    fn take_outdated_by(&mut self, kind: &Kind) -> Option<String> {
        let is_progress = |kind: &Kind| matches!(kind, Kind::Progress { .. });
        if !is_progress(kind) {
            return None;
        }
        let mut latest = self.queue.iter().map(|(_, kind)| kind).rev().take_while(|kind| is_progress(kind));
        let from_end = latest.position(|earlier| earlier == kind)?;
        self.queue.remove(self.queue.len() - 1 - from_end).map(|(message, _)| message)
    }
}

/// `params` are JSON.
pub fn notification(method: &str, params: impl std::fmt::Display) -> String {
    format!(r#"{NOTIFICATION}"{method}","params":{params}}}"#)
}

impl Lease {
    /// The next message; none once the client is gone and all are read.
    pub async fn next(&self) -> Option<String> {
        std::future::poll_fn(|context| {
            let state = &mut *lock(&self.client.state);
            let stream = state.streams.entry(self.stream.clone()).or_default();
            if let Some((message, kind)) = stream.queue.pop_front() {
                state.unread[kind.account()] -= message.len();
                return Poll::Ready(Some(message));
            }
            stream.queue.shrink_to(16);
            stream.reader = Some(context.waker().clone());
            if self.client.is_gone() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let streams = &mut lock(&self.client.state).streams;
        match streams.get_mut(&self.stream) {
            Some(stream) if !stream.queue.is_empty() => stream.is_read = false,
            _ => drop(streams.remove(&self.stream)),
        }
    }
}

#[test]
fn a_client_that_reads_nothing_is_cut_off_but_not_by_a_history() {
    let client = Client::new(false);
    let megabyte = || "x".repeat(1 << 20);
    for _ in 0..70 {
        client.replay("", megabyte());
    }
    for _ in 0..65 {
        client.send("", megabyte());
    }
    assert!(!client.is_gone());
    assert!(client.prepare_for_history("other").is_err());
    client.send("", megabyte());
    assert!(client.is_gone());
    assert_eq!(brant_base::Cancel::new().wait(client.lease("").unwrap().next()).unwrap(), None);
}
