//! A PDF's text in the order that it is drawn. Spaces and line ends come from where it is put (ISO 32000-1, 9.4).
//!
//! lopdf's own extraction ignores positions and forms, and so runs words together and leaves text out.

use std::collections::HashMap;
use std::rc::Rc;

use brant_sdk::{Call, Error, Result};
use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object};

use super::font::Font;
use super::{MAX_STREAM_BYTES, Unpacked, explain};
use crate::files;

/// Limit: the text of a PDF, in bytes. Past it: refused.
const MAX_TEXT_BYTES: usize = 32 << 20;
/// Limit: nesting of forms in a PDF, in levels. Past it: refused.
const MAX_FORM_DEPTH: usize = 16;
const MAX_SAVED_STATES: usize = 1024;
/// Shares of the font's size: a wider gap is a space, and a greater rise or drop a new line.
const WORD_GAP: f32 = 0.15;
const LINE_GAP: f32 = 0.6;

type Matrix = [f32; 6];
const IDENTITY: Matrix = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0];

fn times([a, b, c, d, e, f]: Matrix, [g, h, i, j, k, l]: Matrix) -> Matrix {
    [a * g + b * i, a * h + b * j, c * g + d * i, c * h + d * j, e * g + f * i + k, e * h + f * j + l]
}

fn moved(matrix: Matrix, x: f32, y: f32) -> Matrix {
    times([1.0, 0.0, 0.0, 1.0, x, y], matrix)
}

#[derive(Clone, Default)]
struct State<'a> {
    page: Matrix,
    line: Matrix,
    text: Matrix,
    font: Option<Rc<Font<'a>>>,
    size: f32,
    leading: f32,
    char_spacing: f32,
    word_spacing: f32,
    stretch: f32,
}

impl State<'_> {
    fn start_line(&mut self, line: Matrix) {
        (self.line, self.text) = (line, line);
    }

    fn advance(&mut self, distance: f32) {
        self.text = moved(self.text, distance * self.stretch, 0.0);
    }
}

struct Reader<'a> {
    document: &'a Document,
    call: &'a Call,
    unpacked: Unpacked,
    /// By the address of their dictionary.
    fonts: HashMap<*const Dictionary, Rc<Font<'a>>>,
    out: String,
    /// Where on the page the last text ended.
    end: Option<(f32, f32)>,
}

pub fn extract(document: &Document, call: &Call) -> Result<String> {
    let (unpacked, fonts) = Default::default();
    let mut reader = Reader { document, call, unpacked, fonts, out: String::new(), end: None };
    for (number, page) in document.get_pages() {
        reader.out += &format!("Page {number}:\n");
        reader.end = None;
        let (own, inherited) = document.get_page_resources(page).map_err(explain)?;
        let resources = own.or_else(|| document.get_dictionary(*inherited.first()?).ok());
        let content = reader.unpacked.add(document.get_page_content_with_limit(page, MAX_STREAM_BYTES))?;
        reader.read(&content, resources, State { page: IDENTITY, stretch: 1.0, ..State::default() }, 0)?;
        reader.out += if reader.end.is_some() { "\n\n" } else { "[No text. If it is a scan, use extract_images.]\n\n" };
    }
    match reader.out.trim_end() {
        "" => Err(Error::invalid("it has no pages")),
        text => Ok(text.into()),
    }
}

