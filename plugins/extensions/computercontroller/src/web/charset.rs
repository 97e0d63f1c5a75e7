//! The character set that a server or a page declares.

use brant_sdk::text;
use encoding_rs::Encoding;
use html5ever::{ParseOpts, TokenizerResult, parse_document};
use markup5ever_rcdom::RcDom;

/// How far into a page its declaration is looked for.
const HEAD_BYTES: usize = 4096;

/// The header's word counts before the page's own, as in a browser.
pub fn decode(content_type: &str, body: &[u8]) -> String {
    let mut declared = in_header(content_type);
    if declared.is_none() && (content_type.is_empty() || content_type.contains("html")) {
        declared = in_page(body);
    }
    match declared {
        Some(encoding) => text::decode_as(body, encoding.name()).into_owned(),
        None => text::decode(body).into_owned(),
    }
}

fn in_header(content_type: &str) -> Option<&'static Encoding> {
    let label = content_type.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="))?;
    Encoding::for_label(label.trim_matches(['"', '\'']).as_bytes())
}

fn in_page(body: &[u8]) -> Option<&'static Encoding> {
    let head = text::decode_start(&body[..body.len().min(HEAD_BYTES)]);
    let parser = parse_document(RcDom::default(), ParseOpts::default());
    parser.input_buffer.push_back(head.as_ref().into());
    loop {
        match parser.tokenizer.feed(&parser.input_buffer) {
            TokenizerResult::Done => return None,
            TokenizerResult::Script(_) => {}
            TokenizerResult::EncodingIndicator(label) => {
                if let Some(encoding) = Encoding::for_label(label.as_bytes()) {
                    // HTML takes a page that calls itself UTF-16 for UTF-8, as that could not have been read.
                    return Some(encoding.output_encoding());
                }
            }
        }
    }
}
