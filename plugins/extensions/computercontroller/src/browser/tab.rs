//! One tab, driven by the DevTools protocol: JSON messages that end in NUL, over a pair of pipes.

use std::collections::{HashSet, VecDeque};
use std::io::Write;
use std::time::{Duration, Instant};

use brant_sdk::process::{Child, STDERR};
use brant_sdk::service::CheckAddress;
use brant_sdk::{Call, Context, Error, Result};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::console::Console;
use super::launch::{self, COMMANDS, REPLIES};

const REPLY_WAIT: Duration = Duration::from_secs(60);
const LOAD_WAIT: Duration = Duration::from_secs(15);
/// Shorter, as some pages keep a request open for as long as they are shown.
const FETCH_WAIT: Duration = Duration::from_secs(5);
/// The time that a page has to begin its answer to an action, or to what it has fetched.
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
    /// The requests of the page's scripts that have not ended.
    fetches: HashSet<String>,
    /// Why the rules last kept the top frame from an address.
    refusal: Option<Error>,
    /// Whether the next document of the top frame is one that the gate has seen.
    expects_document: bool,
    pub accepts_dialogs: bool,
    pub url: String,
    /// What happened that the page's text does not show.
    notes: Vec<String>,
    /// Kept apart from the notes, so that a talkative page crowds none of those out.
    console: Console,
    console_lines: Vec<String>,
    console_lines_left_out: usize,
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
            fetches: HashSet::new(),
            refusal: None,
            expects_document: false,
            accepts_dialogs: false,
            url: String::new(),
            notes: Vec::new(),
            console: Console::default(),
            console_lines: Vec::new(),
            console_lines_left_out: 0,
            is_lost: false,
        };
        tab.ask("Browser.setDownloadBehavior", json!({"behavior": "deny"}), call)?;
        // Asked of the browser and not of the page, this holds for other sites' frames and for new windows too.
        tab.ask("Fetch.enable", json!({"patterns": [{"urlPattern": "*"}]}), call)?;
        tab.frame = tab.ask("Target.createTarget", json!({"url": "about:blank"}), call)?["targetId"].take();
        let attach = json!({"targetId": tab.frame, "flatten": true});
        tab.session = tab.ask("Target.attachToTarget", attach, call)?["sessionId"].take();
        let screen = json!({"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        tab.ask("Emulation.setDeviceMetricsOverride", screen, call)?;
        tab.ask("Emulation.setFocusEmulationEnabled", json!({"enabled": true}), call)?;
        for domain in ["Page.enable", "Runtime.enable", "Network.enable"] {
            tab.ask(domain, json!({}), call)?;
        }
        Ok(tab)
    }

    pub fn navigate(&mut self, url: &str, call: &Call) -> Result<()> {
        self.expects_document = url.starts_with("file:");
        self.refusal = None;
        let reply = self.ask("Page.navigate", json!({"url": url}), call);
        self.expects_document = false;
        let reply = reply?;
        let Some(error) = reply["errorText"].as_str().filter(|error| !error.is_empty()) else { return Ok(()) };
        let error = self.refusal.take().unwrap_or_else(|| Error::other(error));
        self.take_notes();
        Err(error).context(format_args!("cannot load {url}"))
    }

    /// Lets the page react, and waits for what it has begun to load or fetch.
    pub fn settle(&mut self, call: &Call) -> Result<()> {
        let start = Instant::now();
        let mut quiet_since = start;
        loop {
            let was_busy = self.is_loading || !self.fetches.is_empty();
            let deadline = if self.is_loading {
                start + LOAD_WAIT
            } else if was_busy {
                start + FETCH_WAIT
            } else {
                quiet_since + REACTION_WAIT
            };
            if Instant::now() >= deadline || self.next(deadline, call)?.is_none() {
                break;
            }
            if was_busy {
                quiet_since = Instant::now();
            }
        }
        if self.is_loading || !self.fetches.is_empty() {
            self.note("The page is still loading.");
        }
        Ok(())
    }

    /// Fails if the rules forbid the page's present address, which a script can change without a request.
    pub fn check_address(&mut self, call: &Call) -> Result<()> {
        // The answer comes after every event that is still on its way.
        self.ask("Runtime.evaluate", json!({"expression": "0"}), call)?;
        if self.url.starts_with("http") {
            call.request(&CheckAddress { url: self.url.clone() })?;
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
        self.send_to(self.session.clone(), method, params, call)
    }

    /// With a null `session`, the command is for the browser itself.
    fn send_to(&mut self, session: Value, method: &str, params: Value, call: &Call) -> Result<u64> {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !session.is_null() {
            message["sessionId"] = session;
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
        match self.console.observe(event, params) {
            Some(line) if self.console_lines.len() < MAX_NOTES => self.console_lines.push(shortened(&line)),
            Some(_) => self.console_lines_left_out += 1,
            None => {}
        }
        match event {
            "Page.frameStartedLoading" if is_top => self.is_loading = true,
            "Page.frameStoppedLoading" if is_top => self.is_loading = false,
            "Page.frameNavigated" if params["frame"]["id"] == self.frame => {
                self.url = [text("/frame/url"), text("/frame/urlFragment")].concat();
                self.fetches.clear();
            }
            "Page.navigatedWithinDocument" if is_top => self.url = text("/url").into(),
            "Network.requestWillBeSent" if matches!(text("/type"), "Fetch" | "XHR" | "Script") && is_top => {
                self.fetches.insert(text("/requestId").into());
            }
            "Network.loadingFinished" | "Network.loadingFailed" => {
                self.fetches.remove(text("/requestId"));
            }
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
            "Fetch.requestPaused" => self.answer_request(params, call)?,
            "Inspector.targetCrashed" | "Inspector.detached" => return Err(self.lose("the page crashed or was closed")),
            _ => {}
        }
        Ok(())
    }

    /// The browser holds every request until it is let through or failed.
    fn answer_request(&mut self, paused: &Value, call: &Call) -> Result<()> {
        let id = &paused["requestId"];
        let url = paused["request"]["url"].as_str().unwrap_or_default();
        let is_document = paused["resourceType"] == "Document";
        let is_top_document = is_document && paused["frameId"] == self.frame;
        let refusal = if !url.starts_with("file:") {
            call.request(&CheckAddress { url: url.into() }).err()
        } else if !is_document || (is_top_document && self.is_seen_by_gate(url)) {
            None
        } else {
            // A local page could otherwise show any file, in a frame or by a link, behind the back of the gate.
            Some(Error::denied(format_args!("A page may not open a local file; `navigate` to {url}")))
        };
        let Some(refusal) = refusal else {
            return self.send_to(Value::Null, "Fetch.continueRequest", json!({"requestId": id}), call).map(drop);
        };
        self.note(&refusal.message);
        if is_top_document {
            self.refusal = Some(refusal);
        }
        self.send_to(Value::Null, "Fetch.failRequest", json!({"requestId": id, "errorReason": "Aborted"}), call)?;
        Ok(())
    }

    /// Whether a local document is the one that `navigate` asked for, or the one that is open.
    fn is_seen_by_gate(&mut self, url: &str) -> bool {
        std::mem::take(&mut self.expects_document) || self.url.split('#').next() == Some(url)
    }

    fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(shortened(note));
        }
    }

    /// All that has happened since the last time.
    pub fn take_notes(&mut self) -> Vec<String> {
        let mut notes = std::mem::take(&mut self.notes);
        notes.append(&mut self.console_lines);
        if let left_out @ 1.. = std::mem::take(&mut self.console_lines_left_out) {
            notes.push(format!("{left_out} more console messages or failed requests"));
        }
        notes
    }

    fn lose(&mut self, why: &str) -> Error {
        self.is_lost = true;
        Error::other(format_args!("{why}; `navigate` starts a new browser"))
    }
}

fn shortened(note: &str) -> String {
    note[..brant_sdk::text::floor_word_boundary(note, MAX_NOTE_BYTES)].into()
}
