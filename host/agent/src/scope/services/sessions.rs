//! The `sessions` services: what was said in stored sessions.

use std::collections::VecDeque;

use brant_loader::{Served, ServiceCall};
use brant_sdk::agent::{PastMessage, PastMessages, ReadSession, SearchSessions};
use brant_sdk::wire::Method;
use brant_sdk::{Error, Result};
use brant_store::entry::Entry;
use brant_store::session::{Search, Session};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use crate::Scope;

const MAX_HITS: u32 = 100;

pub fn serve(scope: &Scope, call: &ServiceCall<'_>) -> Result<Served> {
    match call.method {
        SearchSessions::NAME => call.answer(|SearchSessions { words, after, before, limit }| {
            let hits = scope.app.sessions()?.search(&Search {
                words,
                after: after.map(|text| moment(&text, Time::MIN)).transpose()?,
                before: before.map(|text| moment(&text, Time::MAX)).transpose()?,
                except: scope.state.session_id.clone(),
                limit: limit.min(MAX_HITS),
            })?;
            let messages = hits.iter().map(|hit| message(scope, &hit.session, &hit.entry)).collect();
            Ok(PastMessages { messages, left_out: 0 })
        }),
        ReadSession::NAME => call.answer(|ReadSession { id, ends }| {
            let store = scope.app.sessions()?;
            let ends = ends as usize;
            let session = store.get(&id)?;
            let mut first = Vec::new();
            let mut last = VecDeque::new();
            let mut left_out = 0;
            for entry in store.entries_from(&id, 0)? {
                let entry = entry?;
                if !entry.user_sees() || entry.message.text().trim().is_empty() {
                    continue;
                }
                if first.len() < ends {
                    first.push(entry)
                } else {
                    last.push_back(entry)
                }
                if last.len() > ends {
                    last.pop_front();
                    left_out += 1;
                }
            }
            let messages = first.iter().chain(&last).map(|entry| message(scope, &session, entry)).collect();
            Ok(PastMessages { messages, left_out })
        }),
        unknown => Err(Error::unsupported(unknown)),
    }
}

/// A day alone means `time` on that day. With no offset, it is local time.
fn moment(text: &str, time: Time) -> Result<Timestamp> {
    let text = text.trim();
    let local = || {
        let has_time = text.contains(['T', 't', ' ']);
        let local = if has_time { text.parse::<DateTime>()? } else { text.parse::<Date>()?.to_datetime(time) };
        TimeZone::system().to_timestamp(local)
    };
    let parsed = text.parse().or_else(|_| local());
    parsed.map_err(|_| Error::invalid(format_args!("`{text}` is no date; write 2025-01-31 or 2025-01-31T09:30:00Z")))
}

fn message(scope: &Scope, session: &Session, entry: &Entry) -> PastMessage {
    let redact = |text: &str| scope.app.secrets.redact(text).to_string();
    PastMessage {
        session_id: session.id.clone(),
        session_name: redact(&session.name),
        working_dir: session.working_dir.clone(),
        created: entry.created.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
        role: entry.message.role,
        text: redact(&entry.message.text()),
    }
}
