//! Texts that go with a message of the user's. Each lies in a frame, so that the model can tell it from their words.

use std::borrow::Cow;

use brant_sdk::chat::{Message, Part};
use percent_encoding::percent_decode_str;

/// The tag, and the start of its one attribute.
struct Frame(&'static str, &'static str);

const RESOURCE: Frame = Frame("attachment", "<attachment uri=\"");
const DESCRIBED: Frame = Frame("attached", "<attached what=\"");

impl Frame {
    fn around(&self, label: &str, text: &str) -> Part {
        let Self(tag, opening) = self;
        let inner = format!("{label}\">\n{text}");
        // The text must not be able to end its own frame, and go on in the user's name.
        let mut pieces = inner.split("</");
        let mut framed = format!("{opening}{}", pieces.next().unwrap_or_default());
        for piece in pieces {
            let closes = piece.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag));
            framed.extend([if closes { "<\\/" } else { "</" }, piece]);
        }
        Part::text(format!("{framed}\n</{tag}>"))
    }

    /// The label and the text.
    fn open<'a>(&self, framed: &'a str) -> Option<(&'a str, String)> {
        let Self(tag, opening) = self;
        let inner = framed.strip_prefix(opening)?.strip_suffix('>')?.strip_suffix(tag)?.strip_suffix("\n</")?;
        let (label, text) = inner.split_once("\">\n")?;
        Some((label, text.replace(&format!("<\\/{tag}"), &format!("</{tag}"))))
    }
}

pub struct Attachment {
    /// None for one that the host has attached.
    pub uri: Option<String>,
    /// A file's name, or else what it is.
    pub name: String,
    pub text: String,
}

/// A text that a client has attached.
pub fn resource(uri: &str, text: &str) -> Part {
    RESOURCE.around(&uri.replace('"', "%22").replace('\n', "%0A"), text)
}

/// A text that the host attaches, such as "the file a.txt".
pub fn described(what: &str, text: &str) -> Part {
    let quoted = format!("{what:?}");
    DESCRIBED.around(&quoted[1..quoted.len() - 1], text)
}

/// Whether [`described`] has made it.
pub fn is_described(part: &Part) -> bool {
    matches!(part, Part::Text(text) if text.text.starts_with(DESCRIBED.1))
}

/// None if `text` is in no frame.
pub fn read(text: &str) -> Option<Attachment> {
    if let Some((uri, text)) = RESOURCE.open(text) {
        let name = percent_decode_str(uri.rsplit('/').next().unwrap_or(uri)).decode_utf8_lossy().into();
        return Some(Attachment { uri: Some(uri.into()), name, text });
    }
    let (what, text) = DESCRIBED.open(text)?;
    let what = serde_json::from_str(&format!("\"{what}\"")).unwrap_or_else(|_| what.to_owned());
    Some(Attachment { uri: None, name: what.strip_prefix("the file ").unwrap_or(&what).into(), text })
}

/// The words of `message`, without what is attached.
pub fn words(message: &Message) -> String {
    let texts = message.parts.iter().filter_map(|part| match part {
        Part::Text(text) if read(&text.text).is_none() => Some(text.text.as_str()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

/// The name of each thing that is attached.
pub fn names(message: &Message) -> Vec<Cow<'_, str>> {
    let names = message.parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(read(&text.text)?.name.into()),
        Part::Image(media) => Some(media.name.as_deref().unwrap_or("Picture").into()),
        Part::Document(media) => Some(media.name.as_deref().unwrap_or("Document").into()),
        _ => None,
    });
    names.collect()
}

/// What stands for `message` in a title or a list: its words or, if it has none, the names of what is attached.
pub fn words_or_names(message: &Message) -> String {
    let words = words(message);
    if words.trim().is_empty() { names(message).join(", ") } else { words }
}
