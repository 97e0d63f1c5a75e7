//! One tab, driven by the DevTools protocol: JSON messages that end in NUL, over a pair of pipes.

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, STDERR};
use brant_sdk::{Call, Context, Error, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::launch::{self, COMMANDS, REPLIES};

const REPLY_WAIT: Duration = Duration::from_secs(60);
const LOAD_WAIT: Duration = Duration::from_secs(15);
/// The time that a page has to begin its answer to an action.
const REACTION_WAIT: Duration = Duration::from_millis(150);
const MAX_NOTES: usize = 20;
const MAX_NOTE_BYTES: usize = 500;
const MAX_STDERR_BYTES: usize = 2000;

pub struct Tab {
    child: Child,
    /// Removed after the browser has ended.
    _profile: TempDir,
    unfinished: Vec<u8>,
    messages: VecDeque<Value>,
    stderr: Vec<u8>,
    last_id: u64,
    /// The protocol's names for our attachment and for the top frame; null until there is a page.
    session: Value,
    frame: Value,
    is_loading: bool,
    /// Whether the next document of the top frame is one that the gate has seen.
    expects_document: bool,
    pub accepts_dialogs: bool,
    pub url: String,
    /// What happened that the page's text does not show.
    pub notes: Vec<String>,
    /// Set once the browser has ended or stopped answering.
    pub is_lost: bool,
}

impl Drop for Tab {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}

impl Tab {
    pub fn open(call: &Call) -> Result<Self> {
        let profile = TempDir::new().context("cannot make a folder for the browser")?;
        let mut tab = Self {
            child: launch::start(profile.path(), call)?,
            _profile: profile,
            unfinished: Vec::new(),
            messages: VecDeque::new(),
            stderr: Vec::new(),
            last_id: 0,
            session: Value::Null,
            frame: Value::Null,
            is_loading: false,
            expects_document: false,
            accepts_dialogs: false,
            url: String::new(),
            notes: Vec::new(),
            is_lost: false,
        };
        tab.ask("Browser.setDownloadBehavior", json!({"behavior": "deny"}), call)?;
        tab.frame = tab.ask("Target.createTarget", json!({"url": "about:blank"}), call)?["targetId"].take();
        let attach = json!({"targetId": tab.frame, "flatten": true});
        tab.session = tab.ask("Target.attachToTarget", attach, call)?["sessionId"].take();
        let screen = json!({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        tab.ask("Emulation.setDeviceMetricsOverride", screen, call)?;
        tab.ask("Emulation.setFocusEmulationEnabled", json!({"enabled": true}), call)?;
        tab.ask("Fetch.enable", json!({"patterns": [{"urlPattern": "file:*", "resourceType": "Document"}]}), call)?;
        for domain in ["Page.enable", "Runtime.enable"] {
            tab.ask(domain, json!({}), call)?;
        }
        Ok(tab)
    }

    pub fn navigate(&mut self, url: &str, call: &Call) -> Result<()> {
        self.expects_document = url.starts_with("file:");
        let reply = self.ask("Page.navigate", json!({"url": url}), call);
        self.expects_document = false;
        match reply?["errorText"].as_str().filter(|error| !error.is_empty()) {
            Some(error) => Err(Error::other(format_args!("cannot load {url}: {error}"))),
            None => Ok(()),
        }
    }

    /// Lets the page react, and load if it has begun to.
    pub fn settle(&mut self, call: &Call) -> Result<()> {
        let start = Instant::now();
        while self.next(start + if self.is_loading { LOAD_WAIT } else { REACTION_WAIT }, call)?.is_some() {}
        if self.is_loading {
            self.note("The page is still loading.");
        }
        Ok(())
    }

    /// Sends a command, and waits for its result.
    pub fn ask(&mut self, method: &str, params: Value, call: &Call) -> Result<Value> {
        let (id, deadline) = (self.send(method, params, call)?, Instant::now() + REPLY_WAIT);
        while let Some(mut message) = self.next(deadline, call)? {
            if message["id"] == id {
                return match message["error"]["message"].as_str() {
                    Some(error) => Err(Error::other(format_args!("the browser refused {method}: {error}"))),
                    None => Ok(message["result"].take()),
                };
            }
        }
        Err(self.lose(&format!("the page did not answer for {} s", REPLY_WAIT.as_secs())))
    }

    fn send(&mut self, method: &str, params: Value, call: &Call) -> Result<u64> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        // If the browser has ended, the next read says why.
        let _ = self.child.pipe(call, COMMANDS).write_all(format!("{message}\0").as_bytes());
        call.check_cancelled()?;
        Ok(self.last_id)
    }

    /// The next message, once any event in it is dealt with; none after `deadline`.
    fn next(&mut self, deadline: Instant, call: &Call) -> Result<Option<Value>> {
        loop {
            if let Some(message) = self.messages.pop_front() {
                self.observe(message["method"].as_str().unwrap_or_default(), &message["params"], call)?;
                return Ok(Some(message));
            }
            let Some(wait) = deadline.checked_duration_since(Instant::now()) else { return Ok(None) };
            let (received, bytes) = self.child.read(call, &[REPLIES, STDERR], true, Some(wait))?;
            match received.exit {
                Some(exit) if bytes.is_empty() => {
                    let stderr = String::from_utf8_lossy(&self.stderr).trim().to_owned();
                    return Err(self.lose(&format!("the browser ended with {exit} ({stderr})")));
                }
                _ if received.descriptor == STDERR => {
                    self.stderr.extend(bytes);
                    self.stderr.drain(..self.stderr.len().saturating_sub(MAX_STDERR_BYTES));
                }
                _ => bytes.split_inclusive(|byte| *byte == 0).for_each(|piece| self.take_in(piece)),
            }
        }
    }

    fn take_in(&mut self, piece: &[u8]) {
        self.unfinished.extend(piece);
        if let Some(whole) = self.unfinished.strip_suffix(&[0]) {
            self.messages.extend(serde_json::from_slice(whole).ok());
            self.unfinished.clear();
        }
    }

    fn observe(&mut self, event: &str, params: &Value, call: &Call) -> Result<()> {
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let is_top = params["frameId"] == self.frame;
        match event {
            "Page.frameStartedLoading" if is_top => self.is_loading = true,
            "Page.frameStoppedLoading" if is_top => self.is_loading = false,
            "Page.frameNavigated" if params["frame"]["id"] == self.frame => self.url = text("/frame/url").into(),
            "Page.windowOpen" => self.note(&format!("A new window was opened; `navigate` to {}", text("/url"))),
            "Page.javascriptDialogOpening" => {
                let accept = self.accepts_dialogs || matches!(text("/type"), "alert" | "beforeunload");
                let outcome = if accept { "Accepted" } else { "Without `confirm`, dismissed" };
                self.note(&format!("{outcome} a dialog: {}", text("/message")));
                let answer = json!({"accept": accept, "promptText": text("/defaultPrompt")});
                self.send("Page.handleJavaScriptDialog", answer, call)?;
            }
            "Runtime.exceptionThrown" => {
                self.note(&format!("Script error: {}", text("/exceptionDetails/exception/description")));
            }
            // A local page could otherwise show any file, in a frame or by a link, behind the back of the gate.
            "Fetch.requestPaused" => {
                let (id, url) = (&params["requestId"], text("/request/url"));
                if is_top && (std::mem::take(&mut self.expects_document) || url == self.url) {
                    self.send("Fetch.continueRequest", json!({"requestId": id}), call)?;
                } else {
                    self.note(&format!("A page may not open a local file; `navigate` to {url}"));
                    self.send("Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"}), call)?;
                }
            }
            "Inspector.targetCrashed" | "Inspector.detached" => return Err(self.lose("the page crashed or was closed")),
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(note[..note.floor_char_boundary(MAX_NOTE_BYTES)].into());
        }
    }

    fn lose(&mut self, why: &str) -> Error {
        self.is_lost = true;
        Error::other(format_args!("{why}; `navigate` starts a new browser"))
    }
}
