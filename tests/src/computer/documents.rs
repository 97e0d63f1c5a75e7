use serde_json::{Value, json};

use super::{Case, check, samples};
use crate::limits::{limit, stating};
use crate::support::{Home, assert_mode, set_mode, symlink};

pub fn docx<'a>(path: &str, content: &str, params: Value, expected: &'a str) -> Case<'a> {
    ("docx_tool", json!({"path": path, "operation": "update_doc", "content": content, "params": params}), expected)
}

pub fn text_of<'a>(path: &str, expected: &'a str) -> Case<'a> {
    let tool = if path.ends_with(".pdf") { "pdf_tool" } else { "docx_tool" };
    (tool, json!({"path": path, "operation": "extract_text"}), expected)
}

pub fn xlsx<'a>(path: &str, operation: &str, mut more: Value, expected: &'a str) -> Case<'a> {
    (more["path"], more["operation"]) = (path.into(), operation.into());
    ("xlsx_tool", more, expected)
}

#[test]
fn a_word_document_is_written_and_read_back() {
    let home = Home::new();
    home.write("work/dot.png", samples::png());
    let replace = |old: &str| json!({"mode": "replace", "old_text": old});
    check(
        &home,
        &[
            docx("new/a.docx", "Plan", json!({"mode": "structured", "level": "Heading2"}), "Created new/a.docx."),
            docx(
                "new/a.docx",
                "<b> & \"one\"\u{7}\r\none\ttwo",
                json!({"style": {"size": "12"}}),
                "Updated new/a.docx.",
            ),
            docx("new/a.docx", "A dot", json!({"mode": "add_image", "image_path": "dot.png"}), "Updated…"),
            docx("new/a.docx", "x", replace("one"), "…`old_text` occurs 2 times; give more of it"),
            docx("new/a.docx", "x", replace("three"), "…is not within any one paragraph…"),
            docx("new/a.docx", "1, 2", replace("ne\ttw"), "Updated…"),
            docx("new/a.docx", "x", json!({"style": {"color": "\"/>red"}}), "…six hexadecimal digits…"),
            docx("new/a.docx", "x", json!({"level": "Fancy"}), "…no style `Fancy`…Normal, heading 2"),
            docx(
                "new/a.docx",
                "x",
                json!({"mode": "add_image", "image_path": "new/a.docx"}),
                "…not a PNG, JPEG or GIF…",
            ),
            docx("a.txt", "x", json!({}), "…must end in .docx"),
            text_of("new/a.docx", "## Plan\n<b> & \"one\"\no1, 2o\nA dot"),
        ],
    );
}

#[test]
fn a_change_follows_links_keeps_the_mode_and_spans_runs() {
    let home = Home::new();
    let body = "<w:p><w:r><w:t>Hel</w:t></w:r><w:del><w:r><w:tab/><w:delText>gone</w:delText></w:r></w:del>\
        <w:ins><w:r><w:t>lo w&#246;rld</w:t></w:r></w:ins></w:p>";
    let file = home.write("real.docx", samples::docx(body, None));
    set_mode(&file, 0o640);
    symlink(&file, home.path("work/a.docx"));
    check(
        &home,
        &[
            docx("a.docx", "Bye", json!({"mode": "replace", "old_text": "Hello", "style": {"bold": true}}), "Updated…"),
            text_of("~/real.docx", "Bye wörld"),
        ],
    );
    assert_mode(file, 0o640);
}

