//! XML elements as spans of a part's text. No tree is built, so a large sheet takes no more memory than its text.

use std::borrow::Cow;
use std::ops::Range;

use brant_sdk::{Error, Result};
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;
use quick_xml::{Reader, XmlVersion};

/// Limit: nesting in a DOCX or XLSX, in levels. Past it: refused.
const MAX_DEPTH: usize = 100;

#[derive(Clone)]
pub struct Element<'a> {
    source: &'a str,
    /// With its prefix.
    tag: &'a str,
    attributes: &'a str,
    pub outer: Range<usize>,
    pub inner: Range<usize>,
}

/// Fails unless `source` is well formed, shallow enough to recurse over, and has no entities of its own.
pub fn check(source: &str) -> Result<()> {
    let (mut reader, mut depth) = (Reader::from_str(source), 0);
    loop {
        match reader.read_event().map_err(Error::invalid)? {
            Event::Start(_) if depth == MAX_DEPTH => return Err(Error::invalid("its elements are nested too deeply")),
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::DocType(_) => return Err(Error::invalid("it has a DOCTYPE, which the format forbids")),
            Event::Eof if depth == 0 => return Ok(()),
            Event::Eof => return Err(Error::invalid("it is cut short")),
            _ => {}
        }
    }
}

/// Without a declaration, which names an encoding, XML is read as UTF-8.
pub fn drop_declaration(source: &mut String) {
    let mut reader = Reader::from_str(source);
    if matches!(reader.read_event(), Ok(Event::Decl(_))) {
        let end = reader.buffer_position() as usize;
        source.drain(..end);
    }
}

/// The elements at the top of a span of checked text.
fn elements(source: &str, span: Range<usize>) -> impl Iterator<Item = Element<'_>> {
    let mut reader = Reader::from_str(&source[span.clone()]);
    let at = move |reader: &Reader<&[u8]>| span.start + reader.buffer_position() as usize;
    std::iter::from_fn(move || {
        loop {
            let start = at(&reader);
            let (head, is_empty) = match reader.read_event().ok()? {
                Event::Start(head) => (head, false),
                Event::Empty(head) => (head, true),
                Event::Eof => return None,
                _ => continue,
            };
            let opened = at(&reader);
            let content = if is_empty { 0..0 } else { reader.read_to_end(head.name()).ok()? };
            let inner = opened..opened + (content.end - content.start) as usize;
            let (tag, attributes) = source[start + 1..][..head.len()].split_at(head.name().into_inner().len());
            return Some(Element { source, tag, attributes, outer: start..at(&reader), inner });
        }
    })
}

impl<'a> Element<'a> {
    pub fn root(source: &'a str) -> Result<Self> {
        elements(source, 0..source.len()).next().ok_or_else(|| Error::invalid("it is damaged: a part is empty"))
    }

    /// Without its prefix.
    pub fn name(&self) -> &'a str {
        &self.tag[self.prefix().len()..]
    }

    /// With its colon, if there is one.
    pub fn prefix(&self) -> &'a str {
        &self.tag[..self.tag.find(':').map_or(0, |colon| colon + 1)]
    }

    pub fn xml(&self) -> &'a str {
        &self.source[self.outer.clone()]
    }

    pub fn children(&self) -> impl Iterator<Item = Self> + use<'a> {
        elements(self.source, self.inner.clone())
    }

    pub fn all(&self, name: &'static str) -> impl Iterator<Item = Self> + use<'a> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(&self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    pub fn expect(&self, name: &'static str) -> Result<Self> {
        self.child(name).ok_or_else(|| Error::invalid(format_args!("it is damaged: `{}` has no `{name}`", self.tag)))
    }

    /// By its name without a prefix.
    pub fn attribute(&self, name: &str) -> Option<Cow<'a, str>> {
        let mut attributes = Attributes::new(self.attributes, 0);
        let found = attributes.with_checks(false).flatten().find(|it| it.key.local_name().into_inner() == name)?;
        found.normalized_value(XmlVersion::Implicit1_0).ok()
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.attribute(name)?.parse().ok()
    }

    pub fn is_on(&self, name: &str) -> bool {
        matches!(self.attribute(name).as_deref(), Some("1" | "true" | "on"))
    }

    /// The elements between this one and `inner`, the outermost first.
    pub fn ancestors_of(&self, inner: &Self) -> Vec<Self> {
        let mut ancestors = Vec::new();
        let mut current = self.clone();
        while let Some(child) = current.children().find(|child| child.inner.contains(&inner.outer.start)) {
            ancestors.push(child.clone());
            current = child;
        }
        ancestors
    }

    /// The text of an element that has no others in it.
    pub fn text(&self) -> Cow<'a, str> {
        let raw = &self.source[self.inner.clone()];
        let data = raw.strip_prefix("<![CDATA[").and_then(|rest| rest.strip_suffix("]]>"));
        data.map_or_else(|| quick_xml::escape::unescape(raw).unwrap_or(raw.into()), Cow::from)
    }

    /// The edit that puts `xml` at the end of its content.
    pub fn append(&self, xml: &str) -> (Range<usize>, String) {
        match self.inner.end == self.outer.end {
            true => (self.outer.clone(), format!("<{0}{1}>{xml}</{0}>", self.tag, self.attributes)),
            false => (self.inner.end..self.inner.end, xml.into()),
        }
    }

    /// The edit of its start tag that sets the attribute `name`, with its prefix, to `escaped`.
    pub fn set_attribute(&self, name: &str, escaped: &str) -> (Range<usize>, String) {
        let mut tag = format!(r#"<{} {name}="{escaped}""#, self.tag);
        for attribute in Attributes::new(self.attributes, 0).with_checks(false).flatten() {
            let key = attribute.key.into_inner();
            if key != name {
                tag += &format!(r#" {key}="{}""#, attribute.value.replace('"', "&quot;"));
            }
        }
        tag += if self.inner.end == self.outer.end { "/>" } else { ">" };
        (self.outer.start..self.inner.start, tag)
    }

    /// The edit that puts `xml` just before it.
    pub fn precede(&self, xml: &str) -> (Range<usize>, String) {
        (self.outer.start..self.outer.start, xml.into())
    }

    /// The edit that puts `xml` in its place.
    pub fn replace(&self, xml: &str) -> (Range<usize>, String) {
        (self.outer.clone(), xml.into())
    }
}

/// `source` with each span replaced. The spans must not overlap; insertions at one place keep their order.
pub fn splice(source: &str, edits: impl IntoIterator<Item = (Range<usize>, String)>) -> String {
    let mut edits = Vec::from_iter(edits);
    edits.sort_by_key(|(span, _)| (span.start, span.end));
    let (mut result, mut done) = (String::with_capacity(source.len()), 0);
    for (span, text) in edits {
        result.extend([&source[done..span.start], &text]);
        done = span.end;
    }
    result + &source[done..]
}

/// Text as XML, without the characters that XML cannot hold.
pub fn escape(text: &str) -> String {
    let is_illegal = |it: char| (it < ' ' && !"\t\n\r".contains(it)) || matches!(it, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_illegal, "")).into()
}
