//! The check of an attached PDF. It finds the wrong and the unfinished files; a vendor's own parser judges the rest.

const START: &[u8] = b"%PDF-";
const END: &[u8] = b"%%EOF";
/// Readers allow other bytes before the start and after the end, such as a signature's padding.
const SLACK_BYTES: usize = 4096;

/// Whether the file says that it is one, whatever its name.
pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.starts_with(START)
}

/// Why it cannot be sent, if it cannot.
pub fn check(bytes: &[u8]) -> Result<(), String> {
    let holds = |part: &[u8], mark: &[u8]| part.windows(mark.len()).any(|window| window == mark);
    if !holds(&bytes[..bytes.len().min(SLACK_BYTES)], START) {
        return Err("it is no PDF".into());
    }
    let length = bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    if !holds(&bytes[length.saturating_sub(SLACK_BYTES)..length], END) {
        return Err("the PDF is cut short".into());
    }
    Ok(())
}
