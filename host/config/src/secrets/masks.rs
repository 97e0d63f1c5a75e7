//! The secrets that this process knows of, and the mask of each. No secret here spans lines, so masking keeps a
//! file's lines as they are, and each mask can be turned back.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Match};
use serde_json::Value;

use super::find::{self, Found, Origin};
use super::secrecy::{SHORTEST_ANYWHERE, Secrecy, suggests_secret};
use super::tags::Tags;

/// What stands for a value that is left out whatever it is, as `info` leaves out headers.
pub const MASK: &str = "[redacted]";
const MASK_START: &str = "[redacted:";
const LONGEST_MASK: usize = 128;
/// What may stand between a name and its value, in a file and in what programs print.
const SIGNS: [&str; 11] = ["=", "=\"", "='", " = ", " = \"", " = '", ": ", ": \"", "': '", "\": \"", "\":\""];

pub struct Masks {
    secrets: Vec<Secret>,
    /// The texts of `secrets`.
    known: HashSet<String>,
    mask_of_value: HashMap<String, String>,
    /// The value that each name alone stands for: that of the variable or the stored secret. Others get a tag.
    value_of_name: HashMap<String, String>,
    tags: Tags,
    /// What the model has made up, such as a test's password. Only a file of secrets makes one of these a secret.
    made_up: HashSet<String>,
    /// Passwords that a file of secrets also uses as something else, such as the project's name.
    common: HashSet<String>,
    /// What was first seen in the user's own message, and so may be written to any file.
    typed: Vec<(String, String)>,
    /// Built on first use, and again after a secret is added.
    matcher: Option<AhoCorasick>,
}

struct Secret {
    name: String,
    /// The name as it was found, before it was made fit for a mask.
    whole_name: String,
    /// What is looked for: the value, or the value in its place.
    text: String,
    value: Range<usize>,
}

/// What a mask in the model's text stands for in one file.
#[derive(PartialEq, Eq)]
pub enum Meaning {
    Secret(String),
    /// The file has the mask's own text, as a page about masks does.
    Itself,
    Nothing,
}

impl Masks {
    pub fn new(tags: Tags) -> Self {
        Self {
            secrets: Vec::new(),
            known: HashSet::new(),
            mask_of_value: HashMap::new(),
            value_of_name: HashMap::new(),
            tags,
            made_up: HashSet::new(),
            common: HashSet::new(),
            typed: Vec::new(),
            matcher: None,
        }
    }

    /// Adds the value of a variable, header or flag. One that may be a word is masked only after its name.
    pub fn add_named(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if Secrecy::of(value) == Secrecy::InPlace && !value.contains('\n') {
            self.claim_name(name, value);
            self.add_beside_name(name, value);
        } else {
            self.add_certain(name, value);
        }
    }

    /// Adds what is known to be a secret, such as a stored one.
    pub fn add_certain(&mut self, name: &str, value: &str) {
        let value = value.trim();
        self.learn(value, Origin::Message);
        if let Ok(fields @ Value::Object(_)) = serde_json::from_str(value) {
            self.add_fields(&fields);
            if !value.contains('\n') {
                self.add(name, value, 0..value.len());
            }
            return;
        }
        for line in value.lines().map(str::trim) {
            if line.len() < SHORTEST_ANYWHERE || line.starts_with("-----") || Secrecy::of(line) == Secrecy::Nowhere {
                continue;
            }
            // A scheme is no secret, and the token also turns up without it.
            let schemes = ["Bearer ", "Basic ", "Token ", "token "];
            let line = schemes.iter().find_map(|scheme| line.strip_prefix(scheme)).unwrap_or(line);
            if line.len() >= SHORTEST_ANYWHERE && Secrecy::of(line) != Secrecy::Nowhere {
                self.claim_name(name, line);
                self.add(name, line, 0..line.len());
                let in_json = Value::from(line).to_string();
                let in_json = &in_json[1..in_json.len() - 1];
                self.add(name, in_json, 0..in_json.len());
            }
        }
    }

