//! Small documents, well and badly made.

use std::io::Write;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::{DeflateEncoder, ZlibEncoder};

const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// One pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

pub fn png() -> Vec<u8> {
    BASE64_STANDARD.decode(PNG).unwrap()
}

/// A zip whose last entry claims to unpack to `claim` bytes, if that is given.
fn zip(parts: &[(&str, String)], claim: Option<u32>) -> Vec<u8> {
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    for (index, (name, text)) in parts.iter().enumerate() {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        let packed = encoder.finish().unwrap();
        let size = claim.filter(|_| index + 1 == parts.len()).unwrap_or(text.len() as u32);
        let sizes = [crc32fast::hash(text.as_bytes()), packed.len() as u32, size, name.len() as u32];
        let header = [&[20, 0, 0, 0, 8, 0, 0, 0, 33, 0][..], &sizes.map(u32::to_le_bytes).concat()].concat();
        let offset = (body.len() as u32).to_le_bytes();
        directory.extend([&b"PK\x01\x02\x14\0"[..], &header[..], &[0; 10], &offset, name.as_bytes()].concat());
        body.extend([&b"PK\x03\x04"[..], &header[..], name.as_bytes(), &packed].concat());
    }
    let end = [0, parts.len() as u32 * 0x1_0001, directory.len() as u32, body.len() as u32].map(u32::to_le_bytes);
    [&body[..], &directory, b"PK\x05\x06", &end.concat(), &[0, 0]].concat()
}

