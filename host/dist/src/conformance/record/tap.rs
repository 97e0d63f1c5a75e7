//! Host services that note what a provider reads and exchanges through them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use brant_base::sync::lock;
use brant_config::secrets::Secrets;
use brant_loader::{Served, ServiceCall, Services};
use brant_os::process::Launcher;
use brant_sdk::http::{HttpHead, OpenHttp, ReadHttp};
use brant_sdk::service::{GetSecret, GetSetting, Lookup};
use brant_sdk::sign_in::{GetCredential, GetToken};
use brant_sdk::wire::{Method, Reply};
use brant_sdk::{Error, Result};
use serde::de::DeserializeOwned;

use super::masking;
use crate::conformance::recording::{Body, Exchange, MAX_BYTES, Setup, bare_address};

#[derive(Default)]
pub struct Notes {
    pub setup: Setup,
    /// By their handles, which count up.
    pub exchanges: BTreeMap<u64, Exchange>,
}

pub struct Tap {
    pub services: Box<dyn Services>,
    pub secrets: Arc<Secrets>,
    pub notes: Arc<Mutex<Notes>>,
}

impl Services for Tap {
    fn serve(&self, call: &ServiceCall<'_>) -> Result<Served> {
        let served = self.services.serve(call);
        match &served {
            Ok(served) => self.note(call, served)?,
            Err(_) => self.note_failure(call),
        }
        served
    }

    fn sandbox(&self) -> Option<Launcher> {
        self.services.sandbox()
    }
}

impl Tap {
    fn note(&self, call: &ServiceCall<'_>, served: &Served) -> Result<()> {
        let notes = &mut *lock(&self.notes);
        match call.method {
            GetSetting::NAME => {
                let GetSetting { name } = params(call)?;
                notes.setup.settings.insert(name, result::<Lookup>(served)?.value);
            }
            GetSecret::NAME => {
                let GetSecret { name } = params(call)?;
                notes.setup.secrets.insert(name, result::<Lookup>(served)?.value.as_deref().map(masking::stand_in));
            }
            GetCredential::NAME => {
                let GetCredential { name } = params(call)?;
                if let Some(value) = result::<Lookup>(served)?.value {
                    notes.setup.credentials.insert(name, masking::stand_in(&value));
                }
            }
            OpenHttp::NAME => {
                let request: OpenHttp = params(call)?;
                masking::learn_from_request(&self.secrets, &request, call.blob);
                let head: HttpHead = result(served)?;
                let exchange = Exchange {
                    method: if request.method.is_empty() { "GET".into() } else { request.method },
                    address: bare_address(&request.url),
                    sent: serde_json::from_slice(call.blob).unwrap_or_default(),
                    status: head.status,
                    headers: head.headers.into_iter().collect(),
                    body: Body::default(),
                    is_cut: false,
                };
                notes.exchanges.insert(head.handle, exchange);
            }
            ReadHttp::NAME => {
                let ReadHttp { handle } = params(call)?;
                let Some(Exchange { body: Body(body), .. }) = notes.exchanges.get_mut(&handle) else { return Ok(()) };
                body.extend(&served.blob);
                if body.len() > MAX_BYTES {
                    return Err(Error::other(format_args!("a recording holds at most {} MB", MAX_BYTES >> 20)));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note_failure(&self, call: &ServiceCall<'_>) {
        let notes = &mut *lock(&self.notes);
        notes.setup.signed_out |= call.method == GetToken::NAME;
        if call.method == ReadHttp::NAME
            && let Ok(ReadHttp { handle }) = params(call)
            && let Some(exchange) = notes.exchanges.get_mut(&handle)
        {
            exchange.is_cut = true;
        }
    }
}

fn params<M: Method>(call: &ServiceCall<'_>) -> Result<M> {
    Ok(serde_json::from_str(call.params.get())?)
}

fn result<T: DeserializeOwned + Default>(served: &Served) -> Result<T> {
    Ok(serde_json::from_slice::<Reply<T>>(&served.json)?.result.unwrap_or_default())
}
