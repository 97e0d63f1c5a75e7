//! An instance of a provider, before a server that says what a recording holds.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_sdk::manifest::Setting;
use brant_sdk::provider::{ChatEvent, ChatRequest, ListModels};
use brant_sdk::testing::{HttpReply, HttpRequest, Plugin, TestHost, TestInstance};
use brant_sdk::wire::Reply;
use brant_sdk::{Context, Error, Result};
use serde_json::json;

use crate::conformance::probe::Probe;
use crate::conformance::recording::{Asked, Exchange, RecordedCall, Recording, bare_address};
use crate::conformance::reply::Answer;

/// One recorded call, and the plugin to play it to.
pub struct Stage<'a> {
    pub plugin: Plugin<'a>,
    /// Settings and secrets that replace the recorded ones.
    pub values: &'a BTreeMap<String, String>,
    pub recording: &'a Recording,
    pub call: &'a RecordedCall,
}

/// How the answers arrive.
#[derive(Clone, Copy)]
pub enum Delivery {
    Whole,
    ByteByByte,
    /// The last answer stops after so many bytes, with a broken connection or as if that were its end.
    Cut {
        length: usize,
        is_broken: bool,
    },
}

pub struct Played {
    pub answer: Answer,
    pub events: Vec<ChatEvent>,
}

pub struct Player<'a> {
    call: &'a RecordedCall,
    instance: TestInstance,
    server: Arc<Mutex<Server>>,
}

#[derive(Default)]
struct Server {
    /// Each under its [`route`], and given once.
    replies: Vec<(String, HttpReply)>,
    unexpected: Option<String>,
}

impl<'a> Stage<'a> {
    /// Plays the call to a new instance.
    pub fn play(&self, delivery: Delivery) -> Result<Played> {
        self.open()?.play(delivery)
    }

    pub fn open(&self) -> Result<Player<'a>> {
        let server = Arc::new(Mutex::new(Server::default()));
        let shared = server.clone();
        let host = self.host().server(move |request| lock(&shared).answer(request));
        let instance = host.open().context("`open` failed (if it needs a setting, pass --set NAME=VALUE)")?;
        Ok(Player { call: self.call, instance, server })
    }

    fn host(&self) -> TestHost {
        let Recording { provider, config, .. } = self.recording;
        let setup = &self.call.setup;
        let mut host = TestHost::new(self.plugin).interface(brant_sdk::provider::INTERFACE).id(provider);
        host = host.config(config.clone());
        // A provider file declares keys of its own.
        if !config.is_null() {
            let settings = setup.settings.keys().map(|name| (name, false));
            for (name, secret) in settings.chain(setup.secrets.keys().map(|name| (name, true))) {
                host = host.declare(Setting { name: name.clone(), secret, ..Setting::default() });
            }
        }
        for (name, value) in &setup.settings {
            if let Some(value) = value {
                host = host.setting(name, value);
            }
        }
        for (name, value) in &setup.secrets {
            if let Some(value) = value {
                host = host.secret(name, value);
            }
        }
        for (name, value) in &setup.credentials {
            host = host.credential(name, value);
        }
        for (name, value) in self.values {
            host = host.setting(name, value).secret(name, value);
        }
        if setup.signed_out { host.signed_out() } else { host }
    }
}

impl Player<'_> {
    pub fn play(&self, delivery: Delivery) -> Result<Played> {
        let exchanges = &self.call.exchanges;
        let mut replies = Vec::new();
        for (index, exchange) in exchanges.iter().enumerate() {
            let is_last = index + 1 == exchanges.len();
            replies.push((route(&exchange.method, &exchange.address), reply(exchange, delivery, is_last)));
        }
        *lock(&self.server) = Server { replies, unexpected: None };

        let probe = match &self.call.asked {
            Asked::Chat { request, .. } => Probe::of::<ChatRequest>(json!(request)),
            Asked::Models { .. } => Probe::of::<ListModels>(json!({})),
        };
        let raw = self.instance.call_raw(probe.method, probe.request.clone());
        let answer = probe.judge(&raw)?;
        if let Some(request) = &lock(&self.server).unexpected {
            return Err(Error::invalid(format_args!(
                "it sent {request}, for which the recording has no answer left; retrying is the host's job"
            )));
        }
        let events = raw
            .messages
            .iter()
            .filter_map(|message| serde_json::from_slice::<Reply<serde_json::Value>>(message).ok()?.event);
        Ok(Played { answer, events: events.filter_map(|event| serde_json::from_value(event).ok()).collect() })
    }
}

impl Server {
    fn answer(&mut self, request: &HttpRequest) -> HttpReply {
        let wanted = route(&request.method, &request.url);
        if let Some(index) = self.replies.iter().position(|(route, _)| *route == wanted) {
            return self.replies.remove(index).1;
        }
        self.unexpected.get_or_insert_with(|| format!("{} {}", request.method, bare_address(&request.url)));
        HttpReply::new(400, "this request is not in the recording")
    }
}

/// The method and the last part of the path. The rest may have held a secret, or be changed by `--set`.
fn route(method: &str, url: &str) -> String {
    format!("{method} {}", bare_address(url).trim_end_matches('/').rsplit('/').next().unwrap_or_default())
}

fn reply(exchange: &Exchange, delivery: Delivery, is_last: bool) -> HttpReply {
    let mut reply = HttpReply::new(exchange.status, "");
    for (name, value) in &exchange.headers {
        reply = reply.header(name, value);
    }
    let body = exchange.body.0.as_slice();
    let (reply, is_broken) = match delivery {
        Delivery::Cut { length, is_broken } if is_last => (reply.then(&body[..length]), is_broken),
        Delivery::ByteByByte => (body.iter().fold(reply, |reply, byte| reply.then([*byte])), exchange.is_cut),
        _ => (reply.then(body), exchange.is_cut),
    };
    if is_broken { reply.then_cut() } else { reply }
}
