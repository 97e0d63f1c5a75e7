//! A change to a Word document keeps what it does not touch.

use serde_json::{Value, json};

use super::documents::{docx, text_of};
use super::{check, samples};
use crate::support::{Home, assert_contains};

fn home_with(body: &str, settings: &str) -> Home {
    let home = Home::new();
    home.write("work/a.docx", samples::docx_with_settings(body, settings));
    home
}

fn replace(old: &str) -> Value {
    json!({"mode": "replace", "old_text": old})
}

fn body(home: &Home) -> String {
    samples::part(&home.path("work/a.docx"), "word/main.xml")
}

/// The text, with `{+inserted+}` and `{-deleted-}` marked, and `¶` for the end of an inserted paragraph.
fn revisions(xml: &str) -> String {
    let mut shown = String::new();
    for piece in xml.split('<').skip(1) {
        let (tag, text) = piece.split_once('>').unwrap();
        shown += match tag.split(' ').next().unwrap() {
            "w:ins" if tag.ends_with('/') => "¶",
            "w:ins" => "{+",
            "/w:ins" => "+}",
            "w:del" => "{-",
            "/w:del" => "-}",
            _ => text,
        };
    }
    shown
}

#[test]
fn changes_are_tracked_while_track_changes_is_on() {
    let paragraph = "<w:p><w:r><w:t>Pay 1</w:t></w:r><w:r><w:rPr><w:b/></w:rPr><w:t>00 now</w:t></w:r></w:p>";
    let home = home_with(paragraph, "<w:trackRevisions/>");
    check(
        &home,
        &[
            docx("a.docx", "a big sum", replace("100"), "Updated…"),
            docx("a.docx", "small", replace("big"), "Updated…"),
            docx("a.docx", "Signed", json!({}), "Updated…"),
            text_of("a.docx", "Pay a small sum now\nSigned"),
        ],
    );
    let xml = body(&home);
    assert_eq!(revisions(&xml), "Pay {-1-}{-00-}{+a {-big-}+}{+small+}{+ sum+} now¶{+Signed+}");
    assert_contains(&xml, r#"<w:rPr><w:b/></w:rPr><w:delText xml:space="preserve">00</w:delText>"#);
    let ids: Vec<_> = xml.split("w:id=\"").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert_eq!(ids.iter().collect::<std::collections::BTreeSet<_>>().len(), ids.len(), "{ids:?}");

    let home = home_with(paragraph, r#"<w:trackRevisions w:val="false"/>"#);
    check(&home, &[docx("a.docx", "200", replace("100"), "Updated…")]);
    assert_eq!(revisions(&body(&home)), "Pay 200 now");
}

#[test]
fn both_copies_of_a_text_box_are_changed() {
    let text_box = "<w:txbxContent><w:p><w:r><w:t>Dear Ann</w:t></w:r></w:p></w:txbxContent>";
    let copies = format!("<mc:Choice>{text_box}</mc:Choice><mc:Fallback><w:pict>{text_box}</w:pict></mc:Fallback>");
    let home = home_with(&format!("<w:p><w:r><mc:AlternateContent>{copies}</mc:AlternateContent></w:r></w:p>"), "");
    check(&home, &[docx("a.docx", "Bo", replace("Ann"), "Updated…")]);
    assert_eq!(revisions(&body(&home)), "Dear BoDear Bo");
}

#[test]
fn a_new_style_adds_to_the_look_of_the_text_it_replaces() {
    let look = r#"<w:rFonts w:ascii="Arial"/><w:sz w:val="40"/>"#;
    let home = home_with(&format!("<w:p><w:r><w:rPr>{look}</w:rPr><w:t>Dear Ann</w:t></w:r></w:p>"), "");
    check(&home, &[docx("a.docx", "Bo", json!({"old_text": "Ann", "style": {"bold": true}}), "Updated…")]);
    let merged =
        r#"<w:rFonts w:ascii="Arial"/><w:b w:val="true"/><w:sz w:val="40"/></w:rPr><w:t xml:space="preserve">Bo"#;
    assert_contains(&body(&home), merged);
}

#[test]
fn text_that_word_would_put_back_is_refused() {
    let control =
        "<w:sdt><w:sdtPr><w:dataBinding/></w:sdtPr><w:sdtContent><w:r><w:t>Ann</w:t></w:r></w:sdtContent></w:sdt>";
    let home = home_with(&format!("<w:p>{control}</w:p>"), "");
    check(
        &home,
        &[docx("a.docx", "Bo", replace("Ann"), "…filled in from the document's data…"), text_of("a.docx", "Ann")],
    );
}
