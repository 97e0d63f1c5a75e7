//! Reads an export in JSON or YAML, or goose's old JSON lines, one message at a time.

use std::fmt;
use std::io::{self, BufRead};
use std::path::Path;

use brant_base::files;
use brant_sdk::{Error, Result};
use serde::Deserialize;
use serde::de::{self, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::Conversation;
use crate::session::input::Input;
use crate::session::spool::Staged;

const LIST: &str = "conversation";

pub fn read_file(input: &mut Input, scratch: &Path) -> Result<Staged> {
    let mut conversation = Conversation::new(scratch);
    let document = match input.first_byte()? {
        Some((_, b'{')) => json(input, &mut conversation)?,
        Some((_, b'[')) => serde_json::from_reader(input.reader()?)?,
        _ => match block_yaml(input, &mut conversation)? {
            Some(document) => document,
            None => {
                conversation = Conversation::new(scratch);
                any_yaml(input, &mut conversation)?
            }
        },
    };
    if !document[LIST].is_array() {
        return Err(Error::invalid("this is not an exported session: it has no `conversation` list"));
    }
    conversation.finish(&document)
}

fn json(input: &mut Input, conversation: &mut Conversation) -> Result<Value> {
    let mut reader = serde_json::Deserializer::from_reader(input.reader()?);
    let mut document = reader.deserialize_map(Document(conversation))?;
    // goose once wrote the session on the first line, and a message on each of the others.
    let is_head = document.get("working_dir").is_some() && document.get(LIST).is_none();
    for message in reader.into_iter::<Value>() {
        let message = message?;
        if !is_head {
            return Err(Error::invalid("these JSON lines are not a kind of session that can be imported"));
        }
        conversation.add(&message);
        document[LIST] = Value::Array(Vec::new());
    }
    Ok(document)
}

struct Document<'a>(&'a mut Conversation);

impl<'de> Visitor<'de> for Document<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a session")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = map.next_key::<String>()? {
            if key == LIST && fields.contains_key(LIST) {
                return Err(de::Error::duplicate_field(LIST));
            }
            let value = if key == LIST { map.next_value_seed(Messages(self.0))? } else { map.next_value()? };
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

struct Messages<'a>(&'a mut Conversation);

impl<'de> serde::de::DeserializeSeed<'de> for Messages<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Messages<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a `conversation` list")
    }

    /// A row of `session list` has this.
    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<Value, A::Error> {
        while let Some(message) = messages.next_element()? {
            self.0.add(&message);
        }
        Ok(Value::Array(Vec::new()))
    }
}

/// The parser reads all that it is given before it gives anything, so here it gets each item of the list apart.
/// None if the list is not laid out as in an export, or a piece cannot be read alone.
fn block_yaml(input: &mut Input, conversation: &mut Conversation) -> Result<Option<Value>> {
    let mut lines = input.reader()?.lines().peekable();
    let mut rest = String::new();
    while let Some(line) = lines.next_if(|line| line.as_ref().is_ok_and(|line| line.trim_end() != "conversation:")) {
        rest.extend([&line?, "\n"]);
    }
    lines.next().transpose()?;
    let Some(Ok(first)) = lines.peek() else { return Ok(None) };
    let indent = " ".repeat(first.len() - first.trim_start_matches(' ').len());
    let starts_item = |line: &io::Result<String>| {
        line.as_ref().is_ok_and(|line| line.strip_prefix(&indent).is_some_and(|text| text.starts_with("- ")))
    };
    let goes_on = |line: &io::Result<String>| {
        let is_within = |line: &String| line.strip_prefix(&indent).is_some_and(|text| text.starts_with(' '));
        line.as_ref().is_ok_and(|line| is_within(line) || line.trim_ascii().is_empty())
    };
    if !lines.peek().is_some_and(starts_item) {
        return Ok(None);
    }
    while let Some(first) = lines.next_if(starts_item) {
        let mut item = first? + "\n";
        while let Some(line) = lines.next_if(goes_on) {
            item.extend([&line?, "\n"]);
        }
        let Ok([message]) = yaml::<[Value; 1]>(&item) else { return Ok(None) };
        conversation.add(&message);
    }
    rest += "conversation: []\n";
    for line in lines {
        rest.extend([&line?, "\n"]);
    }
    Ok(yaml_document(&rest).ok())
}

fn any_yaml(input: &mut Input, conversation: &mut Conversation) -> Result<Value> {
    let document = yaml_document(&io::read_to_string(input.reader()?)?)?;
    for message in document[LIST].as_array().into_iter().flatten() {
        conversation.add(message);
    }
    Ok(document)
}

/// Of two lists, as in exports that were joined, a `Value` would keep only the last.
fn yaml_document(text: &str) -> Result<Value> {
    #[derive(Deserialize)]
    struct OneList {
        #[serde(rename = "conversation")]
        _list: Option<IgnoredAny>,
    }

    let document: Value = yaml(text)?;
    if document[LIST].is_array() {
        serde_yaml::from_str::<OneList>(text).map_err(Error::invalid)?;
    }
    Ok(document)
}

fn yaml<T: DeserializeOwned>(text: &str) -> Result<T> {
    files::check_size(text, Path::new("YAML"))?;
    serde_yaml::from_str(text).map_err(Error::invalid)
}
