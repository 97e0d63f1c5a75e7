//! A rendered recipe with a numbered slot in place of whatever an expression gave.
//!
//! Only the skeleton goes through the YAML parser, and the slots are filled in its strings afterwards.
//! So no value can change the recipe's structure, and none needs escaping.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use brant_base::files;
use brant_config::settings::line_of;
use minijinja::{OutputSpan, OutputSpanKind};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use serde_yaml::Value as Yaml;

use super::Problem;

/// Characters for private use, which no text that is rendered holds.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    /// Stands on both sides of a slot's number.
    slot: char,
    /// A space that `indent` added.
    pub pad: char,
    /// What an empty value renders to, as the engine tells nothing of an expression that gave nothing.
    pub empty: char,
}

impl Marks {
    pub fn absent_from(texts: &[&str]) -> Self {
        let private = '\u{f0000}'..='\u{10fffd}';
        let used: std::collections::HashSet<_> = texts
            .iter()
            .filter(|text| !text.is_ascii())
            .flat_map(|it| it.chars())
            .filter(|c| private.contains(c))
            .collect();
        let mut free = private.filter(|c| !used.contains(c));
        let mut next = || free.next().unwrap_or('\u{e000}');
        Self { slot: next(), pad: next(), empty: next() }
    }
}

#[derive(Default)]
pub struct Skeleton {
    file: String,
    yaml: String,
    slots: Vec<Slot>,
    /// Where in `yaml` each piece of a source begins, with its file and line.
    origins: Vec<(usize, String, usize)>,
    marks: Marks,
}

struct Slot {
    text: String,
    /// How many bytes stand before it on its line of the skeleton.
    column: usize,
    /// Whether it stands without quotes.
    is_bare: bool,
}

/// Part of a string of the recipe.
pub enum Piece<'a> {
    /// What the author wrote.
    Text(&'a str),
    /// What an expression gave.
    Value(String),
}

impl Skeleton {
    pub fn new(file: &str, output: &str, spans: &[OutputSpan], marks: Marks) -> Self {
        let mut skeleton = Self { file: file.into(), marks, ..Self::default() };
        let mut line_start = 0;
        for span in spans {
            skeleton.origins.push((skeleton.yaml.len(), span.name().into(), span.line()));
            let text = &output[span.output_range()];
            if span.kind() == OutputSpanKind::Raw {
                line_start = text.rfind('\n').map_or(line_start, |end| skeleton.yaml.len() + end + 1);
                skeleton.yaml += text;
                continue;
            }
            // Indentation at the start of a line is there for the parser.
            let at_start = skeleton.yaml[line_start..].bytes().all(|byte| byte == b' ');
            let value = if at_start { text.trim_start_matches(marks.pad) } else { text };
            skeleton.yaml += &" ".repeat((text.len() - value.len()) / marks.pad.len_utf8());
            let column = skeleton.yaml.len() - line_start;
            let is_bare = !skeleton.yaml.ends_with(['"', '\'']);
            skeleton.yaml += &format!("{0}{1}{0}", marks.slot, skeleton.slots.len());
            skeleton.slots.push(Slot { text: value.replace(marks.empty, ""), column, is_bare });
        }
        skeleton
    }

    /// A source as it stands, tags and all.
    pub fn verbatim(file: &str, source: &str) -> Self {
        let marks = Marks::absent_from(&[source]);
        let origins = vec![(0, file.into(), 1)];
        Self { file: file.into(), yaml: source.into(), slots: Vec::new(), origins, marks }
    }

    /// The tree, in which every scalar outside a JSON Schema is the text that was written: `1.10` is not `1.1`.
    pub fn parse(&self) -> Result<Value, Problem> {
        // JSON's escapes for characters past U+FFFF are not YAML's.
        if let Ok(mut tree) = serde_json::from_str(&self.yaml) {
            restore_spelling(&mut tree, &self.yaml);
            return Ok(tree);
        }
        files::check_size(&self.yaml, Path::new(&self.file)).map_err(|error| {
            let message = error.message.rsplit(": ").next().unwrap_or_default();
            Problem::new(&self.file, None, message)
        })?;
        let read = || {
            let mut tree: Yaml = serde_yaml::from_str(&self.yaml)?;
            AsWritten(&mut tree).deserialize(serde_yaml::Deserializer::from_str(&self.yaml))?;
            tree.apply_merge().map(|()| tree)
        };
        let tree = read().map_err(|error| self.syntax_problem(&error))?;
        serde_json::to_value(tree).map_err(|_| self.problem(None, "a value that starts with `{{` needs quotes here"))
    }

