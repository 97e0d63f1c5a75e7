//! The test host's end of the ABI: it numbers and cancels calls, and answers service requests.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::web::Web;
use super::{RawReply, TestHost};
use crate::export::lock;
use crate::ffi::{HostHandle, Packet, Put, abi};
use crate::guard::Judgement;
use crate::http::{CloseHttp, OpenHttp, ReadHttp};
use crate::manifest::{Manifest, Setting};
use crate::service::{
    AskGate, AskUser, CheckAddress, GetBundles, GetHostInfo, GetSecret, GetSetting, GetState, GetWithheld, Log,
    MaskText, Progress, ReadBuffer, State, ToolsChanged,
};
use crate::sign_in::{
    GetCredential, GetToken, LockCredentials, ShowSignIn, SignInWithOAuth, StoreCredential, UnlockCredentials,
};
use crate::wire::{Cancel, Method, Request};
use crate::{Error, ErrorKind, Result};

/// Past this, a call's sink says stop.
const MAX_CALL_BYTES: usize = 256 << 20;
const OPEN_TO_ALL: [&str; 4] = ["host", "setting", "secret", "state"];

pub(super) struct FakeServices {
    pub host: TestHost,
    manifest: Manifest,
    handle: HostHandle,
    instance: u64,
    /// Whether each running call is cancelled. Call 0 stands for the instance itself.
    running: Mutex<BTreeMap<u64, bool>>,
    changed: Condvar,
    pub web: Mutex<Web>,
    pub events: Mutex<Vec<Value>>,
    pub asked: Mutex<Vec<(String, Value)>>,
    pub refusals: Mutex<Vec<String>>,
}

impl FakeServices {
    pub fn new(host: TestHost, manifest: Manifest) -> Arc<Self> {
        Arc::new_cyclic(|services: &std::sync::Weak<Self>| {
            let services = services.clone();
            let handle = HostHandle::leak(move |method, request, put| {
                services.upgrade().ok_or_else(Error::cancelled)?.serve(method, request, put)
            });
            Self {
                host,
                manifest,
                handle,
                instance: next_number(),
                running: Mutex::new([(0, false)].into()),
                changed: Condvar::new(),
                web: Mutex::default(),
                events: Mutex::default(),
                asked: Mutex::default(),
                refusals: Mutex::default(),
            }
        })
    }

    pub fn call(&self, method: &str, mut request: Value) -> RawReply {
        let call = next_number();
        request["instance"] = self.instance.into();
        request["call"] = call.into();
        lock(&self.running).insert(call, false);
        let request = request.to_string();
        let mut messages = Vec::new();
        let mut bytes = 0;
        let status = self.host.table.call(self.handle, method, Packet::json(request.as_bytes()), &mut |message| {
            bytes += message.json.len().max(64);
            if bytes <= MAX_CALL_BYTES {
                messages.push(message.json.to_vec());
            }
            bytes <= MAX_CALL_BYTES && !self.is_cancelled(call)
        });
        lock(&self.running).remove(&call);
        self.changed.notify_all();
        RawReply { status, messages, overflowed: bytes > MAX_CALL_BYTES }
    }

    pub fn cancel_all(&self) {
        let calls: Vec<_> = lock(&self.running).keys().copied().filter(|call| *call != 0).collect();
        for call in calls {
            self.cancel(call);
        }
    }

    /// Ends the service requests that belong to no call.
    pub fn shut(&self) {
        self.mark_cancelled(0);
    }

    pub fn is_shut(&self) -> bool {
        self.is_cancelled(0)
    }

    fn cancel(&self, call: u64) {
        self.mark_cancelled(call);
        // From another thread, as the ABI promises: the call's own may hold a lock.
        std::thread::scope(|scope| {
            scope.spawn(|| self.call(Cancel::NAME, json!({"params": Cancel { call }})));
        });
    }

    fn mark_cancelled(&self, call: u64) {
        lock(&self.running).entry(call).and_modify(|cancelled| *cancelled = true);
        self.changed.notify_all();
    }

    fn is_cancelled(&self, call: u64) -> bool {
        has_ended(&lock(&self.running), call)
    }

    fn serve(&self, method: &str, request: Packet<'_>, put: Put<'_>) -> Result<i32> {
        let Request::<Value> { call, params, .. } = serde_json::from_slice(request.json)?;
        lock(&self.asked).push((method.into(), params.clone()));
        let group = method.split('/').next().unwrap_or_default();
        if group == "sign_in" {
            if self.host.open.interface != crate::provider::INTERFACE {
                return Err(self.refuse("`sign_in` is for providers, and this is not one".into()));
            }
        } else if !OPEN_TO_ALL.contains(&group) && !self.manifest.needs.services.iter().any(|service| service == group)
        {
            return Err(self.refuse(format!("`{group}` is not listed under `needs.services`")));
        }
        if call != 0 && self.host.cancel_at.as_deref() == Some(method) {
            self.cancel(call);
        }
        // What never waits is served to the end, so that a cancelled call can tidy up.
        if self.is_cancelled(call) && !OPEN_TO_ALL.contains(&group) && method != CloseHttp::NAME {
            return Err(Error::cancelled());
        }
        let (result, blob) = match self.host.services.get(method) {
            Some(service) => service(params, request.blob)?,
            None if method == ReadHttp::NAME => (json!({}), self.read_http(call, serde_json::from_value(params)?)?),
            None => (self.answer(method, params, request.blob)?, Vec::new()),
        };
        put(Packet { json: json!({"result": result}).to_string().as_bytes(), blob: &blob });
        Ok(abi::OK)
    }

