//! Track Changes: while it is on, a change is stored as a revision that a reader can accept or reject.

use std::cell::Cell;

use brant_sdk::Result;

use crate::office::{Element, Package, escape, splice};

pub struct Revisions {
    author: String,
    date: String,
    last_id: Cell<u64>,
}

impl Revisions {
    /// None unless the document whose main part is `part`, with this `xml`, has Track Changes on.
    pub fn if_tracked(package: &mut Package, part: &str, xml: &str, author: &str) -> Result<Option<Self>> {
        let Some(settings) = package.linked(part, "settings")? else { return Ok(None) };
        let settings = package.read(&settings)?;
        let switch = Element::root(&settings)?.child("trackRevisions");
        if !switch.is_some_and(|switch| switch.attribute("val").is_none() || switch.is_on("val")) {
            return Ok(None);
        }
        let ids = xml.split("w:id=\"").skip(1).filter_map(|rest| rest.split('"').next()?.parse::<u32>().ok());
        Ok(Some(Self {
            author: escape(author),
            date: format!("{:.0}", jiff::Timestamp::now()),
            last_id: Cell::new(ids.max().unwrap_or(0).into()),
        }))
    }

    pub fn next_id(&self) -> u64 {
        self.last_id.set(self.last_id.get() + 1);
        self.last_id.get()
    }

    pub fn insertion(&self, runs: &str) -> String {
        format!("<w:ins {}>{runs}</w:ins>", self.attributes())
    }

    pub fn deletion(&self, runs: &str) -> String {
        format!("<w:del {}>{runs}</w:del>", self.attributes())
    }

    /// Marks new paragraphs as inserted: their runs, and the mark that ends each.
    pub fn inserted_paragraphs(&self, paragraphs: &str) -> Result<String> {
        let xml = format!("<all>{paragraphs}</all>");
        let all = Element::root(&xml)?;
        let mut edits = Vec::new();
        for paragraph in all.children() {
            edits.push(paragraph.expect("pPr")?.append(&format!("<w:rPr><w:ins {}/></w:rPr>", self.attributes())));
            for run in paragraph.all("r") {
                edits.push(run.replace(&self.insertion(run.xml())));
            }
        }
        edits.push((0..all.inner.start, String::new()));
        edits.push((all.inner.end..xml.len(), String::new()));
        Ok(splice(&xml, edits))
    }

    fn attributes(&self) -> String {
        format!(r#"w:id="{}" w:author="{}" w:date="{}""#, self.next_id(), self.author, self.date)
    }
}
