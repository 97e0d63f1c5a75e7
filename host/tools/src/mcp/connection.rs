//! One live connection to a server: the handshake, requests on it, and its end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_base::cancel::runtime;
use brant_base::sync::lock;
use brant_config::secrets::masked_arguments;
use brant_os::process::{Child, Launcher, Reader, STDERR, STDIN, STDOUT, Spawn};
use brant_sdk::service::Progress;
use brant_sdk::{Error, Result};
use rmcp::model::{ProtocolVersion, ServerResult};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, PeerRequestOptions, RequestHandle, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::sync::{broadcast, watch};
use tokio::time::{sleep, timeout};

use super::convert;
use super::failure::{Cause, Failure};
use super::peer::{Activity, Handler, Peer};
use super::target::Remote;
use super::transport::{self, HttpClient};

/// How much of a server's standard error is kept, to explain its failure.
const STDERR_BYTES: usize = 2000;
/// How long to wait for a last word, or for a polite end, from something that may never give one.
const MOMENT: Duration = Duration::from_millis(500);
/// Limit: an MCP call that keeps reporting progress, in times its `timeout`. Past it: the call fails.
const MAX_RENEWALS: u32 = 12;
/// Between tries to follow a server's changes again.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

type Service = RunningService<RoleClient, Handler>;

pub struct Connection {
    service: Service,
    process: Option<Process>,
    is_lost: AtomicBool,
}

/// How long a step may go without a sign of life, and what stops it sooner.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub limit: Duration,
    pub cancel: &'a Cancel,
}

impl Patience<'_> {
    pub fn run_out(&self) -> Error {
        let seconds = self.limit.as_secs();
        Error::other(format_args!("the server gave no answer for {seconds} s; raise its `timeout` if it needs longer"))
    }
}

fn command_line(spawn: &Spawn) -> String {
    let words = [&spawn.program].into_iter().chain(&spawn.args);
    words.map(|word| shlex::try_quote(word).unwrap_or(word.into())).collect::<Vec<_>>().join(" ")
}