fn links(targets: &[(&str, &str)]) -> String {
    let link = |(kind, target): &(&str, &str)| {
        format!(r#"<Relationship Id="{kind}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    format!("<Relationships>{}</Relationships>", targets.iter().map(link).collect::<String>())
}

pub fn docx(body: &str, claim: Option<u32>) -> Vec<u8> {
    let document =
        format!("\u{feff}<?xml version=\"1.0\"?>\r\n<w:document xmlns:w=\"w\"><w:body>{body}</w:body></w:document>");
    let root = links(&[("officeDocument", "/word/main.xml")]);
    zip(&[("[Content_Types].xml", "<Types/>".into()), ("_rels/.rels", root), ("word/main.xml", document)], claim)
}

/// Counts dates from 1904, and has one string, and style 1 for dates.
pub fn xlsx(rows: &str, claim: Option<u32>) -> Vec<u8> {
    let book = r#"<x:workbook><x:workbookPr date1904="1"/><x:sheets><x:sheet name="Data" sheetId="1" r:id="worksheet"/></x:sheets></x:workbook>"#;
    let strings = "<sst><si><r><t>Ri</t></r><r><t>ch_x000D_</t></r><rPh><t>guide</t></rPh></si></sst>";
    let parts = [
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", links(&[("officeDocument", "xl/book.xml")])),
        ("xl/book.xml", book.into()),
        (
            "xl/_rels/book.xml.rels",
            links(&[("worksheet", "../s.xml"), ("sharedStrings", "t.xml"), ("styles", "f.xml")]),
        ),
        ("xl/t.xml", strings.into()),
        ("xl/f.xml", r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#.into()),
        ("s.xml", format!("<x:worksheet><x:sheetData>{rows}</x:sheetData></x:worksheet>")),
    ];
    zip(&parts, claim)
}

/// A document with this `settings` part.
pub fn docx_with_settings(body: &str, settings: &str) -> Vec<u8> {
    let spaces = r#"xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main""#;
    let parts = [
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", links(&[("officeDocument", "word/main.xml")])),
        ("word/_rels/main.xml.rels", links(&[("settings", "settings.xml")])),
        ("word/settings.xml", format!("<w:settings {spaces}>{settings}</w:settings>")),
        ("word/main.xml", format!("<w:document {spaces}><w:body>{body}</w:body></w:document>")),
    ];
    zip(&parts, None)
}

/// The sheets `Data` and `My sums`, given as what their root holds, with `names` defined. `Data` has the table `Sales`
/// in H1:J4, whose last row is its totals. Styles 1 to 4 are for text, dates, times and percentages.
pub fn two_sheets(data: &str, sums: &str, names: &str) -> Vec<u8> {
    let sheets = r#"<sheet name="Data" sheetId="1" r:id="one"/><sheet name="My sums" sheetId="2" r:id="two"/>"#;
    let link = |id, kind, target| format!(r#"<Relationship Id="{id}" Type="{LINKS}/{kind}" Target="{target}"/>"#);
    let book_links =
        [link("one", "worksheet", "1.xml"), link("two", "worksheet", "2.xml"), link("f", "styles", "f.xml")];
    let styles = [0, 49, 14, 21, 9].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
    let table = r#"<table displayName="Sales" ref="H1:J4" totalsRowCount="1"><tableColumns>
        <tableColumn id="1" name="Item"/><tableColumn id="2" name="Price"/><tableColumn id="3" name="Twice">
        <calculatedColumnFormula>Sales[[#This Row],[Price]]*2</calculatedColumnFormula></tableColumn>
        </tableColumns></table>"#;
    let book = format!(r#"<sheets>{sheets}</sheets><definedNames>{names}</definedNames><calcPr fullCalcOnLoad="0"/>"#);
    let parts = [
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", links(&[("officeDocument", "xl/book.xml")])),
        ("xl/book.xml", format!("<workbook>{book}</workbook>")),
        ("xl/_rels/book.xml.rels", format!("<Relationships>{}</Relationships>", book_links.concat())),
        ("xl/f.xml", format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")),
        ("xl/_rels/1.xml.rels", links(&[("table", "table.xml")])),
        ("xl/table.xml", table.into()),
        ("xl/1.xml", format!("<worksheet>{data}</worksheet>")),
        ("xl/2.xml", format!("<worksheet>{sums}</worksheet>")),
    ];
    zip(&parts, None)
}

/// The text of one part of a document, found through the zip's directory.
pub fn part(file: &Path, name: &str) -> String {
    let bytes = std::fs::read(file).unwrap();
    let number = |at: usize, size: usize| bytes[at..at + size].iter().rfold(0, |sum, byte| sum << 8 | *byte as usize);
    let is_entry =
        |at: &usize| bytes[*at..].starts_with(b"PK\x01\x02") && bytes[*at + 46..].starts_with(name.as_bytes());
    let entry = (0..bytes.len()).find(is_entry).unwrap_or_else(|| panic!("there is no part {name}"));
    let header = number(entry + 42, 4);
    let start = header + 30 + number(header + 26, 2) + number(header + 28, 2);
    std::io::read_to_string(DeflateDecoder::new(&bytes[start..])).unwrap()
}

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A PDF's stream with these keys.
pub fn stream(keys: &str, content: &[u8]) -> Vec<u8> {
    let packed = zlib(content);
    [format!("<<{keys}/Filter/FlateDecode/Length {}>>stream\n", packed.len()).as_bytes(), &packed, b"\nendstream"]
        .concat()
}

/// One page, which can use the font `/F` and the form `/X`.
pub fn pdf(page: &[u8], form: &[u8]) -> Vec<u8> {
    pdf_with(page, vec![stream("/Subtype/Form", form)])
}

/// The same with `more` objects, from number 5 on, of which the first is `/X`.
pub fn pdf_with(page: &[u8], more: Vec<Vec<u8>>) -> Vec<u8> {
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";
    let resources = format!("/Resources<</Font<</F{font}>>/XObject<</X 5 0 R>>>>");
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[3 0 R]/Count 1{resources}>>").into_bytes(),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R>>".into(),
        stream("", page),
    ];
    objects.extend(more);
    let size = objects.len() + 1;
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), format!("xref\n0 {size}\n0000000000 65535 f \n"));
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{} 0 obj\n", index + 1).as_bytes(), object, b"\nendobj\n"].concat());
    }
    file.extend(format!("{table}trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len()).bytes());
    file
}