#[test]
fn cells_keep_their_kinds() {
    let put = |more, expected| xlsx("a.xlsx", "update_cell", more, expected);
    let values = json!([["Name", "007", "12.50", 3, true], ["+1", "@a", "_x0041_\u{1}<", "4111111111111111"]]);
    check(
        &Home::new(),
        &[
            put(json!({"row": 2, "col": 2, "values": values}), "Wrote 9 cells from B2 in the new worksheet `Sheet1`."),
            put(
                json!({"row": "5", "col": 28, "value": "=1+1"}),
                "Wrote AB5, as text and not a `formula`, in worksheet `Sheet1`.",
            ),
            put(json!({"row": 2, "col": 1, "formula": "=D2&\"<\""}), "Wrote A2 in worksheet `Sheet1`."),
            put(json!({"row": 1, "col": 1, "value": 1, "worksheet": "R&D"}), "…the new worksheet `R&D`."),
            put(json!({"row": 0, "col": 1, "value": 1}), "…rows go from 1 to 1048576, and columns from 1 to 16384"),
            put(json!({"row": 1, "col": 1, "value": 1, "worksheet": "a/b"}), "…up to 31 characters…"),
            xlsx("a.xlsx", "list_worksheets", json!({}), "Sheet1: A1:AB5\nR&D: A1:A1"),
            xlsx(
                "a.xlsx",
                "get_columns",
                json!({}),
                r#"A2: =D2&"<" -> not calculated | B2: "Name" | C2: "007" | D2: 12.5 | E2: 3 | F2: TRUE"#,
            ),
            xlsx(
                "a.xlsx",
                "get_range",
                json!({"range": "3:9"}),
                "B3: \"+1\" | C3: \"@a\" | D3: \"_x0041_\\u0001<\" | E3: \"4111111111111111\"\nAB5: \"=1+1\"",
            ),
            xlsx("a.xlsx", "get_cell", json!({"row": 1, "col": 1, "worksheet": "r&d"}), "A1: 1"),
            xlsx("a.xlsx", "find_text", json!({"search_text": "NAME"}), "B2: \"Name\""),
            xlsx("a.xlsx", "find_text", json!({"search_text": "NAME", "case_sensitive": true}), "No cell matches."),
            xlsx("a.xlsx", "get_range", json!({"range": "A1-B2"}), "…is not a range such as A1:C10"),
            xlsx("a.xlsx", "get_range", json!({"worksheet": "x"}), "…no worksheet `x`; there are: Sheet1, R&D"),
            xlsx("a.xlsx", "save", json!({}), "Every change is already saved."),
        ],
    );
}

#[test]
fn a_workbook_in_the_rarer_forms_is_read_and_changed() {
    let home = Home::new();
    let rows = r#"<x:row><x:c t="s"><x:v>0</x:v></x:c><x:c s="1"><x:v>366.5</x:v></x:c><x:c><x:v>0.30000000000000004</x:v></x:c></x:row>
        <x:row><x:c><x:f t="shared" ref="A2:B2" si="0">LOG10(A1)&amp;"A1"&amp;$A1&amp;SUM(C:C)</x:f><x:v>1</x:v></x:c><x:c><x:f t="shared" si="0"/><x:v>2</x:v></x:c></x:row>
        <x:row r="3"/><x:row r="1048576"><x:c r="XFD1048576" t="e"><x:v>#N/A</x:v></x:c></x:row>"#;
    home.write("work/a.xlsx", samples::xlsx(rows, None));
    let filled = r#"B2: =LOG10(B1)&"A1"&$A1&SUM(D:D)"#;
    let before =
        format!("A1: \"Rich\\r\" | B1: 1905-01-01T12:00:00 | C1: 0.3\nA2: =…-> 1 | {filled} -> 2\nXFD1048576: #N/A");
    let after = format!("A1: \"a\" | B1: 1904-01-02 | C1: 0.3\nA2: 5 | {filled} -> not calculated\nA3: 6\nA4: 7\nXFD…");
    check(
        &home,
        &[
            xlsx("a.xlsx", "get_range", json!({"range": "A1:XFD1048576"}), &before),
            xlsx("a.xlsx", "update_cell", json!({"row": 1, "col": 1, "values": [["a", 1], [5], [6], [7]]}), "Wrote…"),
            xlsx("a.xlsx", "get_range", json!({}), &after),
        ],
    );
}

#[test]
fn a_pdf_has_its_spaces_and_lines_where_they_are_drawn() {
    let home = Home::new();
    let page =
        b"BT /F 10 Tf 12 TL 50 700 Td [(Ke) 40 (rned) -300 (words)] TJ (caf\\351) ' 100 0 Td (right) Tj ET /X Do";
    home.write("work/a.pdf", samples::pdf(page, b"BT /F 10 Tf 50 600 Td (In a form) Tj ET"));
    home.write("work/scan.pdf", samples::pdf(b"", b""));
    check(
        &home,
        &[
            text_of("a.pdf", "Page 1:\nKerned words\ncafé right\nIn a form"),
            text_of("scan.pdf", "Page 1:\n[No text. If it is a scan, use extract_images.]"),
        ],
    );
}

