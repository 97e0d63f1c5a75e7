//! Small documents, well and badly made.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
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

pub fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// One page, which can use the font `/F` and the form `/X`.
pub fn pdf(page: &[u8], form: &[u8]) -> Vec<u8> {
    let stream = |keys: &str, content: &[u8]| {
        let packed = zlib(content);
        [format!("<<{keys}/Filter/FlateDecode/Length {}>>stream\n", packed.len()).as_bytes(), &packed, b"\nendstream"]
            .concat()
    };
    let font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>";
    let resources = format!("/Resources<</Font<</F{font}>>/XObject<</X 5 0 R>>>>");
    let objects = [
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Kids[3 0 R]/Count 1{resources}>>").into_bytes(),
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R>>".into(),
        stream("", page),
        stream("/Subtype/Form", form),
    ];
    let (mut file, mut table) = (b"%PDF-1.4\n".to_vec(), String::from("xref\n0 6\n0000000000 65535 f \n"));
    for (index, object) in objects.iter().enumerate() {
        table += &format!("{:010} 00000 n \n", file.len());
        file.extend([format!("{} 0 obj\n", index + 1).as_bytes(), object, b"\nendobj\n"].concat());
    }
    file.extend(format!("{table}trailer<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF", file.len()).bytes());
    file
}
