//! LibreOffice reads what the tools write, and they read and change what it saves.

use std::process::Command;

use serde_json::json;

use super::documents::{docx, text_of, xlsx};
use super::{cached, check, samples};
use crate::support::{Home, Output, assert_contains};

fn convert(home: &Home, format: &str, folder: &str, files: &[&str]) {
    let mut office = Command::new("soffice");
    office.args(["--headless", "--convert-to", format, "--outdir", folder]).args(files).current_dir(home.path("work"));
    office.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path("")).env("LANG", "C.UTF-8");
    Output::of(office.stdout(std::process::Stdio::piped()).spawn().unwrap()).expect(0);
}

/// A flat OpenDocument file.
fn flat(kind: &str, styles: &str, body: &str) -> String {
    let names =
        [("office", "office"), ("text", "text"), ("table", "table"), ("style", "style"), ("number", "datastyle")];
    let names =
        names.map(|(prefix, name)| format!(r#"xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0""#));
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><office:document {} xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2" office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.{kind}">
        <office:automatic-styles>{styles}</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body></office:document>"#,
        names.join(" ")
    )
}

#[test]
#[ignore = "needs LibreOffice"]
fn libreoffice_agrees_on_documents() {
    let home = Home::new();
    home.write("work/dot.png", samples::png());
    home.write(
        "work/theirs.html",
        "<meta charset=utf-8><h1>Größe</h1><p>One <b>bold</b> word, Привет &amp; more.</p>\
        <ul><li>first<ul><li>inner</ul></ul><table><tr><td>Item<td>Cost<tr><td>Tea<td>3</table>",
    );
    convert(&home, "docx:MS Word 2007 XML", ".", &["theirs.html"]);
    let style = json!({"bold": true, "color": "#FF0000", "size": 14, "alignment": "center"});
    check(
        &home,
        &[
            text_of(
                "theirs.docx",
                "# Größe\nOne bold word, Привет & more.\n- first\n  - inner\n| Item | Cost |\n| Tea | 3 |",
            ),
            docx(
                "theirs.docx",
                "Two words",
                json!({"mode": "replace", "old_text": "One bold word", "style": {"italic": true}}),
                "Updated…",
            ),
            docx("theirs.docx", "Added", json!({"mode": "structured", "level": "Heading3"}), "Updated…"),
            docx("ours.docx", "Report", json!({"mode": "structured", "level": "Heading1"}), "Created…"),
            docx("ours.docx", "a <b> & c", json!({"style": style}), "Updated…"),
            docx("ours.docx", "A dot", json!({"mode": "add_image", "image_path": "dot.png", "width": 96}), "Updated…"),
        ],
    );
    convert(&home, "html", "out", &["ours.docx"]);
    let page = home.read("work/out/ours.html").replace('\n', " ");
    for part in ["Report</h1>", "align=\"center\"", "#ff0000", "14pt", "<b>a &lt;b&gt; &amp; c</b>", "height=\"96\""] {
        assert_contains(&page, part);
    }
    convert(&home, "pdf", "out", &["ours.docx", "theirs.docx"]);
    check(
        &home,
        &[
            text_of(
                "out/theirs.pdf",
                "Page 1:\nGröße\nTwo words, Привет & more.\n… first\n… inner\nItem Cost\nTea 3\nAdded",
            ),
            text_of("out/ours.pdf", "Page 1:\nReport\na <b> & c\nA dot"),
            ("pdf_tool", json!({"path": "out/ours.pdf", "operation": "extract_images"}), "Saved … (1x1)."),
        ],
    );
    assert_eq!(cached(&home, "g").len(), 1);
}

#[test]
#[ignore = "needs LibreOffice"]
fn libreoffice_agrees_on_workbooks() {
    let home = Home::new();
    let styles = r#"<number:date-style style:name="N1"><number:day/><number:text>.</number:text><number:month/><number:text>.</number:text><number:year number:style="long"/></number:date-style>
        <style:style style:name="day" style:family="table-cell" style:data-style-name="N1"/>"#;
    let table = r#"<table:table table:name="Größe"><table:table-row>
        <table:table-cell office:value-type="string"><text:p>=a &amp; b</text:p></table:table-cell>
        <table:table-cell office:value-type="float" office:value="2.5"/><table:table-cell table:formula="of:=[.B1]*2"/>
        <table:table-cell table:style-name="day" office:value-type="date" office:date-value="2024-02-29"/>
        </table:table-row></table:table>"#;
    home.write("work/theirs.fods", flat("spreadsheet", styles, table));
    convert(&home, "xlsx", ".", &["theirs.fods"]);
    let values = json!([["=1+1", "+1", "007", "2.5", 4, true, "a_x0041_<&"]]);
    check(
        &home,
        &[
            xlsx("theirs.xlsx", "list_worksheets", json!({}), "Größe: A1:D1"),
            xlsx("theirs.xlsx", "get_range", json!({}), "A1: \"=a & b\" | B1: 2.5 | C1: =B1*2 -> 5 | D1: 2024-02-29"),
            xlsx("theirs.xlsx", "update_cell", json!({"row": 1, "col": 2, "value": 21}), "Wrote…"),
            xlsx("theirs.xlsx", "update_cell", json!({"row": 1, "col": 1, "value": 1, "worksheet": "More"}), "Wrote…"),
            xlsx("ours.xlsx", "update_cell", json!({"row": 1, "col": 1, "values": values}), "Wrote…"),
            xlsx("ours.xlsx", "update_cell", json!({"row": 1, "col": 8, "formula": "=SUM(A1:E1)"}), "Wrote…"),
        ],
    );
    convert(
        &home,
        "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,true,true,true,false,false,-1",
        "out",
        &["ours.xlsx", "theirs.xlsx"],
    );
    assert_eq!(home.read("work/out/ours-Sheet1.csv"), "\"=1+1\",\"+1\",\"007\",2.5,4,TRUE,\"a_x0041_<&\",6.5\n");
    assert_eq!(home.read("work/out/theirs-Größe.csv"), "\"=a & b\",21,42,29.2.2024\n");
    assert_eq!(home.read("work/out/theirs-More.csv"), "1\n");
}
