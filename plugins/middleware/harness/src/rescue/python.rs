//! Llama's calls in Python's syntax: `[name(key="text"), other()]` and `name.call(key="text")`.

use serde_json::{Map, Value};

use super::formats::Parsed;
use super::{Written, is_name};

const MAX_DEPTH: usize = 32;

pub fn calls(text: &str) -> Parsed<'_> {
    let mut reader = Reader(text);
    let calls = if reader.take('[') { reader.list(']', Reader::call)? } else { vec![reader.call()?] };
    (!calls.is_empty()).then_some((calls, reader.0))
}

/// The text that is yet to be read.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn take(&mut self, sign: char) -> bool {
        self.0.trim_start().strip_prefix(sign).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        let (word, rest) =
            text.split_at(text.find(|c: char| !c.is_alphanumeric() && !"_.+-".contains(c)).unwrap_or(text.len()));
        self.0 = rest;
        word
    }

    /// Items with commas between them, up to `end`.
    fn list<T>(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if !self.take(',') {
                return self.take(end).then_some(items);
            }
        }
        Some(items)
    }

    fn call(&mut self) -> Option<Written> {
        let name = self.word().trim_end_matches(".call");
        if !is_name(name) || !self.take('(') {
            return None;
        }
        let argument = |reader: &mut Self| {
            let key = reader.word().to_owned();
            reader.take('=').then(|| Some((key, reader.value(0)?)))?
        };
        Some(Written {
            name: name.into(),
            arguments: self.list(')', argument)?.into_iter().collect(),
            is_untyped: false,
        })
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some(quote) = ['"', '\''].into_iter().find(|quote| self.take(*quote)) {
            return self.string(quote).map(Value::from);
        }
        if self.take('[') {
            return self.list(']', |reader| reader.value(depth + 1)).map(Value::from);
        }
        if self.take('{') {
            let field = |reader: &mut Self| {
                let key = reader.value(depth + 1)?.as_str()?.to_owned();
                reader.take(':').then(|| Some((key, reader.value(depth + 1)?)))?
            };
            return Some(self.list('}', field)?.into_iter().collect::<Map<_, _>>().into());
        }
        match self.word() {
            "None" => Some(Value::Null),
            word => serde_json::from_str(&word.to_lowercase()).ok(),
        }
    }

    fn string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        let mut characters = self.0.chars();
        loop {
            match characters.next()? {
                '\\' => match characters.next()? {
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    sign @ ('\\' | '"' | '\'') => text.push(sign),
                    // These stand for other characters, and no call is better than a wrong one.
                    'u' | 'U' | 'x' => return None,
                    other => text.extend(['\\', other]),
                },
                end if end == quote => break,
                other => text.push(other),
            }
        }
        self.0 = characters.as_str();
        Some(text)
    }
}
