//! A file from a client's computer as a block of a prompt, so that one that no model could read is refused at once.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_providers::{pdf, picture};
use brant_sdk::chat::Media;
use brant_sdk::{Error, Result, text};
use serde_json::{Value, json};

use super::{Method, Request, Server};

pub const METHODS: &[Method] = &[("_agent/attachments/read", read, &[])];

/// Limit: a text file that a client attaches, in bytes. Past it: refused.
const MAX_TEXT_BYTES: usize = 1 << 20;
const PICTURE_ENDINGS: [&str; 10] = ["png", "jpg", "jpeg", "gif", "webp", "heic", "heif", "avif", "bmp", "tiff"];
const BY_NAME: &str = "Put it in the working folder, and ask about it by name";

/// Takes a file's `name`, and its `data` in base64. Gives a block for a prompt: a picture, a PDF, or text with its
/// secrets masked. An empty, damaged or binary file is refused.
///
/// What a file holds decides its kind. Its name only chooses the words of a refusal.
fn read(server: &Server, request: &Request) -> Result<Value> {
    let name = request.text("name")?;
    let data = request.text("data")?;
    let refusal = |why: &str| Error::invalid(format_args!("{name} {why}."));
    let bytes = BASE64_STANDARD.decode(data).map_err(|_| refusal("was not sent as base64"))?;
    if bytes.is_empty() {
        return Err(refusal("is empty"));
    }
    let ending = Path::new(name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let media = Media { data: data.into(), mime_type: String::new(), name: None };
    let picture_problem = match picture::check(&media) {
        Ok(picture) => return Ok(json!({"type": "image", "mimeType": picture.mime_type, "data": picture.data})),
        Err(problem) => problem,
    };
    if pdf::is_pdf(&bytes) || ending == "pdf" {
        pdf::check(&bytes).map_err(|why| refusal(&format!("cannot be attached: {why}. Save or download it again")))?;
        // A prompt's document is named by the end of its address, as that stands.
        let uri = format!("attachment:///{name}");
        return Ok(json!({"type": "resource", "resource": {"uri": uri, "mimeType": "application/pdf", "blob": data}}));
    }
    if PICTURE_ENDINGS.contains(&ending.as_str()) {
        return Err(refusal(&format!("cannot be attached: {picture_problem}. Save it as a PNG or JPEG")));
    }
    if text::is_binary(&bytes) {
        return Err(refusal(&format!("is not a picture, a PDF or text. {BY_NAME}")));
    }
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(refusal(&format!("is over {} MB of text. {BY_NAME}", MAX_TEXT_BYTES >> 20)));
    }
    let contents = text::decode(&bytes);
    if contents.trim().is_empty() {
        return Err(refusal("is empty"));
    }
    // In a file such as `.env`, more counts as a secret than in a message, and only here is its name known to be a file's.
    let masked = server.app.secrets.redact_file(Path::new(name), &contents);
    Ok(json!({"type": "resource", "resource": {"uri": address(name), "text": masked}}))
}

/// The model reads it, so only what an address would take for something else is escaped.
fn address(name: &str) -> String {
    let escape = |name: String, special: char| name.replace(special, &format!("%{:02X}", u32::from(special)));
    format!("attachment:///{}", "%#?/".chars().fold(name.into(), escape))
}