impl Connection {
    /// Starts a server. Many older ones crash or fall silent on a request before `initialize`, so that comes first.
    pub fn to_child(peer: &Arc<Peer>, launcher: &Launcher, spawn: &Spawn, patience: Patience) -> Result<Self, Failure> {
        let attempt = |mode| {
            peer.user.trail.server_start(&peer.key, || command_line(spawn))?;
            let mut child = launcher.spawn(spawn)?;
            let output = child.take_output(STDOUT).map(transport::messages_of);
            let pipes = output.zip(child.take_input(STDIN)).ok_or_else(Failure::closed)?;
            Self::shake_hands(peer, || pipes, mode, Some(Process::watch(child, spawn)), patience)
        };
        match attempt(ClientLifecycleMode::Initialize) {
            Err(first) if first.cause == Cause::Refused => {
                attempt(ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] })
                    .or(Err(first))
            }
            outcome => outcome,
        }
    }

    pub fn to_remote(
        peer: &Arc<Peer>,
        remote: &Remote,
        client: &HttpClient,
        patience: Patience,
    ) -> Result<Self, Failure> {
        let attempt = |mode| {
            let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str());
            let transport = || {
                StreamableHttpClientTransport::with_client(
                    client.clone(),
                    config.custom_headers(remote.headers.clone()),
                )
            };
            Self::shake_hands(peer, transport, mode, None, patience)
        };
        match attempt(ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: None,
        }) {
            // Older servers turn down `server/discover` in more ways than rmcp expects.
            Err(first) if matches!(first.cause, Cause::Refused | Cause::Other) && !patience.cancel.is_cancelled() => {
                attempt(ClientLifecycleMode::Initialize)
            }
            outcome => outcome,
        }
    }

    fn shake_hands<T: IntoTransport<RoleClient, E, A>, E: std::error::Error + Send + Sync + 'static, A>(
        peer: &Arc<Peer>,
        transport: impl FnOnce() -> T,
        mode: ClientLifecycleMode,
        process: Option<Process>,
        patience: Patience,
    ) -> Result<Self, Failure> {
        let handshake = Box::pin(async {
            tokio::select! {
                service = Handler(peer.clone()).serve_with_lifecycle(transport(), mode) => Ok(service?),
                () = Process::death(process.as_ref()) => Err(Failure::closed()),
            }
        });
        let silent = || Err(Failure { error: patience.run_out(), cause: Cause::Lost });
        let outcome = patience.cancel.wait_for(patience.limit, handshake)?.unwrap_or_else(silent);
        let service = outcome.map_err(|failure| Process::explain(process.as_ref(), failure))?;
        follow_tool_changes(&service);
        Ok(Self { service, process, is_lost: AtomicBool::new(false) })
    }

    pub fn is_alive(&self) -> bool {
        let has_exited = self.process.as_ref().is_some_and(|process| process.child.exit().is_some());
        !(has_exited || self.is_lost.load(Ordering::SeqCst) || self.service.is_transport_closed())
    }

    pub fn instructions(&self) -> String {
        self.service.peer_info().and_then(|info| info.instructions.clone()).unwrap_or_default()
    }

    /// Whether the server declared `tools`, `resources` or `prompts`.
    pub fn offers(&self, what: &str) -> bool {
        self.service.peer_info().is_some_and(|info| json!(info.capabilities)[what].is_object())
    }

    /// Whether an empty cursor leads to another page. Before 2026-07-28, servers used one to end a list.
    pub fn has_empty_cursors(&self) -> bool {
        self.service.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
    }

    /// Sends one request. If we give up on it, the server is told so.
    pub fn request(
        &self,
        method: &str,
        params: &Value,
        patience: Patience,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<Value, Failure> {
        let peer = &self.service.service().0;
        let mut activity = peer.activity.subscribe();
        let request = convert(json!({"method": method, "params": params}))?;
        let sending = self.service.send_cancellable_request(request, PeerRequestOptions::no_options());
        let mut handle = patience.cancel.wait(sending)?.map_err(|error| self.failure(error))?;
        let began = Instant::now();
        let mut ceiling = patience.limit.saturating_mul(MAX_RENEWALS);
        let mut last_done = None;
        let mut last_total = None;
        let reason = loop {
            if began.elapsed() > ceiling && !peer.is_asking() {
                let seconds = began.elapsed().as_secs();
                break Error::other(format_args!(
                    "the server has not finished after {seconds} s of progress; raise its `timeout` if it needs longer"
                ));
            }
            match patience.cancel.wait_for(patience.limit, self.next(&mut handle, &mut activity)) {
                Ok(Some(Next::Answer(answer))) => return Ok(convert(answer.map_err(|error| self.failure(error))?)?),
                // Each note is handled in a task of its own, and so a later one may have overtaken it.
                Ok(Some(Next::Progress(Progress { done, total, .. }))) if done < last_done && total == last_total => {}
                Ok(Some(Next::Progress(progress))) => {
                    last_done = progress.done;
                    last_total = progress.total;
                    on_progress(progress);
                }
                Ok(Some(Next::Answered(users_time))) => ceiling = ceiling.saturating_add(users_time),
                Ok(None) if peer.is_asking() => {}
                Ok(None) => break patience.run_out(),
                Err(cancelled) => break cancelled,
            }
        };
        peer.withdraw_questions();
        let _ = Cancel::new().wait_for(MOMENT, handle.cancel(Some(reason.message.clone())));
        Err(reason.into())
    }

    async fn next(&self, handle: &mut RequestHandle<RoleClient>, activity: &mut broadcast::Receiver<Activity>) -> Next {
        loop {
            tokio::select! {
                biased;
                answer = &mut handle.rx => {
                    // Notifications that came before the answer are handled in tasks of their own. Let those run.
                    let _ = tokio::spawn(tokio::task::yield_now()).await;
                    return Next::Answer(answer.unwrap_or(Err(ServiceError::TransportClosed)).map(Box::new));
                }
                sign = activity.recv() => match sign {
                    Ok(Activity::Progress(token, progress)) if token == handle.progress_token => return Next::Progress(progress),
                    Ok(Activity::Answered(users_time)) => return Next::Answered(users_time),
                    _ => {}
                },
                () = Process::death(self.process.as_ref()) => return Next::Answer(Err(ServiceError::TransportClosed)),
            }
        }
    }

    fn failure(&self, error: ServiceError) -> Failure {
        let failure = Failure::from(error);
        self.is_lost.fetch_or(failure.cause == Cause::Lost, Ordering::SeqCst);
        Process::explain(self.process.as_ref(), failure)
    }
}