#[test]
fn oversized_and_damaged_documents_are_refused_and_left_alone() {
    let home = Home::new().capped();
    std::fs::File::create(home.path("work/huge.pdf")).unwrap().set_len(5 << 30).unwrap();
    home.write("work/bomb.docx", samples::docx("", Some(4_000_000_000)));
    home.write("work/bomb.xlsx", samples::xlsx("", Some(4_000_000_000)));
    home.write("work/liar.docx", samples::docx(&" ".repeat(1 << 20), Some(100)));
    let nested = |depth: usize| "<w:p>".repeat(depth) + &"</w:p>".repeat(depth);
    home.write("work/deep.docx", samples::docx(&"<w:p>".repeat(100_000), None));
    home.write("work/nested.docx", samples::docx(&nested(limit("office::xml::MAX_DEPTH")), None));
    home.write("work/bomb.pdf", samples::pdf(&vec![b' '; limit("pdf::MAX_STREAM_BYTES") + 1], b""));
    home.write("work/loop.pdf", samples::pdf(b"/X Do", b"/X Do"));
    home.write("work/sheet.docx", samples::xlsx("", None));
    home.write("work/old.docx", b"\xd0\xcf\x11\xe0");
    home.write("work/text.docx", "precious");
    home.write("work/text.pdf", "text");
    check(
        &home,
        &[
            text_of("huge.pdf", &stating("computercontroller::files::MAX_FILE_BYTES", "…is over the limit of {MB} MB")),
            text_of(
                "bomb.docx",
                &stating(
                    "office::package::MAX_UNPACKED_BYTES",
                    "…cannot read bomb.docx: unpacked, it is over the limit of {MB} MB",
                ),
            ),
            xlsx("bomb.xlsx", "get_range", json!({}), "…over the limit of 128 MB"),
            text_of("liar.docx", "…it is damaged in word/main.xml…"),
            text_of("deep.docx", "…nested too deeply"),
            text_of("nested.docx", "…nested too deeply"),
            text_of("bomb.pdf", "…unpacked, a part of it is over the limit of 64 MB"),
            text_of("loop.pdf", "…its forms contain one another"),
            text_of("sheet.docx", "…it is not in the DOCX format"),
            text_of("old.docx", "…a password or the older binary format…"),
            text_of("text.pdf", "…it is not a PDF, or is damaged…"),
            text_of(".", "…is not a regular file"),
            text_of("absent.docx", "…cannot open…absent.docx…"),
            docx("text.docx", "x", json!({}), "…it is not a DOCX or XLSX file…"),
        ],
    );
    assert_eq!(home.read("work/text.docx"), "precious");
}

#[test]
fn a_pdf_is_bounded_as_a_whole() {
    let home = Home::new().capped();
    // Nothing after the stray bracket is parsed.
    let form = format!("){}", " ".repeat(limit("computercontroller::pdf::MAX_UNPACKED_BYTES") / 100));
    home.write("work/drawn.pdf", samples::pdf("/X Do ".repeat(101).as_bytes(), form.as_bytes()));
    // This byte is the euro sign, which has three in UTF-8.
    let euros = [b"BT /F 1 Tf (", &*vec![0x80; limit("pdf::text::MAX_TEXT_BYTES") / 300], b") Tj ET"].concat();
    home.write("work/wordy.pdf", samples::pdf("/X Do ".repeat(101).as_bytes(), &euros));
    let form =
        |next: usize| samples::stream(&format!("/Subtype/Form/Resources<</XObject<</X {next} 0 R>>>>"), b"/X Do");
    let forms =
        (6..).map(form).take(limit("pdf::text::MAX_FORM_DEPTH") + 1).chain([samples::stream("/Subtype/Form", b"")]);
    home.write("work/chain.pdf", samples::pdf_with(b"/X Do", forms.collect()));
    let dot = samples::stream("/Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8", &[0]);
    home.write("work/dots.pdf", samples::pdf_with(b"", vec![dot; limit("pdf::images::MAX_PICTURES") + 2]));
    check(
        &home,
        &[
            text_of("drawn.pdf", "…unpacked, it is over the limit of…"),
            text_of("wordy.pdf", "…its text is over the limit of…"),
            text_of("chain.pdf", "…its forms contain one another"),
            ("pdf_tool", json!({"path": "dots.pdf", "operation": "extract_images"}), "Saved…"),
        ],
    );
    let cache = std::fs::read_dir(home.path(".local/share/brant/plugin-data/computercontroller/cache")).unwrap();
    let saved = cache.flatten().filter(|file| file.path().extension().is_some_and(|it| it == "png"));
    assert_eq!(saved.count(), limit("pdf::images::MAX_PICTURES"));
}
