//! A history, whoever wrote it, in the form that the strictest vendors take.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::value::RawValue;

use crate::chat::{Media, Message, Part, Role, ToolCall, ToolOutput};
use crate::{Content, Result};

const MAX_NAME: usize = 64;

/// Makes the roles alternate, from the user's to the user's, with no blank text. Tool outputs come in the order of
/// their calls, and ids and tool names are at most 64 of `a-z`, `A-Z`, `0-9`, `_` and `-`.
///
/// What a message becomes does not depend on later ones, so prompt caches stay valid.
pub fn alternate(messages: &mut Vec<Message>) {
    let mut turns: Vec<Message> = Vec::new();
    for mut message in messages.drain(..) {
        message.parts.retain_mut(tidy);
        match turns.last_mut() {
            _ if message.parts.is_empty() => {}
            Some(last) if last.role == message.role => last.parts.append(&mut message.parts),
            None if message.role == Role::Assistant => turns.extend([Message::user("Begin."), message]),
            _ => turns.push(message),
        }
    }
    if turns.last().is_none_or(|last| last.role == Role::Assistant) {
        turns.push(Message::user("Go on."));
    }
    for [calls, answers] in turns[1..].as_chunks_mut().0 {
        answers.parts.sort_by_cached_key(|part| match part {
            Part::ToolOutput(output) => calls.tool_calls().position(|call| call.id == output.id),
            _ => Some(usize::MAX),
        });
    }
    *messages = turns;
}

/// Moves the images in tool outputs to the end of their message, for formats whose outputs hold only text.
pub fn lift_images(messages: &mut [Message]) {
    lift_images_if(messages, |_| true);
}

/// As [`lift_images`], for the outputs that `is_text_only` picks.
pub fn lift_images_if(messages: &mut [Message], is_text_only: impl Fn(&ToolOutput) -> bool) {
    for message in messages {
        let mut lifted = Vec::new();
        for part in &mut message.parts {
            let Part::ToolOutput(output) = part else { continue };
            if !is_text_only(output) {
                continue;
            }
            for block in output.content.iter_mut().filter(|block| matches!(block, Content::Image { .. })) {
                let note = Content::text("(an image, shown below)");
                if let Content::Image { data, mime_type } = std::mem::replace(block, note) {
                    lifted.push(Part::text(format!("The image from {}:", output.name)));
                    lifted.push(Part::Image(Media { data, mime_type, name: None }));
                }
            }
        }
        message.parts.append(&mut lifted);
    }
}

/// A call's arguments, to be written as an object exactly as the model wrote them.
pub fn input(call: &ToolCall) -> Result<&RawValue> {
    Ok(serde_json::from_str(&call.arguments)?)
}

/// A call's id as nine letters and digits, which every vendor takes. The same id always gives the same.
pub fn short_id(id: &str) -> String {
    const LENGTH: usize = 9;
    const SIGNS: &[u8; 62] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if id.len() == LENGTH && id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return id.into();
    }
    let rests = std::iter::successors(Some(fingerprint(&id)), |rest| Some(rest / 62));
    rests.take(LENGTH).map(|rest| char::from(SIGNS[(rest % 62) as usize])).collect()
}

/// Mends a part, and says whether it is worth sending.
fn tidy(part: &mut Part) -> bool {
    match part {
        Part::Text(text) => return text.opaque.is_some() || !text.text.trim().is_empty(),
        Part::Unknown => return false,
        Part::ToolCall(call) => [&mut call.id, &mut call.name].into_iter().for_each(make_plain),
        Part::ToolOutput(output) => {
            [&mut output.id, &mut output.name].into_iter().for_each(make_plain);
            output.content.retain(|block| !matches!(block, Content::Text { text, .. } if text.trim().is_empty()));
            if output.content.is_empty() {
                output.content.push(Content::text("(no output)"));
            }
        }
        _ => {}
    }
    true
}

/// The hash keeps apart words that differed only in what is taken out.
fn make_plain(word: &mut String) {
    let allowed = |c: &char| c.is_ascii_alphanumeric() || ['_', '-'].contains(c);
    if word.is_empty() || word.len() > MAX_NAME || !word.chars().all(|c| allowed(&c)) {
        let start: String = word.chars().filter(allowed).take(20).collect();
        *word = format!("{start}_{:016x}", fingerprint(word));
    }
}

fn fingerprint(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_history_comes_out_strict() {
        let call = |id: &str| Part::ToolCall(ToolCall { id: id.into(), name: "t".into(), ..ToolCall::default() });
        let output = |id: &str, text: &str| {
            let content = vec![Content::text(text)];
            Part::ToolOutput(ToolOutput { id: id.into(), name: "t".into(), content, ..ToolOutput::default() })
        };
        let model = |parts| Message { role: Role::Assistant, parts };
        let user = |parts| Message { role: Role::User, parts };
        let mut messages = vec![
            model(vec![Part::text(" \n"), call("a:0"), call("b")]),
            user(vec![output("b", "\n")]),
            user(vec![output("a:0", "A")]),
            Message::assistant(""),
            Message::user("more"),
            Message::assistant("cut short"),
        ];
        alternate(&mut messages);
        let plain = format!("a0_{:016x}", fingerprint(&"a:0"));
        let expected = [
            Message::user("Begin."),
            model(vec![call(&plain), call("b")]),
            user(vec![output(&plain, "A"), output("b", "(no output)"), Part::text("more")]),
            Message::assistant("cut short"),
            Message::user("Go on."),
        ];
        assert_eq!(messages, expected);
    }
}
