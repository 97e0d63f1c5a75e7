//! A request to the plugin under test, and the check of its reply.

use brant_sdk::testing::{RawReply, TestInstance};
use brant_sdk::wire::Method;
use brant_sdk::{Context, Result};
use serde_json::{Value, json};

use super::reply::{self, Answer};

/// A request that changes nothing.
#[derive(Clone)]
pub struct Probe {
    pub method: &'static str,
    pub request: Value,
    /// Whether the interface is useless without it.
    pub required: bool,
    pub fits: fn(Value) -> serde_json::Result<()>,
}

impl Probe {
    pub fn of<M: Method>(params: Value) -> Self {
        let fits = |result| serde_json::from_value::<M::Output>(result).map(drop);
        Self { method: M::NAME, request: json!({"params": params}), required: false, fits }
    }

    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub fn send(&self, instance: &TestInstance) -> Result<Answer> {
        self.judge(&instance.call_raw(self.method, self.request.clone()))
    }

    /// Holds a reply to the rules and to its schema.
    pub fn judge(&self, raw: &RawReply) -> Result<Answer> {
        let judged = reply::judge(self.method, raw);
        let fitted = judged.and_then(|answer| {
            answer.iter().cloned().try_for_each(self.fits).context("the result does not fit its schema")?;
            Ok(answer)
        });
        fitted.context(format_args!("`{}`", self.method))
    }
}
