//! A Word document's text, with its headings, lists and tables marked as in Markdown.

use std::borrow::Cow;
use std::collections::HashMap;

use brant_sdk::{Call, Result};

use super::styles;
use crate::office::{Element, Package};

/// Tracked deletions, and the second copy of a text box that is kept for older programs.
const UNSEEN: [&str; 3] = ["del", "moveFrom", "Fallback"];
const ASIDES: [(&str, &str); 5] = [
    ("header", "Header"),
    ("footer", "Footer"),
    ("footnotes", "Footnotes"),
    ("endnotes", "Endnotes"),
    ("comments", "Comments"),
];

/// An element that stands for some of a paragraph's text.
pub struct Piece<'a> {
    pub element: Element<'a>,
    pub run: Element<'a>,
    pub text: Cow<'a, str>,
}

/// A paragraph's own text, and the text boxes that are anchored in it.
#[derive(Default)]
pub struct Paragraph<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub boxes: Vec<Element<'a>>,
}

impl<'a> Paragraph<'a> {
    pub fn of(element: &Element<'a>) -> Self {
        let mut paragraph = Self::default();
        paragraph.gather(element);
        paragraph
    }

    fn gather(&mut self, parent: &Element<'a>) {
        for element in shown(parent) {
            let text = match (parent.name(), element.name()) {
                ("r", "t") => element.text(),
                ("r", "tab") => "\t".into(),
                ("r", "br" | "cr") => "\n".into(),
                ("r", "noBreakHyphen") => "-".into(),
                (_, "txbxContent") => {
                    self.boxes.push(element);
                    continue;
                }
                (_, "pPr" | "rPr") => continue,
                _ => {
                    self.gather(&element);
                    continue;
                }
            };
            self.pieces.push(Piece { element, run: parent.clone(), text });
        }
    }

    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| &*piece.text).collect()
    }
}

pub fn shown<'a>(parent: &Element<'a>) -> impl Iterator<Item = Element<'a>> + use<'a> {
    parent.children().filter(|child| !UNSEEN.contains(&child.name()))
}

struct Reader<'a> {
    style_names: HashMap<String, String>,
    call: &'a Call,
}

pub fn text(package: &mut Package, call: &Call) -> Result<String> {
    let (main, body) = package.main("document", "DOCX")?;
    let reader = Reader { style_names: styles::list(package, &main)?.into_iter().collect(), call };
    let mut lines = reader.lines(&Element::root(&body)?)?;
    let links = package.links(&main)?;
    for (kind, title) in ASIDES {
        let mut aside = Vec::new();
        for link in links.iter().filter(|link| link.kind == kind) {
            aside.extend(reader.lines(&Element::root(&package.read(&link.part)?)?)?);
        }
        aside.dedup();
        if !aside.is_empty() {
            lines.push(format!("\n[{title}]\n{}", aside.join("\n")));
        }
    }
    Ok(if lines.is_empty() { "It has no text.".into() } else { lines.join("\n") })
}

impl Reader<'_> {
    fn lines(&self, parent: &Element<'_>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for element in shown(parent) {
            self.call.check_cancelled()?;
            match element.name() {
                "p" => {
                    let paragraph = Paragraph::of(&element);
                    let text = Some(paragraph.text()).filter(|text| !text.trim().is_empty());
                    lines.extend(text.map(|text| self.marker(&element).unwrap_or_default() + &text));
                    for text_box in &paragraph.boxes {
                        lines.extend(self.lines(text_box)?);
                    }
                }
                "tr" => {
                    let cells = shown(&element).filter(|cell| matches!(cell.name(), "tc" | "sdt"));
                    let cells = cells.map(|cell| Ok(self.lines(&cell)?.join(" ").replace('\n', " ")));
                    lines.push(format!("| {} |", cells.collect::<Result<Vec<_>>>()?.join(" | ")));
                }
                _ => lines.extend(self.lines(&element)?),
            }
        }
        Ok(lines)
    }

    fn marker(&self, paragraph: &Element<'_>) -> Option<String> {
        let properties = paragraph.child("pPr")?;
        let style = properties.child("pStyle").and_then(|style| self.style_names.get(&*style.attribute("val")?));
        if let Some(level) = style.and_then(|name| styles::heading_level(name)) {
            return Some("#".repeat(level.max(1)) + " ");
        }
        let setting = |name| properties.child("numPr")?.child(name)?.number("val");
        let by_style = style.is_some_and(|name| name.starts_with("List Bullet") || name.starts_with("List Number"));
        let is_item = setting("numId").map_or(by_style, |list| list != 0);
        is_item.then(|| "  ".repeat(setting("ilvl").unwrap_or(0).min(8) as usize) + "- ")
    }
}
