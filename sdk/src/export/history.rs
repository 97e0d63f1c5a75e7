//! Each request to a provider repeats the one before it and adds a few messages. Only those are parsed.

use std::sync::Mutex;

use super::{lock, parse, split_head};
use crate::Result;
use crate::chat::Message;
use crate::provider::ChatRequest;

/// A longer request is mostly pictures, which are quick to parse and dear to keep.
const MAX_KEPT: usize = 16 << 20;
/// What follows the last message, when the messages come last.
const END: &[u8] = b"]}}";

/// The last request, and its parameters' text up to [`END`].
#[derive(Default)]
pub struct History(Mutex<Option<(Vec<u8>, ChatRequest)>>);

impl History {
    pub fn read(&self, json: &[u8]) -> Result<ChatRequest> {
        let earlier = lock(&self.0).take();
        let open = split_head(json).and_then(|(.., params)| params.strip_suffix(END));
        let Some(open) = open.filter(|open| open.len() <= MAX_KEPT) else { return Ok(parse(json)?.params) };
        let (text, request) = match earlier.and_then(|earlier| extend(earlier, open)) {
            Some(extended) => extended,
            None => {
                let request: ChatRequest = parse(json)?.params;
                let last = request.messages.last().map(serde_json::to_vec).transpose()?;
                if !last.is_some_and(|last| open.ends_with(&last)) {
                    return Ok(request);
                }
                (open.into(), request)
            }
        };
        *lock(&self.0) = Some((text, request.clone()));
        Ok(request)
    }
}

fn extend((mut text, mut request): (Vec<u8>, ChatRequest), open: &[u8]) -> Option<(Vec<u8>, ChatRequest)> {
    let added = open.strip_prefix(text.as_slice())?;
    let list = [b"[", added.strip_prefix(b",")?, b"]"].concat();
    request.messages.extend(serde_json::from_slice::<Vec<Message>>(&list).ok()?);
    text.extend_from_slice(added);
    Some((text, request))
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
    for params in all.iter().flat_map(|first| all.iter().flat_map(move |second| [first, second])) {
        let json = format!(r#"{{"instance":1,"call":2,"params":{params}}}"#);
        assert_eq!(history.read(json.as_bytes()).ok(), serde_json::from_str(params).ok(), "{params}");
    }
}
