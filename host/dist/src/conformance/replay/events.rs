//! Where the events of a stream end, whatever its format.

use crate::conformance::recording::Body;

/// The offset after each event. The last is the body's length.
pub fn ends(body: &Body) -> Vec<usize> {
    let mut ends = match body.text() {
        Some(text) => ends_of_lines(text),
        None => ends_of_frames(&body.0),
    };
    ends.retain(|end| *end < body.0.len());
    ends.push(body.0.len());
    ends
}

/// A server-sent event ends with a blank line. In any other text, each line is an event.
fn ends_of_lines(text: &str) -> Vec<usize> {
    let has_fields = text.lines().any(|line| line.starts_with("data:"));
    let mut ends = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        if !has_fields || line.trim().is_empty() {
            ends.push(end);
        }
    }
    ends
}

/// AWS starts each frame with its length. A binary format that does not is cut at even steps.
fn ends_of_frames(bytes: &[u8]) -> Vec<usize> {
    const STEP: usize = 64;
    let mut ends = Vec::new();
    let mut end = 0;
    while let Some(length) = bytes[end..].first_chunk().map(|start| u32::from_be_bytes(*start) as usize) {
        if length == 0 || length > bytes.len() - end {
            ends.extend((end + STEP..bytes.len()).step_by(STEP));
            break;
        }
        end += length;
        ends.push(end);
    }
    ends
}

#[test]
fn each_format_is_split_into_its_events() {
    let check = |body: &[u8], expected: &[usize]| assert_eq!(ends(&Body(body.into())), expected);
    check(b"event: a\r\ndata: 1\r\n\r\ndata: 2\n\n", &[21, 30]);
    check(b"{}\n{}\n{}", &[3, 6, 8]);
    check(b"\0\0\0\x05a\0\0\0\x06bc", &[5, 11]);
    check(&[0; 130], &[64, 128, 130]);
    check(b"", &[0]);
}
