//! What a font's codes mean, and how wide they are (ISO 32000-1, 9.6 and 9.7).

use std::collections::BTreeMap;

use brant_sdk::Result;
use lopdf::{Dictionary, Document, Encoding, Object};

pub struct Font<'a> {
    encoding: Option<Encoding<'a>>,
    pub code_bytes: usize,
    /// By the first code of a run: its last code and their width, in thousandths of the font's size.
    widths: BTreeMap<u32, (u32, f32)>,
    default_width: f32,
}

impl<'a> Font<'a> {
    pub fn load(font: &'a Dictionary, document: &'a Document) -> Result<Self> {
        let encoding = match font.get_font_encoding_with_limit(document, super::MAX_STREAM_BYTES) {
            Err(bomb @ lopdf::Error::Decompress(_)) => return Err(super::explain(bomb)),
            found => found.ok(),
        };
        let array = |of: &'a Dictionary, key: &[u8]| {
            let items = of.get_deref(key, document).and_then(Object::as_array).into_iter().flatten();
            items.filter_map(|item| Some(document.dereference(item).ok()?.1)).collect::<Vec<_>>()
        };
        let number = |of: &Dictionary, key: &[u8]| of.get_deref(key, document).and_then(Object::as_float).ok();
        // The standard fonts state no widths. Half the size is near their average.
        let mut loaded = Self { encoding, code_bytes: 1, widths: BTreeMap::new(), default_width: 500.0 };
        let Some(Object::Dictionary(descendant)) = array(font, b"DescendantFonts").first().copied() else {
            let scale = array(font, b"FontMatrix").first().and_then(|it| it.as_float().ok()).unwrap_or(0.001) * 1000.0;
            loaded.list(number(font, b"FirstChar").unwrap_or(0.0), array(font, b"Widths"), scale);
            return Ok(loaded);
        };
        (loaded.code_bytes, loaded.default_width) = (2, number(descendant, b"DW").unwrap_or(1000.0));
        let mut items = array(descendant, b"W").into_iter();
        while let (Some(Ok(first)), Some(second)) = (items.next().map(Object::as_float), items.next()) {
            if let Object::Array(widths) = second {
                loaded.list(first, widths, 1.0);
            } else if let (Ok(last), Some(Ok(width))) = (second.as_float(), items.next().map(Object::as_float)) {
                loaded.widths.insert(first as u32, (last as u32, width));
            }
        }
        Ok(loaded)
    }

    fn list<'o>(&mut self, first: f32, widths: impl IntoIterator<Item = &'o Object>, scale: f32) {
        for (code, width) in (first as u32..=u32::MAX).zip(widths) {
            self.widths.insert(code, (code, width.as_float().unwrap_or(0.0) * scale));
        }
    }

    /// As a share of the font's size.
    pub fn width(&self, code: &[u8]) -> f32 {
        let code = code.iter().fold(0, |code, byte| code << 8 | u32::from(*byte));
        let run = self.widths.range(..=code).next_back().filter(|(_, (last, _))| code <= *last);
        run.map_or(self.default_width, |(_, (_, width))| *width) / 1000.0
    }

    pub fn decode(&self, codes: &[u8]) -> String {
        let text = self.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(codes).ok());
        text.unwrap_or_else(|| char::REPLACEMENT_CHARACTER.into())
    }
}
