//! Getting a whole page from the model.

use brant_sdk::chat::Message;
use brant_sdk::provider::Finish;
use brant_sdk::service::{AskModel, Progress};
use brant_sdk::{Call, Error, Result};

use super::MAX_BYTES;

const SYSTEM: &str = "You write a small web app as one HTML page. Reply with the whole page, from <!DOCTYPE html> to \
    </html>, and nothing else. Give it a <title> of one to three words. It has no network: put all styles, scripts and \
    pictures inline, and use no libraries and no eval. It must work in a window of any size and by keyboard. It may \
    keep data in localStorage, under keys of its own, and must still run where that throws.";

/// It comes before all that the model wrote, which can then only tighten it.
const PREAMBLE: &str = "<!DOCTYPE html><meta charset=\"utf-8\"><meta http-equiv=\"Content-Security-Policy\" \
    content=\"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:; \
    media-src data: blob:; font-src data:; form-action 'none'\">\n";

pub fn create(call: &Call, brief: &str) -> Result<String> {
    ask(call, vec![Message::user(brief)])
}

pub fn revise(call: &Call, brief: &str, page: &str, feedback: &str) -> Result<String> {
    let page = Message::assistant(page.replacen(PREAMBLE, "<!DOCTYPE html>\n", 1));
    let change = Message::user(format!("Change this and keep the rest. Reply with the whole page.\n\n{feedback}"));
    ask(call, vec![Message::user(brief), page, change])
}

fn ask(call: &Call, messages: Vec<Message>) -> Result<String> {
    call.progress(&Progress { message: "Writing the app".into(), ..Progress::default() });
    let reply = call.request(&AskModel { system: SYSTEM.into(), messages })?;
    let text = Message { parts: reply.parts, ..Message::assistant("") }.text();
    if reply.finish == Finish::Length || text.len() + PREAMBLE.len() >= MAX_BYTES {
        return Err(Error::invalid("the page was too long to finish, so nothing was saved; ask for less"));
    }
    let lower = text.to_ascii_lowercase();
    let page = lower.find("<html").zip(lower.rfind("</html>")).and_then(|(start, end)| text.get(start..end));
    let page =
        page.ok_or_else(|| Error::other(format_args!("nothing was saved, as no page came back: {text:.300}")))?;
    Ok(format!("{PREAMBLE}{page}</html>\n"))
}

pub fn title(page: &str) -> Option<String> {
    let start = page.to_ascii_lowercase().find("<title>")? + "<title>".len();
    let title = page[start..].split('<').next()?.replace("&amp;", "&");
    Some(format!("{:.100}", title.split_whitespace().collect::<Vec<_>>().join(" ")))
}