    fn answer(&self, method: &str, mut params: Value, blob: &[u8]) -> Result<Value> {
        let name = params["name"].as_str().unwrap_or_default();
        Ok(match method {
            GetHostInfo::NAME => serde_json::to_value(&self.host.info)?,
            GetBundles::NAME => json!({"bundles": []}),
            GetSetting::NAME => json!({"value": self.setting(name)?}),
            GetSecret::NAME => json!({"value": self.secret(name)?}),
            GetToken::NAME if !self.host.is_signed_in => {
                return Err(Error::new(ErrorKind::Auth, "you are not signed in"));
            }
            GetToken::NAME if params["refused"].is_string() => json!({"token": "renewed-test-token"}),
            GetToken::NAME => json!({"token": "test-token"}),
            GetCredential::NAME => json!({"value": lock(&self.host.credentials).get(name)}),
            StoreCredential::NAME => {
                let mut credentials = lock(&self.host.credentials);
                match params["value"].as_str() {
                    Some(value) => credentials.insert(name.into(), value.into()),
                    None => credentials.remove(name),
                };
                json!({})
            }
            SignInWithOAuth::NAME | ShowSignIn::NAME | LockCredentials::NAME | UnlockCredentials::NAME => json!({}),
            GetWithheld::NAME => json!({"paths": []}),
            MaskText::NAME => json!({"text": params["text"]}),
            GetState::NAME => json!({"value": *lock(&self.host.state)}),
            State::NAME => {
                *lock(&self.host.state) = params["value"].take();
                json!({})
            }
            AskGate::NAME => json!(Judgement::allow()),
            CheckAddress::NAME => json!({}),
            OpenHttp::NAME => json!(self.open_http(serde_json::from_value(params)?, blob)?),
            CloseHttp::NAME | Log::NAME | Progress::NAME | ToolsChanged::NAME => json!({}),
            AskUser::NAME => json!({"accepted": false}),
            ReadBuffer::NAME => json!({"text": null}),
            _ => return Err(Error::unsupported(method)),
        })
    }

    fn declared(&self, name: &str) -> Option<&Setting> {
        self.host.keys.iter().chain(&self.manifest.settings).find(|setting| setting.name == name)
    }

    fn setting(&self, name: &str) -> Result<Option<String>> {
        match self.declared(name).filter(|setting| !setting.secret) {
            Some(setting) => Ok(self.host.settings.get(name).or(setting.default.as_ref()).cloned()),
            None => Err(self.refuse(format!("the setting `{name}` is not declared"))),
        }
    }

    fn secret(&self, name: &str) -> Result<Option<String>> {
        let listed = self.manifest.needs.secrets.iter().any(|secret| secret == name);
        if !listed && !self.declared(name).is_some_and(|setting| setting.secret) {
            return Err(self.refuse(format!("the secret `{name}` is not declared")));
        }
        Ok(self.host.secrets.get(name).cloned())
    }

    fn open_http(&self, open: OpenHttp, body: &[u8]) -> Result<crate::http::HttpHead> {
        let setting = |name: &str| self.host.settings.get(name).or(self.declared(name)?.default.as_ref()).cloned();
        if !super::web::is_covered(&open.url, &self.manifest.needs.hosts, setting) {
            return Err(self.refuse(format!("{} is not covered by `needs.hosts`", open.url)));
        }
        let request = super::HttpRequest::new(open, body);
        lock(&self.web).requests.push(request.clone());
        let queued = lock(&self.host.replies).pop_front();
        match queued.or_else(|| self.host.server.as_ref().map(|answer| answer(&request))) {
            Some(reply) => Ok(lock(&self.web).start(reply)),
            None => Err(Error::other(format_args!("the test has no reply for {} {}", request.method, request.url))),
        }
    }

    fn read_http(&self, call: u64, ReadHttp { handle }: ReadHttp) -> Result<Vec<u8>> {
        let next = lock(&self.web).read(handle);
        next.unwrap_or_else(|| {
            drop(self.changed.wait_while(lock(&self.running), |running| !has_ended(running, call)));
            Err(Error::cancelled())
        })
    }

    fn refuse(&self, reason: String) -> Error {
        let error = Error::denied(format_args!("{reason} in the manifest of {}", self.manifest.name));
        lock(&self.refusals).push(error.message.clone());
        error
    }
}

/// A request that names no running call belongs to the instance.
fn has_ended(running: &BTreeMap<u64, bool>, call: u64) -> bool {
    running.get(&call).or(running.get(&0)).is_some_and(|cancelled| *cancelled)
}

/// Tests share one library, so instances and calls are numbered across all of them.
pub(super) fn next_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}
