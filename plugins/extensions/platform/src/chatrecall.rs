//! The `chatrecall` extension: searching what was said in past sessions. The host holds the index.

use brant_sdk::agent::{PastMessage, ReadSession, SearchSessions};
use brant_sdk::chat::Role;
use brant_sdk::{Call, Error, Extension, Host, Open, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

const USUAL_HITS: u32 = 10;
/// Limit: messages that one `chatrecall` finds. Past it: the newest are given.
const MAX_HITS: u32 = 50;
/// How many messages are shown from each end of a session.
const ENDS: u32 = 3;
/// How much is shown of a message that was found, and of one of a session that was asked for.
const HIT_BYTES: usize = 600;
const MESSAGE_BYTES: usize = 4000;

pub struct ChatRecall;

impl Extension for ChatRecall {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self)
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Recall>()
    }
}

/// Search the user's past conversations, newest first, or see how one began and ended.
#[derive(Deserialize, JsonSchema)]
struct Recall {
    /// A few words, all of which a message must hold.
    query: Option<String>,
    /// In place of a query.
    session_id: Option<String>,
    /// Default 10, at most 50.
    limit: Option<u32>,
    /// YYYY-MM-DD
    after_date: Option<String>,
    before_date: Option<String>,
}

impl Tool<ChatRecall> for Recall {
    const NAME: &'static str = "chatrecall";
    const READ_ONLY: bool = true;

    fn run(self, _: &ChatRecall, call: &Call) -> Result<ToolResult> {
        let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
        let text = match (given(self.session_id), given(self.query)) {
            (Some(id), _) => session(call, id)?,
            (None, Some(words)) => {
                let limit = self.limit.filter(|limit| *limit > 0).unwrap_or(USUAL_HITS).min(MAX_HITS);
                let (after, before) = (given(self.after_date), given(self.before_date));
                search(call, &SearchSessions { words, after, before, limit })?
            }
            (None, None) => return Err(Error::invalid("Give a `query` or a `session_id`.")),
        };
        Ok(ToolResult::text(text))
    }
}

fn search(call: &Call, search: &SearchSessions) -> Result<String> {
    let hits = call.request(search)?.messages;
    if hits.is_empty() {
        return Ok("No past message holds all of these words. Try fewer, or others.".into());
    }
    let sessions = hits.chunk_by(|a, b| a.session_id == b.session_id).map(|hits| {
        let rows: String = hits.iter().map(|hit| row(hit, &excerpt(&hit.text, &search.words, HIT_BYTES))).collect();
        heading(&hits[0]) + &rows
    });
    Ok(sessions.collect::<Vec<_>>().join("\n\n"))
}

pub fn session(call: &Call, id: String) -> Result<String> {
    let ends = call.request(&ReadSession { id, ends: ENDS })?;
    let Some(mut text) = ends.messages.first().map(heading) else { return Ok("Nothing was said in it.".into()) };
    for (message, index) in ends.messages.iter().zip(0..) {
        if index == ENDS && ends.left_out > 0 {
            text += &format!("\n({} more)", ends.left_out);
        }
        text += &row(message, &excerpt(&message.text, "", MESSAGE_BYTES));
    }
    Ok(text)
}

fn heading(message: &PastMessage) -> String {
    format!("Session {} ({}), in {}", message.session_id, message.session_name, message.working_dir.display())
}

/// Further lines are indented, so that none can pass for another message.
fn row(message: &PastMessage, text: &str) -> String {
    let who = if message.role == Role::User { "user" } else { "assistant" };
    format!("\n- {} {who}: {}", message.created, text.trim().replace('\n', "\n  "))
}

/// About `bytes` of `text`, from a little before the longest of `words` that it holds.
fn excerpt(text: &str, words: &str, bytes: usize) -> String {
    // Folding only ASCII keeps the offsets.
    let (folded, words) = (text.to_ascii_lowercase(), words.to_ascii_lowercase());
    // The index knows inflections, so a word's end may differ.
    let find = |word: &str| {
        let stem = &word[..word.ceil_char_boundary(word.len().saturating_sub(3).max(4))];
        Some((word.len(), folded.find(word).or_else(|| folded.find(stem))?))
    };
    let (_, found) = words.split_whitespace().filter_map(find).max().unwrap_or_default();
    let start = found.saturating_sub(bytes / 3).min(text.len().saturating_sub(bytes));
    let end = brant_sdk::text::ceil_word_boundary(text, start + bytes);
    let start = brant_sdk::text::floor_word_boundary(text, start);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len()))
}

#[test]
fn an_excerpt_holds_the_match_and_whole_words() {
    for (text, words, expected) in [
        ("short", "absent", "short"),
        ("aa aa aa aa aa Needle bb bb bb bb", "a NEEDLE", "… aa Needle bb…"),
        ("aa aa aa aa migrate", "migrating", "…aa aa migrate"),
        ("éé éé éé x éé éé éé", "x", "…éé x éé éé…"),
        ("aa aa aa aa aa aa", "", "aa aa aa aa …"),
        ("see CUST-4711 x CUST-4712 too", "x", "…CUST-4711 x CUST-4712…"),
    ] {
        assert_eq!(excerpt(text, words, 12), expected);
    }
}