    /// Of a secret that is an object, such as a sign-in's, most fields are ordinary text.
    fn add_fields(&mut self, object: &Value) {
        for (name, field) in object.as_object().into_iter().flatten() {
            match field.as_str() {
                Some(text) if suggests_secret(name) || matches!(name.as_str(), "access" | "refresh") => {
                    self.add_certain(name, text);
                }
                _ => self.add_fields(field),
            }
        }
    }

    /// Adds the secrets that `text` gives away.
    pub fn learn(&mut self, text: &str, origin: Origin) {
        for found in find::secrets(text, origin) {
            if origin == Origin::SecretsFile || !self.made_up.contains(&found.place[found.value.clone()]) {
                self.add_found(&found);
            }
        }
    }

    /// The same for what the user has typed.
    pub fn learn_typed(&mut self, text: &str) {
        let before = self.secrets.len();
        self.learn(text, Origin::Message);
        let new = self.secrets[before..].iter();
        self.typed.extend(new.map(|secret| (secret.name.clone(), secret.text[secret.value.clone()].to_owned())));
    }

    /// Notes what only looks like a secret, as the model has written it.
    pub fn note_made_up(&mut self, text: &str) {
        let found = find::secrets(text, Origin::Output);
        self.made_up.extend(found.into_iter().map(|found| found.place[found.value].to_owned()));
    }

    fn add_found(&mut self, found: &Found<'_>) {
        let value = &found.place[found.value.clone()];
        if found.is_common {
            self.common.insert(value.into());
        }
        match Secrecy::of(value) {
            Secrecy::Nowhere => {}
            Secrecy::Anywhere if !self.common.contains(value) => self.add(found.name, value, 0..value.len()),
            _ => {
                self.add(found.name, found.place, found.value.clone());
                if found.place.starts_with(found.name) {
                    self.add_beside_name(found.name, value);
                }
            }
        }
    }

    fn add_beside_name(&mut self, name: &str, value: &str) {
        for sign in SIGNS {
            let text = format!("{name}{sign}{value}");
            self.add(name, &text, text.len() - value.len()..text.len());
        }
    }

    fn add(&mut self, name: &str, text: &str, value: Range<usize>) {
        if self.known.insert(text.into()) {
            self.secrets.push(Secret { name: in_mask(name), whole_name: name.into(), text: text.into(), value });
            self.matcher = None;
        }
    }

    fn claim_name(&mut self, name: &str, value: &str) {
        self.value_of_name.entry(in_mask(name)).or_insert_with(|| value.into());
    }

    /// A value keeps its first mask.
    fn give_mask(&mut self, name: &str, value: &str) -> &str {
        self.mask_of_value.entry(value.into()).or_insert_with(|| {
            if self.value_of_name.get(name).is_some_and(|own| own == value) {
                format!("{MASK_START}{name}]")
            } else {
                format!("{MASK_START}{name}.{}]", self.tags.of(value))
            }
        })
    }