    pub fn pieces<'a>(&self, text: &'a str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        let mut column = 0;
        for (index, part) in text.split(self.marks.slot).enumerate() {
            let slot = if index % 2 == 1 { self.slot(part) } else { None };
            match slot {
                Some(slot) => {
                    pieces.push(Piece::Value(self.unpad(slot, column)));
                    column += part.len() + 2 * self.marks.slot.len_utf8();
                }
                None => {
                    pieces.push(Piece::Text(part));
                    column = part.rfind('\n').map_or(column + part.len(), |end| part.len() - end - 1);
                }
            }
        }
        pieces
    }

    pub fn fill(&self, text: &str) -> String {
        let mut filled = String::new();
        for piece in self.pieces(text) {
            match &piece {
                Piece::Text(text) => filled += text,
                Piece::Value(value) => filled += value,
            }
        }
        filled
    }

    /// Fills every string in `tree`. With `typed`, a number or a boolean that stands alone and bare becomes one.
    pub fn fill_tree(&self, tree: &Value, typed: bool) -> Value {
        match tree {
            Value::Array(items) => items.iter().map(|item| self.fill_tree(item, typed)).collect(),
            Value::Object(map) => map.iter().map(|(key, it)| (self.fill(key), self.fill_tree(it, typed))).collect(),
            Value::String(text) => {
                let alone = text.strip_prefix(self.marks.slot).and_then(|it| it.strip_suffix(self.marks.slot));
                let slot = alone.and_then(|number| self.slot(number)).filter(|slot| typed && slot.is_bare);
                let scalar = slot.and_then(|slot| serde_json::from_str::<Value>(&slot.text).ok());
                scalar.filter(|it| it.is_number() || it.is_boolean()).unwrap_or_else(|| self.fill(text).into())
            }
            other => other.clone(),
        }
    }

    /// A problem at the source of the line that `keys` lead to, or of the nearest one above it in the tree.
    pub fn problem_at(&self, keys: &[&str], message: impl fmt::Display) -> Problem {
        self.problem((1..=keys.len()).rev().find_map(|end| line_of(&self.yaml, &keys[..end])).or(Some(1)), message)
    }

    pub fn problem(&self, line: Option<usize>, message: impl fmt::Display) -> Problem {
        let place = line.and_then(|line| {
            let start: usize = self.yaml.split_inclusive('\n').take(line - 1).map(str::len).sum();
            let offset = self.yaml.len() - self.yaml[start..].trim_start_matches(' ').len();
            let (begins, file, line) = self.origins.iter().rfind(|(begins, ..)| *begins <= offset)?;
            Some((file, line + self.yaml[*begins..offset].matches('\n').count()))
        });
        Problem::new(place.map_or(&self.file, |(file, _)| file), place.map(|(_, line)| line), message)
    }

    fn syntax_problem(&self, error: &serde_yaml::Error) -> Problem {
        let line = error.location().map(|place| place.line());
        let message = self.fill(&error.to_string());
        // The parser's own positions are those of the skeleton.
        let message = message.split(" at line ").next().unwrap_or_default();
        let hint = match line.map_or("", |line| files::pasting_hint(&self.yaml, line)) {
            "" if line.is_some() => "; check the indentation, and put text that holds `: ` in quotes or under `|`",
            hint => hint,
        };
        self.problem(line, format_args!("not valid YAML or JSON: {message:.200}{hint}"))
    }

    fn slot(&self, number: &str) -> Option<&Slot> {
        self.slots.get(number.parse::<usize>().ok()?)
    }

    /// A slot's text, less as much of what `indent` added as the parser took from the slot's own line.
    fn unpad(&self, slot: &Slot, column: usize) -> String {
        let pad = self.marks.pad;
        let taken = slot.column.checked_sub(column).filter(|it| *it > 0).unwrap_or(usize::MAX);
        if !slot.text.contains(pad) {
            return slot.text.clone();
        }
        let line = |(index, line): (usize, &str)| {
            let rest = line.trim_start_matches(pad);
            let width = (line.len() - rest.len()) / pad.len_utf8();
            " ".repeat(if index == 0 { width } else { width.saturating_sub(taken) }) + &rest.replace(pad, " ")
        };
        slot.text.split_inclusive('\n').enumerate().map(line).collect()
    }
}

/// Puts the text of each fraction in its place in `tree`, which was parsed from `json`.
fn restore_spelling(tree: &mut Value, json: &str) {
    match tree {
        Value::Number(number) if number.is_f64() => *tree = json.trim().into(),
        Value::Array(items) => {
            let sources: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
            for (item, source) in items.iter_mut().zip(sources) {
                restore_spelling(item, source.get());
            }
        }
        Value::Object(fields) => {
            let sources: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
            for (key, source) in sources.iter().filter(|(key, _)| *key != "json_schema") {
                restore_spelling(&mut fields[key], source.get());
            }
        }
        _ => {}
    }
}

/// Reads a document again, beside its tree, and puts the text of each number and boolean in its place.
struct AsWritten<'a>(&'a mut Yaml);

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Yaml::Mapping(_) | Yaml::Sequence(_) => deserializer.deserialize_any(self),
            Yaml::Number(_) | Yaml::Bool(_) => String::deserialize(deserializer).map(|text| *self.0 = text.into()),
            _ => IgnoredAny::deserialize(deserializer).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a map or a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let known = self.0.as_sequence_mut().into_iter().flatten();
        for item in known {
            items.next_element_seed(AsWritten(item)).map(drop)?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        for (key, value) in self.0.as_mapping_mut().into_iter().flatten() {
            entries.next_key::<IgnoredAny>()?;
            match key.as_str() {
                Some("json_schema") => entries.next_value::<IgnoredAny>().map(drop)?,
                _ => entries.next_value_seed(AsWritten(value))?,
            }
        }
        Ok(())
    }
}
