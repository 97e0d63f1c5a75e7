//! Each request to a provider repeats the one before it and adds a few messages. Only those are parsed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::{lock, parse, split_head};
use crate::Result;
use crate::chat::Message;
use crate::provider::ChatRequest;
use crate::transcript::SharedRequest;

/// A longer request is mostly pictures, which are quick to parse and dear to keep.
const MAX_KEPT: usize = 16 << 20;
/// What follows the last message, when the messages come last.
const END: &[u8] = b"]}}";

#[derive(Default)]
pub struct History {
    /// The last request, and its parameters' text up to [`END`].
    last: Mutex<Option<(Vec<u8>, SharedRequest)>>,
    next_series: AtomicU64,
}

impl History {
    pub fn read(&self, json: &[u8]) -> Result<SharedRequest> {
        let earlier = lock(&self.last).take();
        let whole = || parse::<ChatRequest>(json).map(|request| SharedRequest::from(request.params));
        let open = split_head(json).and_then(|(.., params)| params.strip_suffix(END));
        let Some(open) = open.filter(|open| open.len() <= MAX_KEPT) else { return whole() };
        let (text, request) = match earlier.and_then(|earlier| extend(earlier, open)) {
            Some(extended) => extended,
            None => {
                let mut request = whole()?;
                let last = request.messages.last().map(serde_json::to_vec).transpose()?;
                if !last.is_some_and(|last| open.ends_with(&last)) {
                    return Ok(request);
                }
                request.series = Some(self.next_series.fetch_add(1, Ordering::Relaxed));
                (open.into(), request)
            }
        };
        *lock(&self.last) = Some((text, request.clone()));
        Ok(request)
    }
}

fn extend((mut text, mut shared): (Vec<u8>, SharedRequest), open: &[u8]) -> Option<(Vec<u8>, SharedRequest)> {
    let added = open.strip_prefix(text.as_slice())?;
    let list = [b"[", added.strip_prefix(b",")?, b"]"].concat();
    Arc::make_mut(&mut shared.request).messages.extend(serde_json::from_slice::<Vec<Message>>(&list).ok()?);
    text.extend_from_slice(added);
    Some((text, shared))
}

#[test]
fn a_request_reads_the_same_whatever_came_before_it() {
    let [a, b] = ["a", "b"].map(|text| serde_json::to_string(&Message::user(text)).unwrap());
    let all = [
        format!(r#"{{"model":"m","messages":[{a}]}}"#),
        format!(r#"{{"model":"m","messages":[{a},{b}]}}"#),
        format!(r#"{{"model":"m","messages":[{a},{b},{a}]}}"#),
        format!(r#"{{"model":"n","messages":[{a},{b}]}}"#),
        format!(r#"{{"model":"m","messages":[{a},{b}],"tools":[{{"name":"t"}}]}}"#),
        format!(r#"{{"model":"m","messages":[{a},{b}],"tools":[{{"name":"t"}},{{"name":"u"}}]}}"#),
        format!(r#"{{"model":"m","messages":[{a},7]}}"#),
        r#"{"model":"m","messages":[]}"#.into(),
    ];
    let history = History::default();
    // Calls can overlap, and a later request must not change one that is still in use.
    let mut in_use = Vec::new();
    for params in all.iter().flat_map(|first| all.iter().flat_map(move |second| [first, second])) {
        let json = format!(r#"{{"instance":1,"call":2,"params":{params}}}"#);
        in_use.push((params, history.read(json.as_bytes()).ok()));
    }
    for (params, request) in in_use {
        assert_eq!(request.as_deref(), serde_json::from_str(params).ok().as_ref(), "{params}");
    }
}
