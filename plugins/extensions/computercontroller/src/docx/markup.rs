//! Text as WordprocessingML.

use brant_sdk::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::lenient;
use crate::office::{Element, escape};

/// What a run's `rPr` may hold, in the order that the schema demands (ECMA-376, part 1, 17.3.2.28).
const RUN_PROPERTIES: &str = "rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint \
    noProof snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u effect bdr shd fitText \
    vertAlign rtl cs em lang eastAsianLayout specVanish oMath";

#[derive(Default, Deserialize, JsonSchema)]
pub struct Style {
    bold: Option<bool>,
    italic: Option<bool>,
    underline: Option<bool>,
    /// Points
    #[serde(default, deserialize_with = "lenient::whole")]
    size: Option<u32>,
    /// RRGGBB
    color: Option<String>,
    pub alignment: Option<Alignment>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Alignment {
    Left,
    Center,
    Right,
    Justified,
}

impl Style {
    /// The content of a run's `rPr`, in the schema's order.
    pub fn properties(&self) -> Result<String> {
        let switch = |name, on: Option<bool>| on.map(|on| format!(r#"<w:{name} w:val="{on}"/>"#));
        let color = self.color.as_deref().map(|color| color.trim_start_matches('#'));
        if color.is_some_and(|color| color.len() != 6 || !color.bytes().all(|digit| digit.is_ascii_hexdigit())) {
            return Err(Error::invalid("`color` must be six hexadecimal digits, such as FF0000"));
        }
        if self.size.is_some_and(|size| !(1..=1638).contains(&size)) {
            return Err(Error::invalid("`size` must be from 1 to 1638 points"));
        }
        let properties = [
            switch("b", self.bold),
            switch("i", self.italic),
            color.map(|color| format!(r#"<w:color w:val="{color}"/>"#)),
            self.size.map(|points| format!(r#"<w:sz w:val="{}"/>"#, points * 2)),
            self.underline.map(|on| format!(r#"<w:u w:val="{}"/>"#, if on { "single" } else { "none" })),
        ];
        Ok(properties.into_iter().flatten().collect())
    }

    /// The same, with all of `look`, another `rPr`, that this style leaves open.
    pub fn properties_over(&self, look: Option<&Element<'_>>) -> Result<String> {
        let given = format!("<w:rPr>{}</w:rPr>", self.properties()?);
        let mut merged: Vec<Element<'_>> = Element::root(&given)?.children().collect();
        for property in look.into_iter().flat_map(Element::children) {
            // A tracked change of the look belongs to the old text.
            if property.name() != "rPrChange" && merged.iter().all(|other| other.name() != property.name()) {
                merged.push(property);
            }
        }
        merged.sort_by_key(|property| {
            let rank = RUN_PROPERTIES.split(' ').position(|name| name == property.name());
            // What later versions added comes last.
            rank.filter(|_| property.prefix() == "w:").unwrap_or(usize::MAX)
        });
        Ok(merged.iter().map(Element::xml).collect())
    }

    pub fn paragraph(&self, runs: &str, style_id: Option<&str>) -> String {
        let named = style_id.map(|id| format!(r#"<w:pStyle w:val="{}"/>"#, escape(id))).unwrap_or_default();
        let aligned = self.alignment.map(|alignment| match alignment {
            Alignment::Left => r#"<w:jc w:val="left"/>"#,
            Alignment::Center => r#"<w:jc w:val="center"/>"#,
            Alignment::Right => r#"<w:jc w:val="right"/>"#,
            Alignment::Justified => r#"<w:jc w:val="both"/>"#,
        });
        format!("<w:p><w:pPr>{named}{}</w:pPr>{runs}</w:p>", aligned.unwrap_or_default())
    }

    /// One for each line.
    pub fn paragraphs(&self, text: &str, style_id: Option<&str>) -> Result<String> {
        let properties = self.properties()?;
        let run = |line| format!("<w:r><w:rPr>{properties}</w:rPr>{}</w:r>", run_content(line));
        let lines = text.lines().chain(text.is_empty().then_some(""));
        Ok(lines.map(|line| self.paragraph(&run(line), style_id)).collect())
    }
}

/// Text as it stands within a run.
pub fn run_content(text: &str) -> String {
    let piece = |piece: &str| format!(r#"<w:t xml:space="preserve">{}</w:t>"#, escape(piece.trim_end_matches('\r')));
    let line = |line: &str| line.split('\t').map(piece).collect::<Vec<_>>().join("<w:tab/>");
    text.split('\n').map(line).collect::<Vec<_>>().join("<w:br/>")
}

/// Text as it stands within a run that is marked as deleted.
pub fn deleted_content(text: &str) -> String {
    format!(r#"<w:delText xml:space="preserve">{}</w:delText>"#, escape(text))
}
