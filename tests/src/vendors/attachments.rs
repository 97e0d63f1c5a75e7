//! PDFs and large pictures, sent over ACP as the app sends them. `check_requests.py` holds them to the vendors' limits.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::{Value, json};

use super::pictures::{picture, png_of};
use super::vendor::{Vendor, refusal};
use super::wires::{self, CONVERSE, GEMINI, MESSAGES, OLLAMA, Wire};
use crate::support::server::Response;
use crate::support::{Home, Peer, assert_contains};

const PDF: &[u8] = include_bytes!("../../vendors/report.pdf");
/// No vendor's rule for a document's name allows it.
const ODD_NAME: &str = "Q1  report #2 (größe).v2.pdf";

/// A whole PNG of noise, which takes three bytes a pixel.
fn noise(width: u32, height: u32) -> Vec<u8> {
    let mut rows = ZlibEncoder::new(Vec::new(), Compression::none());
    let mut row = vec![0; 1 + 3 * width as usize];
    for _ in 0..height {
        fastrand::fill(&mut row[1..]);
        rows.write_all(&row).unwrap();
    }
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, 2, 0, 0, 0]].concat();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (kind, data) in [(b"IHDR", header), (b"IDAT", rows.finish().unwrap()), (b"IEND", Vec::new())] {
        let chunk = [&kind[..], &data].concat();
        file.extend([&(data.len() as u32).to_be_bytes()[..], &chunk, &crc32fast::hash(&chunk).to_be_bytes()].concat());
    }
    file
}

struct Chat {
    peer: Peer,
    id: String,
    _home: Home,
}

impl Chat {
    fn with(vendor: &Vendor, wire: &Wire) -> Self {
        let home = Home::new();
        let run = home.brant(&["acp"]).env("BRANT_PROVIDER", wire.provider).env("BRANT_MODEL", wire.model);
        let mut peer = run.env(wire.host, vendor.url()).with(wire.env).peer(json!({"_meta": {"agent": {}}}));
        let id = peer.open(&home.path("work"));
        Self { peer, id, _home: home }
    }

    fn attach(&mut self, name: &str, bytes: &[u8]) -> Value {
        self.peer.call("_agent/attachments/read", json!({"name": name, "data": BASE64_STANDARD.encode(bytes)}))
    }

    /// The whole reply.
    fn send(&mut self, prompt: &[Value]) -> Value {
        let params = json!({"sessionId": self.id, "prompt": prompt, "_meta": {"agent": {"typed": true}}});
        self.peer.attempt("session/prompt", params)
    }

    fn notices(&self) -> String {
        let notices = self.peer.heard.iter().filter(|message| message["method"] == "_agent/notice");
        notices.filter_map(|message| message["params"]["text"].as_str()).collect()
    }
}

#[test]
fn pdfs_of_one_name_and_the_largest_picture_reach_every_vendor_with_no_text_beside_them() {
    // The app sends at most 2,000 pixels a side and 3,750,000 bytes.
    let photo = noise(2000, 624);
    assert!((3_740_000..=3_750_000).contains(&photo.len()));
    let (encoded_photo, encoded_pdf) = (BASE64_STANDARD.encode(&photo), BASE64_STANDARD.encode(PDF));
    for wire in wires::ALL {
        let vendor = Vendor::script(wire, [wire.says("Read."), wire.says("Seen.")]);
        let mut chat = Chat::with(&vendor, wire);
        let pdf = chat.attach(ODD_NAME, PDF);
        assert_eq!(chat.send(&[pdf.clone(), pdf.clone()])["result"]["stopReason"], "end_turn", "{}", wire.format);
        let photo = chat.attach("photo.jpg", &photo);
        assert_eq!(photo["mimeType"], "image/png");
        assert_eq!(chat.send(&[photo, pdf])["result"]["stopReason"], "end_turn", "{}", wire.format);

        let body = vendor.last().text();
        let found = [&encoded_photo, &encoded_pdf, ODD_NAME].map(|part| body.matches(part).count());
        if wire.format == OLLAMA.format {
            assert_eq!(found, [1, 0, 0]);
            assert_contains(&chat.notices(), &format!("{ODD_NAME} is left out, as Ollama takes no PDFs"));
        } else {
            assert_eq!((found, chat.notices()), ([1, 3, 3], String::new()), "{}", wire.format);
        }
    }
}

#[test]
fn a_picture_that_is_too_large_for_a_vendor_is_named_and_spoils_no_later_turn() {
    let data = BASE64_STANDARD.encode(noise(200, 200));
    let too_large = json!({"error": {"type": "request_too_large", "message": "Request exceeds the maximum size"}});
    for (wire, answer, told) in [
        (&MESSAGES, refusal("messages.0.content.1.image.source.base64: image exceeds 5 MB maximum"), "exceeds 5 MB"),
        (&CONVERSE, refusal("The model returned the following errors: image exceeds 5 MB maximum"), "exceeds 5 MB"),
        (&GEMINI, refusal("Request payload size exceeds the limit: 20971520 bytes."), "exceeds the limit"),
        (&MESSAGES, Response::json(413, too_large), "exceeds the maximum size"),
    ] {
        let refused = data.clone();
        let vendor = Vendor::answering(wire, 200_000, move |request| {
            if request.text().contains(&refused) { answer.clone() } else { wire.says("Done.") }
        });
        let mut chat = Chat::with(&vendor, wire);
        let reply = chat.send(&[json!({"type": "text", "text": "Look."}), picture(&data)]);
        assert_contains(&format!("{} {}", reply["error"]["message"], chat.notices()), told);
        for _ in 0..2 {
            assert_eq!(chat.peer.prompt(&chat.id, "Go on."), "end_turn", "{told}");
            assert_contains(&vendor.last().text(), "Go on.");
        }
    }
}

#[test]
fn a_picture_that_no_vendor_takes_is_never_sent() {
    let vendor = Vendor::answering(&MESSAGES, 200_000, |_| MESSAGES.says("Done."));
    let mut chat = Chat::with(&vendor, &MESSAGES);
    let data = png_of(9000, 9000);
    let refusal = chat.peer.refusal("_agent/attachments/read", json!({"name": "wall.png", "data": data}));
    assert_contains(&refusal, "wall.png cannot be attached: it has 9000x9000 pixels, and 8000 a side is the most");
    let reply = chat.send(&[picture(&data)]);
    assert_contains(&reply["error"]["message"].to_string(), "the picture cannot be sent: it has 9000x9000 pixels");
    assert_eq!(chat.peer.prompt(&chat.id, "Go on."), "end_turn");
    assert!(vendor.requests().iter().all(|request| !request.text().contains(&data)));
}