    /// `text` with a mask in place of each known secret.
    pub fn apply<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        let spans = self.spans(text);
        if spans.is_empty() {
            return text.into();
        }
        let mut masked = String::new();
        let mut done = 0;
        for (span, secret) in spans {
            masked.push_str(&text[done..span.start]);
            let name = self.shown_name(secret);
            masked.push_str(self.give_mask(&name, &text[span.clone()]));
            done = span.end;
        }
        (masked + &text[done..]).into()
    }

    /// A name may hold a secret itself, as in a table of tokens.
    fn shown_name(&mut self, secret: usize) -> String {
        let whole_name = self.secrets[secret].whole_name.clone();
        if self.spans(&whole_name).is_empty() { self.secrets[secret].name.clone() } else { "secret".into() }
    }

    /// Where the secrets are, in order, each with its place in `secrets`. Those that overlap count as one.
    fn spans(&mut self, text: &str) -> Vec<(Range<usize>, usize)> {
        let mut found = Vec::new();
        for hit in self.hits(text) {
            let value = &self.secrets[hit.pattern()].value;
            found.push((hit.start() + value.start..hit.start() + value.end, hit.pattern().as_usize()));
        }
        found.sort_by_key(|(span, _)| span.start);
        let mut spans: Vec<(Range<usize>, usize)> = Vec::new();
        for (span, secret) in found {
            match spans.last_mut() {
                Some((last, _)) if span.start < last.end => last.end = last.end.max(span.end),
                _ => spans.push((span, secret)),
            }
        }
        spans
    }

    /// Where the texts of `secrets` are.
    fn hits(&mut self, text: &str) -> Vec<Match> {
        if self.secrets.is_empty() {
            return Vec::new();
        }
        let matcher = self.matcher.get_or_insert_with(|| {
            // This kind is the quickest to build, which every start waits for.
            let mut builder = AhoCorasick::builder();
            builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
            builder.build(self.secrets.iter().map(|secret| &secret.text)).expect("the secrets are under 2 GB")
        });
        matcher.find_overlapping_iter(text).collect()
    }

    /// How much of a text that goes on can be masked now: all but an end that may be the start of a secret.
    pub fn settled_length(&mut self, text: &str) -> usize {
        let mut length = text.len();
        for secret in &self.secrets {
            let earliest = text.ceil_char_boundary(text.len().saturating_sub(secret.text.len() - 1));
            let mut starts = text[earliest..].char_indices().map(|(at, _)| earliest + at);
            if let Some(start) = starts.find(|at| secret.text.starts_with(&text[*at..])) {
                length = length.min(start);
            }
        }
        // A value that is a secret only beside its name must not be parted from that.
        let mut hits = self.hits(text);
        hits.sort_by_key(Match::start);
        for hit in hits.iter().rev() {
            if hit.start() < length && length < hit.end() {
                length = hit.start();
            }
        }
        length
    }

    /// What each of `masks` stands for in a file that holds `text`.
    pub fn meanings(&mut self, masks: &[&str], text: &str) -> Vec<Meaning> {
        let spans = self.spans(text);
        let held = spans.iter().map(|(span, secret)| (self.secrets[*secret].name.as_str(), &text[span.clone()]));
        let typed = self.typed.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        // The values that each tag may stand for, and each name without one.
        let mut values = HashMap::<String, HashSet<&str>>::new();
        for (name, value) in held.chain(typed) {
            values.entry(format!(".{}", self.tags.of(value))).or_default().insert(value);
            // The name may have been a variable's in an earlier run, and models drop tags.
            if self.value_of_name.get(name).is_none_or(|own| own == value) {
                values.entry(name.into()).or_default().insert(value);
            }
        }
        let meaning = |mask: &&str| {
            let name = mask.trim_start_matches(MASK_START).trim_end_matches(']');
            let key = name.rfind('.').map_or(name, |dot| &name[dot..]);
            match (Vec::from_iter(values.get(key).into_iter().flatten()).as_slice(), text.contains(mask)) {
                ([secret], false) => Meaning::Secret((**secret).into()),
                ([], true) => Meaning::Itself,
                // Models shorten a mask to the bare word, which anywhere else is ordinary text.
                ([], false) if *mask == MASK && spans.is_empty() => Meaning::Itself,
                _ => Meaning::Nothing,
            }
        };
        masks.iter().map(meaning).collect()
    }
}

/// The masks in `text`, with a name or without.
pub fn masks_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("[redacted").filter_map(|(start, _)| {
        let length = text[start..].bytes().take(LONGEST_MASK).position(|byte| byte == b']')?;
        let mask = &text[start..=start + length];
        let name = mask.strip_prefix(MASK_START).map(|rest| rest.trim_end_matches(']'));
        let has_name = name.is_some_and(|name| name.chars().all(|c| is_in_name(c) || c == '.'));
        (mask == MASK || has_name).then_some(mask)
    })
}

fn in_mask(name: &str) -> String {
    name.trim_start_matches('-').chars().filter(|c| is_in_name(*c)).take(100).collect()
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}
