//! Middleware that gives the model `[customer-1]` for each customer id, and turns that back in its replies.
//!
//! The user, the tools and the log have the real ids. Its high `order` puts it next to the model, so that it also
//! covers what other middleware adds. It is `required`, so no request goes out without it.
#![forbid(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::middleware::{OnReply, OnRequest, ReplyChange, RequestChange};
use brant_sdk::service::{GetState, State};
use brant_sdk::{Call, Context, Host, Middleware, Open, Result};
use regex::{Captures, Regex};

brant_sdk::export!(include_str!("../manifest.json"), middleware: Redact);

struct Redact {
    id: Regex,
    stand_in: Regex,
    /// The ids so far. The first is `[customer-1]`.
    ids: Mutex<Vec<String>>,
}

impl Middleware for Redact {
    fn open(host: &Host, _: Open) -> Result<Self> {
        let pattern = host.setting("REDACT_PATTERN")?.unwrap_or_default();
        // They are kept with the session, so that a stand-in means the same after a resume or a crash.
        let ids: Option<Vec<String>> = serde_json::from_value(host.request(&GetState {})?.value)?;
        Ok(Self {
            id: Regex::new(&pattern).context("REDACT_PATTERN")?,
            stand_in: Regex::new(r"\[customer-([0-9]+)\]").context("the stand-in")?,
            ids: Mutex::new(ids.unwrap_or_default()),
        })
    }

    fn request(&self, call: &Call, request: OnRequest) -> Result<RequestChange> {
        let mut ids = self.ids();
        let known = ids.len();
        let change = request.edit_text(|text| self.hide(text, &mut ids));
        if ids.len() > known {
            call.request(&State { value: ids.as_slice().into() })?;
        }
        Ok(change)
    }

    fn reply(&self, _: &Call, OnReply { mut message, .. }: OnReply) -> Result<ReplyChange> {
        let ids = self.ids();
        let has_changed = message.edit_text(|text| self.restore(text, &ids));
        Ok(ReplyChange { message: has_changed.then_some(message), ..ReplyChange::default() })
    }
}

impl Redact {
    fn hide(&self, text: &str, ids: &mut Vec<String>) -> String {
        let stand_in = |found: &Captures<'_>| {
            let position = ids.iter().position(|id| *id == found[0]).unwrap_or_else(|| {
                ids.push(found[0].into());
                ids.len() - 1
            });
            format!("[customer-{}]", position + 1)
        };
        self.id.replace_all(text, stand_in).into_owned()
    }

    fn restore(&self, text: &str, ids: &[String]) -> String {
        let id = |found: &Captures<'_>| {
            let (whole, [number]) = found.extract();
            let id = number.parse::<usize>().ok().and_then(|number| ids.get(number.checked_sub(1)?));
            id.map_or(whole, String::as_str).to_owned()
        };
        self.stand_in.replace_all(text, id).into_owned()
    }

    fn ids(&self) -> MutexGuard<'_, Vec<String>> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[test]
fn ids_go_out_as_stand_ins_and_come_back_after_a_resume() -> Result<()> {
    use brant_sdk::chat::Message;
    use brant_sdk::testing::TestHost;

    let redact = TestHost::new(PLUGIN).open()?;
    let sent = redact.request(vec![Message::user("CUST-77 and CUST-5, then CUST-77")])?;
    assert_eq!(sent, [Message::user("[customer-1] and [customer-2], then [customer-1]")]);

    let resumed = TestHost::new(PLUGIN).state(redact.state()).open()?;
    let reply = resumed.reply("[customer-2], [customer-1] and [customer-9]")?;
    assert_eq!(reply.message, Some(Message::assistant("CUST-5, CUST-77 and [customer-9]")));
    Ok(())
}
