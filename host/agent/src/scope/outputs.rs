//! Making a tool's result safe to keep and to send: no secrets, and no more than the window can bear.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Mutex;

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::secrets::Secrets;
use brant_providers::picture;
use brant_sdk::chat::{ToolCall, ToolOutput};
use brant_sdk::mcp::ResourceContents;
use brant_sdk::text::{ceil_word_boundary, floor_word_boundary};
use brant_sdk::{Content, Error, Result, ToolResult};
use brant_store::saved_outputs;
use tempfile::TempDir;

use crate::Scope;

/// Text this short fits any window, so the window's size need not be looked up for it.
const ALWAYS_FITS: usize = 2_000;
/// Limit: an attachment in a tool's result, as base64, in bytes. Past it: left out, with a note.
/// This and the next are the strictest vendors' limits.
const MAX_ATTACHMENT: usize = 5 << 20;
/// Limit: attachments in a tool's result. Past it: the rest are left out, with a note.
const MAX_ATTACHMENTS: usize = 20;

pub struct Outputs {
    max_bytes: usize,
    /// Where a session that stores nothing saves long results, until it ends.
    scratch: Mutex<Option<TempDir>>,
}

impl Outputs {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, scratch: Mutex::default() }
    }

    pub fn close(&self) {
        *lock(&self.scratch) = None;
    }

    pub fn cap(&self, scope: &Scope, call: &ToolCall, result: ToolResult, cancel: &Cancel) -> ToolOutput {
        let secrets = &scope.app.secrets;
        let structured = result.structured_content.map(|mut value| {
            secrets.redact_value(&mut value, Secrets::redact_output);
            value.to_string()
        });
        let mut content = normalise(result.content);
        if content.is_empty() {
            content.extend(structured.as_deref().map(Content::text));
        }
        for block in &mut content {
            if let Content::Text { text, .. } = block
                && let Cow::Owned(redacted) = secrets.redact_output(text)
            {
                *text = redacted;
            }
        }
        let whole = Content::join_text(&content);
        let budget = self.budget(scope, whole.len(), cancel);
        if whole.len() > budget {
            let note = match self.save(scope, &whole) {
                Ok(path) => format!("; the whole is in {}", path.display()),
                Err(error) => format!("; it could not be saved: {error}"),
            };
            content.retain(|block| !matches!(block, Content::Text { .. }));
            content.insert(0, Content::text(head_and_tail(&whole, budget, &note)));
        }
        let structured =
            structured.filter(|json| json.len() <= budget).and_then(|json| serde_json::from_str(&json).ok());
        ToolOutput { id: call.id.clone(), name: call.name.clone(), content, is_error: result.is_error, structured }
    }

    /// At about four bytes a token, as many bytes as the window has tokens fill a quarter of it.
    fn budget(&self, scope: &Scope, size: usize, cancel: &Cancel) -> usize {
        let model = if size > ALWAYS_FITS { scope.model().ok() } else { None };
        let window = model.map_or(usize::MAX, |model| model.limit(cancel).tokens.try_into().unwrap_or(usize::MAX));
        self.max_bytes.min(window.max(ALWAYS_FITS))
    }

    pub fn save(&self, scope: &Scope, text: &str) -> Result<PathBuf> {
        let text = head_and_tail(text, saved_outputs::MAX_FILE, "");
        saved_outputs::save(&self.folder(scope)?, text.as_bytes(), "txt")
    }

    /// `data` is base64.
    pub fn save_picture(&self, scope: &Scope, data: &str) -> Result<PathBuf> {
        let (bytes, format) = picture::decode(data).map_err(Error::invalid)?;
        saved_outputs::save(&self.folder(scope)?, &bytes, format)
    }

    fn folder(&self, scope: &Scope) -> Result<PathBuf> {
        if scope.state.session_id.is_some() {
            return Ok(saved_outputs::folder(&scope.app.paths));
        }
        Ok(match &mut *lock(&self.scratch) {
            Some(folder) => folder.path().into(),
            none => none.insert(TempDir::new()?).path().into(),
        })
    }
}

/// Turns embedded text and pictures into plain blocks, so that one cap covers all that a model reads.
fn normalise(content: Vec<Content>) -> Vec<Content> {
    let mut attachments = 0;
    let plain = |block| match block {
        // A page for the front end to show.
        Content::Resource { resource } if resource.uri.starts_with("ui://") => Content::Resource { resource },
        Content::Resource { resource: ResourceContents { text: Some(text), .. } } => Content::text(text),
        Content::Resource { resource: ResourceContents { blob: Some(data), mime_type: Some(mime_type), .. } }
            if mime_type.starts_with("image/") =>
        {
            Content::Image { data, mime_type }
        }
        other => other,
    };
    let bounded = |block| {
        let size = match &block {
            Content::Text { .. } => return Some(block),
            Content::Image { data, .. } | Content::Audio { data, .. } => data.len(),
            Content::Resource { resource } => resource.text.iter().chain(&resource.blob).map(String::len).sum(),
            Content::ResourceLink(_) => 0,
            _ => return None,
        };
        attachments += 1;
        let fits = size <= MAX_ATTACHMENT && attachments <= MAX_ATTACHMENTS;
        Some(if fits { block } else { Content::text("[an attachment was left out: too large, or one too many]") })
    };
    content.into_iter().map(plain).filter_map(bounded).collect()
}

/// The start and the end of `text`, `budget` bytes together, cut at line ends where there are any nearby, and
/// else between words.
pub fn head_and_tail<'a>(text: &'a str, budget: usize, note: &str) -> Cow<'a, str> {
    if text.len() <= budget {
        return text.into();
    }
    let head = &text[..floor_word_boundary(text, budget / 2)];
    let head = head.rsplit_once('\n').map(|(lines, _)| lines).filter(|lines| lines.len() > budget / 4).unwrap_or(head);
    let tail = &text[ceil_word_boundary(text, text.len() - budget / 2)..];
    let tail = tail.split_once('\n').map(|(_, lines)| lines).filter(|lines| lines.len() > budget / 4).unwrap_or(tail);
    format!("{head}\n[... {} bytes left out{note} ...]\n{tail}", text.len() - head.len() - tail.len()).into()
}
