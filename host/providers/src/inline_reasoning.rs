//! Reasoning that a model writes between tags at the start of its text, as servers with no parser for it pass it on.

use brant_sdk::chat::{Part, Text};
use brant_sdk::provider::{ChatEvent, Finish};
use serde_json::json;

/// Before a call, Nova and Claude say between these what the call is for. That is all their text, and is kept as such.
const LEAD_IN_TAGS: (&str, &str) = ("<thinking>", "</thinking>");
const TAGS: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    LEAD_IN_TAGS,
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];
/// The key of the opaque value that holds the tags.
const WRITTEN_BETWEEN: &str = "written_between";
/// How much blank text may come before the opening tag.
const MAX_LEADING_BYTES: usize = 256;

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    /// With the tag that ends it.
    Reasoning(&'static str),
    /// In the blank text before the answer.
    Between,
    Answer,
}

/// Sorts the pieces of a reply's text into reasoning and answer.
#[derive(Default)]
pub struct Splitter {
    place: Place,
    tags: Option<(&'static str, &'static str)>,
    /// What may be the start of a tag.
    held: String,
}

impl Splitter {
    /// Gives what can be shown now.
    pub fn push(&mut self, piece: &str) -> Vec<ChatEvent> {
        self.held += piece;
        let mut events = Vec::new();
        if let Place::Start = self.place {
            self.look_for_opening();
        }
        if let Place::Reasoning(closing) = self.place {
            events.push(ChatEvent::Reasoning { text: self.take_reasoning(closing) });
        }
        if let Place::Between = self.place {
            self.held = self.held.trim_start().into();
            if !self.held.is_empty() {
                self.place = Place::Answer;
            }
        }
        if let Place::Answer = self.place {
            events.push(ChatEvent::Text { text: std::mem::take(&mut self.held) });
        }
        events
    }

    /// What was still held when the reply ended.
    pub fn finish(&mut self) -> Option<ChatEvent> {
        let text = std::mem::take(&mut self.held);
        match self.place {
            _ if text.is_empty() => None,
            Place::Reasoning(_) => Some(ChatEvent::Reasoning { text }),
            _ => Some(ChatEvent::Text { text }),
        }
    }

    fn look_for_opening(&mut self) {
        let start = self.held.trim_start();
        self.tags = TAGS.into_iter().find(|(opening, _)| start.starts_with(opening));
        if let Some((opening, closing)) = self.tags {
            self.held = start[opening.len()..].into();
            self.place = Place::Reasoning(closing);
        } else if self.held.len() > MAX_LEADING_BYTES || !TAGS.iter().any(|(opening, _)| opening.starts_with(start)) {
            self.place = Place::Answer;
        }
    }

    fn take_reasoning(&mut self, closing: &str) -> String {
        if let Some((reasoning, rest)) = self.held.split_once(closing) {
            let reasoning = reasoning.into();
            self.held = rest.into();
            self.place = Place::Between;
            return reasoning;
        }
        let mut starts = closing.char_indices().map(|(length, _)| &closing[..length]).rev();
        let begun = starts.find(|start| self.held.ends_with(start)).unwrap_or_default();
        self.held.drain(..self.held.len() - begun.len()).collect()
    }
}

/// Makes a part of its own of the reasoning in a reply's first text.
pub fn separate(parts: &mut Vec<Part>, finish: Finish) {
    let has_reasoning = parts.iter().any(|part| matches!(part, Part::Reasoning(_)));
    let has_calls = parts.iter().any(|part| matches!(part, Part::ToolCall(_)));
    let Some(at) = parts.iter().position(|part| matches!(part, Part::Text(_))) else { return };
    let Part::Text(first) = &mut parts[at] else { return };
    let found = split_opened(&first.text).or_else(|| split_unopened(&first.text).filter(|_| !has_reasoning));
    let Some((tags, reasoning, answer)) = found else { return };
    // A whole reply that speaks of the tag, or that is a document with such a root, is an answer after all.
    let speaks_of_tag = reasoning.starts_with(' ') && !first.text.contains(tags.1);
    let is_document = answer.is_empty() && !has_calls && tags != TAGS[0];
    if (has_calls && tags == LEAD_IN_TAGS) || (finish == Finish::Stop && (speaks_of_tag || is_document)) {
        return;
    }
    first.text = answer;
    if *first == Text::default() {
        parts.remove(at);
    }
    parts.insert(at, Part::Reasoning(Text { text: reasoning, opaque: Some(json!({WRITTEN_BETWEEN: tags})) }));
}

/// Such reasoning as the model wrote it, which is how it must go back. None for any other reasoning.
pub fn as_written(reasoning: &Text) -> Option<String> {
    let tags = &reasoning.opaque.as_ref()?[WRITTEN_BETWEEN];
    Some([tags[0].as_str()?, &reasoning.text, tags[1].as_str()?].concat())
}

/// The tags, the reasoning and the answer.
type Split = ((&'static str, &'static str), String, String);

fn split_opened(text: &str) -> Option<Split> {
    let mut splitter = Splitter::default();
    let events = splitter.push(text);
    let tags = splitter.tags?;
    let mut reasoning = String::new();
    let mut answer = String::new();
    for event in events.into_iter().chain(splitter.finish()) {
        match event {
            ChatEvent::Reasoning { text } => reasoning += &text,
            ChatEvent::Text { text } => answer += &text,
            _ => {}
        }
    }
    Some((tags, reasoning, answer))
}

/// Some chat templates write the opening tag themselves. A closing tag in mid-line or in code is only being quoted.
fn split_unopened(text: &str) -> Option<Split> {
    let (opening, closing) = TAGS[0];
    let (reasoning, answer) = text.split_once(closing)?;
    let is_own_line = reasoning.ends_with('\n') && answer.starts_with('\n');
    let is_quoted = reasoning.contains(opening) || reasoning.matches("```").count() % 2 == 1;
    (is_own_line && !is_quoted).then(|| (("", closing), reasoning.into(), answer.trim_start().into()))
}

#[test]
fn a_text_is_split_the_same_wherever_its_pieces_end() {
    for (text, reasoning, answer) in [
        ("\n<think>a < b</thin</think>\n\nYes. <think>", "a < b</thin", "Yes. <think>"),
        ("◁think▷hm◁◁/think▷ok", "hm◁", "ok"),
        ("<think>never ends</", "never ends</", ""),
        ("<thin", "", "<thin"),
        ("[TODO] Use <think>x</think>", "", "[TODO] Use <think>x</think>"),
    ] {
        for (cut, _) in text.char_indices() {
            let mut splitter = Splitter::default();
            let mut events = [splitter.push(&text[..cut]), splitter.push(&text[cut..])].concat();
            events.extend(splitter.finish());
            let mut found = (String::new(), String::new());
            for event in events {
                match event {
                    ChatEvent::Reasoning { text } => found.0 += &text,
                    ChatEvent::Text { text } => found.1 += &text,
                    _ => {}
                }
            }
            assert_eq!(found, (reasoning.into(), answer.into()), "{text} at {cut}");
        }
    }
}
