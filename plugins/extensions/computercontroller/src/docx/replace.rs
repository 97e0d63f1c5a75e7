//! Replacing a stretch of one paragraph's text, which may span runs.

use std::ops::Range;

use brant_sdk::{Error, Result};

use super::markup::{Style, deleted_content, run_content};
use super::read::{Paragraph, Piece, shown};
use super::revisions::Revisions;
use crate::office::{Element, escape};

type Edits = Vec<(Range<usize>, String)>;

pub struct Replacement<'a> {
    pub old: &'a str,
    pub new: &'a str,
    /// Where it differs from the look of the first run that is replaced.
    pub style: &'a Style,
    pub revisions: Option<&'a Revisions>,
}

/// The edits that replace the one place in `document` where the old text is shown.
pub fn edits(document: &Element<'_>, replacement: &Replacement<'_>) -> Result<Edits> {
    let mut edits = Edits::new();
    if !replacement.within(document, &mut edits)? {
        return Err(Error::invalid("`old_text` is not within any one paragraph; see extract_text"));
    }
    Ok(edits)
}

impl Replacement<'_> {
    /// Gives false if `root` does not have the text.
    fn within(&self, root: &Element<'_>, edits: &mut Edits) -> Result<bool> {
        let mut found = Found::default();
        found.search(root, self.old);
        let Some((paragraph, start)) = found.first else { return Ok(false) };
        if found.count > 1 {
            return Err(Error::invalid(format_args!("`old_text` occurs {} times; give more of it", found.count)));
        }
        let end = start + self.old.len();
        let mut first_look = None;
        let mut alternatives: Vec<Element<'_>> = Vec::new();
        let mut offset = 0;
        for piece in &paragraph.pieces {
            let span = offset..offset + piece.text.len();
            offset = span.end;
            if span.end <= start || span.start >= end {
                continue;
            }
            let ancestors = root.ancestors_of(&piece.run);
            check_not_bound(&ancestors)?;
            for ancestor in ancestors.iter().filter(|ancestor| ancestor.name() == "AlternateContent") {
                if alternatives.iter().all(|known| known.outer != ancestor.outer) {
                    alternatives.push(ancestor.clone());
                }
            }
            let look = first_look.get_or_insert(piece.run.child("rPr"));
            let cut = start.saturating_sub(span.start)..end.min(span.end) - span.start;
            let xml = match self.revisions {
                None => self.plainly(piece, cut, span.start <= start)?,
                Some(revisions) => {
                    // As in a word processor, the new text follows the last of the old.
                    let has_new_text = span.end >= end && !self.new.is_empty();
                    let new_run = if has_new_text { Some(self.new_run(look.as_ref())?) } else { None };
                    tracked(piece, cut, new_run, ancestors.last().unwrap_or(root), revisions)?
                }
            };
            edits.push(piece.element.replace(&xml));
        }
        // A text box is stored twice, the second time for older programs.
        for fallback in alternatives.iter().filter_map(|alternative| alternative.child("Fallback")) {
            if !self.within(&fallback, edits)? && fallback.xml().contains(&format!("string=\"{}", escape(self.old))) {
                return Err(Error::invalid("`old_text` is also drawn as WordArt; change it in a word processor"));
            }
        }
        Ok(true)
    }

    /// What takes the place of `piece`, less the text at `cut`.
    fn plainly(&self, piece: &Piece<'_>, cut: Range<usize>, is_first: bool) -> Result<String> {
        let before = &piece.text[..cut.start];
        let after = &piece.text[cut.end..];
        if !is_first {
            return Ok(run_content(after));
        }
        if self.style.properties()?.is_empty() {
            return Ok(run_content(&[before, self.new, after].concat()));
        }
        split_run(piece, cut, &self.new_run(piece.run.child("rPr").as_ref())?)
    }

    fn new_run(&self, look: Option<&Element<'_>>) -> Result<String> {
        Ok(format!("<w:r><w:rPr>{}</w:rPr>{}</w:r>", self.style.properties_over(look)?, run_content(self.new)))
    }
}

/// What takes the place of `piece`, with the text at `cut` marked as deleted and `new_run` as inserted.
fn tracked(
    piece: &Piece<'_>,
    cut: Range<usize>,
    new_run: Option<String>,
    parent: &Element<'_>,
    revisions: &Revisions,
) -> Result<String> {
    let old = match piece.element.name() {
        "t" => deleted_content(&piece.text[cut.clone()]),
        _ => piece.element.xml().into(),
    };
    let mut between = revisions.deletion(&format!("<w:r>{}{old}</w:r>", own_look(piece)));
    if let Some(new_run) = new_run {
        let insertion = revisions.insertion(&new_run);
        if matches!(parent.name(), "ins" | "moveTo") {
            // One insertion cannot hold another, so the earlier one is ended, and begun again.
            let (_, start_tag) = parent.set_attribute("w:id", &revisions.next_id().to_string());
            between += &format!("</w:{}>{insertion}{start_tag}", parent.name());
        } else {
            between += &insertion;
        }
    }
    split_run(piece, cut, &between)
}

/// Ends the piece's run at `cut`, and begins it again after `between`.
fn split_run(piece: &Piece<'_>, cut: Range<usize>, between: &str) -> Result<String> {
    if piece.run.prefix() != "w:" {
        return Err(Error::invalid("`old_text` is in an equation or a drawing; change it in a word processor"));
    }
    let before = run_content(&piece.text[..cut.start]);
    let after = run_content(&piece.text[cut.end..]);
    Ok(format!("{before}</w:r>{between}<w:r>{}{after}", own_look(piece)))
}

fn own_look<'a>(piece: &Piece<'a>) -> &'a str {
    piece.run.child("rPr").map(|look| look.xml()).unwrap_or_default()
}

/// Word fills such a control from the document's data as it opens it, which would undo the change.
fn check_not_bound(ancestors: &[Element<'_>]) -> Result<()> {
    for ancestor in ancestors.iter().filter(|ancestor| ancestor.name() == "sdt") {
        if ancestor.child("sdtPr").is_some_and(|properties| properties.child("dataBinding").is_some()) {
            return Err(Error::invalid(
                "`old_text` is filled in from the document's data; change it in a word processor",
            ));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Found<'a> {
    /// The paragraph, and the offset in its text.
    first: Option<(Paragraph<'a>, usize)>,
    count: usize,
}

impl<'a> Found<'a> {
    fn search(&mut self, parent: &Element<'a>, wanted: &str) {
        for element in shown(parent) {
            if element.name() != "p" {
                self.search(&element, wanted);
                continue;
            }
            let paragraph = Paragraph::of(&element);
            paragraph.boxes.iter().for_each(|text_box| self.search(text_box, wanted));
            let text = paragraph.text();
            self.count += text.matches(wanted).count();
            if let Some(offset) = text.find(wanted) {
                self.first.get_or_insert((paragraph, offset));
            }
        }
    }
}