enum Next {
    Answer(Result<Box<ServerResult>, ServiceError>),
    Progress(Progress),
    /// The user has answered a question, and took so long.
    Answered(Duration),
}

impl Drop for Connection {
    /// Closes the server's input or deletes its session. A child that outstays that is signalled as it is dropped.
    fn drop(&mut self) {
        let _ = Cancel::new().wait_for(MOMENT, async {
            let _ = self.service.close().await;
            if let Some(process) = &self.process {
                process.child.wait().await;
            }
        });
    }
}

/// Since 2026-07-28, a server tells of changes only when asked to.
fn follow_tool_changes(service: &Service) {
    let is_on_request = service.peer_info().is_some_and(|info| {
        !info.protocol_version.has_initialize() && json!(info.capabilities)["tools"]["listChanged"] == true
    });
    if is_on_request {
        runtime().spawn(keep_listening(service.peer().clone(), Arc::downgrade(&service.service().0)));
    }
}

/// Subscribes again whenever the stream ends, for as long as the connection lasts.
async fn keep_listening(server: rmcp::Peer<RoleClient>, peer: Weak<Peer>) {
    let tools_changed = || peer.upgrade().map(|peer| peer.tools_changed());
    let mut pause = FIRST_PAUSE;
    let mut may_have_missed = false;
    while !server.is_transport_closed() {
        let Ok(filter) = convert(json!({"toolsListChanged": true})) else { return };
        let began = Instant::now();
        if let Ok(mut changes) = server.listen(filter).await {
            if may_have_missed {
                tools_changed();
            }
            while let Ok(Some(_)) = changes.next().await {
                tools_changed();
            }
        }
        may_have_missed = true;
        if began.elapsed() > pause {
            pause = FIRST_PAUSE;
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// A server that we started.
struct Process {
    child: Child,
    command: String,
    stderr: Arc<Mutex<Vec<u8>>>,
    /// Closes when standard error does.
    reading: watch::Receiver<()>,
}

impl Process {
    fn watch(mut child: Child, spawn: &Spawn) -> Self {
        let stderr = Arc::default();
        let (sender, reading) = watch::channel(());
        if let Some(pipe) = child.take_output(STDERR) {
            runtime().spawn(keep_tail(pipe, Arc::clone(&stderr), sender));
        }
        let words = [&spawn.program].into_iter().chain(&spawn.args).map(String::as_str);
        Self { child, command: masked_arguments(words).join(" "), stderr, reading }
    }

    /// Waits for its exit, since something that it started may keep its pipes open.
    async fn death(process: Option<&Self>) {
        let Some(process) = process else { return std::future::pending().await };
        process.child.wait().await;
        sleep(MOMENT).await;
    }

    /// Adds to the loss of a connection how the process ended, and its last words.
    fn explain(process: Option<&Self>, mut failure: Failure) -> Failure {
        let Some(process) = process else { return failure };
        if failure.cause != Cause::Lost {
            return failure;
        }
        let mut reading = process.reading.clone();
        let _ = Cancel::new()
            .wait(async { timeout(MOMENT, async { tokio::join!(process.child.wait(), reading.changed()) }).await });
        if let Some(exit) = process.child.exit() {
            failure.error.message = format!("`{}` ended with {exit}", process.command);
        }
        let stderr = String::from_utf8_lossy(&lock(&process.stderr)).trim().to_owned();
        if !stderr.is_empty() {
            failure.error.message += &format!(". It wrote:\n{stderr}");
        }
        failure
    }
}

async fn keep_tail(mut pipe: Reader, tail: Arc<Mutex<Vec<u8>>>, _reading: watch::Sender<()>) {
    let mut chunk = vec![0; 8192];
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        let mut tail = lock(&tail);
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}