impl<'a> Reader<'a> {
    fn read(
        &mut self,
        content: &[u8],
        resources: Option<&'a Dictionary>,
        mut state: State<'a>,
        depth: usize,
    ) -> Result<()> {
        if depth > MAX_FORM_DEPTH {
            return Err(Error::invalid("it is damaged: its forms contain one another"));
        }
        let (document, mut saved) = (self.document, Vec::new());
        for operation in Content::decode_iter(content).flatten() {
            self.call.check_cancelled()?;
            let numbers: Vec<_> = operation.operands.iter().filter_map(|operand| operand.as_float().ok()).collect();
            let resource = |kind: &[u8]| {
                let name = operation.operands.first()?.as_name().ok()?;
                document.get_dict_in_dict(resources?, kind).ok()?.get_deref(name, document).ok()
            };
            match (operation.operator.as_str(), numbers.as_slice()) {
                ("q", _) if saved.len() < MAX_SAVED_STATES => saved.push(state.clone()),
                ("Q", _) => state = saved.pop().unwrap_or(state),
                ("cm", &[a, b, c, d, e, f]) => state.page = times([a, b, c, d, e, f], state.page),
                ("BT", _) => state.start_line(IDENTITY),
                ("Tm", &[a, b, c, d, e, f]) => state.start_line([a, b, c, d, e, f]),
                ("Td", &[x, y]) => state.start_line(moved(state.line, x, y)),
                ("TD", &[x, y]) => {
                    state.leading = -y;
                    state.start_line(moved(state.line, x, y));
                }
                ("TL", &[leading]) => state.leading = leading,
                ("Tc", &[spacing]) => state.char_spacing = spacing,
                ("Tw", &[spacing]) => state.word_spacing = spacing,
                ("Tz", &[percent]) => state.stretch = percent / 100.0,
                ("Tf", &[size]) => {
                    let font = resource(b"Font").and_then(|font| font.as_dict().ok());
                    (state.font, state.size) = (font.map(|font| self.font(font)).transpose()?, size);
                }
                ("T*" | "'" | "\"", spacing) => {
                    if let &[word, char] = spacing {
                        (state.word_spacing, state.char_spacing) = (word, char);
                    }
                    state.start_line(moved(state.line, 0.0, -state.leading));
                    operation.operands.last().map_or(Ok(()), |text| self.show(text, &mut state))?;
                }
                ("Tj" | "TJ", _) => operation.operands.iter().try_for_each(|text| self.show(text, &mut state))?,
                ("Do", _) => {
                    if let Some(Object::Stream(form)) = resource(b"XObject")
                        && form.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|kind| kind == b"Form")
                    {
                        let content = self.unpacked.add(form.get_plain_content_with_limit(MAX_STREAM_BYTES))?;
                        let own = document.get_dict_in_dict(&form.dict, b"Resources").ok();
                        let matrix = form.dict.get(b"Matrix").and_then(Object::as_array).into_iter().flatten();
                        let matrix: Vec<_> = matrix.filter_map(|number| number.as_float().ok()).collect();
                        let page = times(matrix.try_into().unwrap_or(IDENTITY), state.page);
                        self.read(&content, own.or(resources), State { page, ..state.clone() }, depth + 1)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn font(&mut self, font: &'a Dictionary) -> Result<Rc<Font<'a>>> {
        let key = std::ptr::from_ref(font);
        if !self.fonts.contains_key(&key) {
            self.fonts.insert(key, Rc::new(Font::load(font, self.document)?));
        }
        Ok(self.fonts[&key].clone())
    }

    fn show(&mut self, operand: &Object, state: &mut State<'a>) -> Result<()> {
        match (operand, state.font.clone()) {
            (Object::Array(items), _) => items.iter().try_for_each(|item| self.show(item, state))?,
            (Object::String(codes, _), Some(font)) if !codes.is_empty() => {
                self.put(&font.decode(codes), state);
                for code in codes.chunks(font.code_bytes) {
                    let spacing = state.char_spacing + if code == b" " { state.word_spacing } else { 0.0 };
                    state.advance(font.width(code) * state.size + spacing);
                }
                let [.., x, y] = times(state.text, state.page);
                self.end = Some((x, y));
            }
            (kerning, _) => state.advance(kerning.as_float().unwrap_or(0.0) / -1000.0 * state.size),
        }
        match self.out.len() > MAX_TEXT_BYTES {
            true => Err(files::too_large("its text", MAX_TEXT_BYTES as u64)),
            false => Ok(()),
        }
    }

    fn put(&mut self, text: &str, state: &State<'_>) {
        let [a, b, _, _, x, y] = times(state.text, state.page);
        if let Some((dx, dy)) = self.end.map(|(last_x, last_y)| (x - last_x, y - last_y)) {
            // The step from the last text, along and across this one's baseline, in units of the font's size.
            let unit = (a * a + b * b) * state.size;
            let (along, across) = ((dx * a + dy * b) / unit, (dy * a - dx * b) / unit);
            if across.abs() > LINE_GAP {
                self.out.truncate(self.out.trim_end_matches(' ').len());
                self.out.push('\n');
            } else if !(-1.0..=WORD_GAP).contains(&along) && !self.out.ends_with(' ') && !text.starts_with(' ') {
                self.out.push(' ');
            }
        }
        self.out += text;
    }
}
