//! Telling a call that is made from one that is only shown, by the text around it.
//!
//! A call runs only if that text leaves no doubt. Doubt costs one more request, and a wrong guess could cost files.

use super::{Reading, Setting, find_tool, formats, json};

/// Words with which a call is shown, refused or supposed, and not made.
const SHOWING_WORDS: &str = "avoid can't cannot cite contains could demonstrate don't e.g example examples explain \
    format hypothetically if illustrate illustration instance like literal might never not quote quoted reads said \
    sample says show showing shown suppose syntax template warning won't would wrote";
/// How a model announces what it is about to do. In another language than English, a call may cost one more request.
const ANNOUNCEMENTS: [&str; 7] = ["let me", "let's", "i'll", "i will", "i need to", "i'm going to", "i am going to"];
const SENTENCE_ENDS: [char; 3] = ['.', '!', '…'];
/// How many opening braces are tried as the start of a call.
const MAX_BRACES: usize = 100;
const THINKING_ENDS: [&str; 3] = ["</think>", "[/THINK]", "</thinking>"];

pub fn read<'a>(reply: &'a str, setting: &Setting<'_>) -> Reading<'a> {
    let text = &reply[thinking_length(reply)..];
    let fenced = only_code_block(text);
    if let Some(calls) = formats::unmarked(fenced.unwrap_or(text), setting) {
        return match calls {
            Some(calls) if fenced.is_none() || setting.is_lean => Reading::Calls { lead_in: "", calls },
            None if fenced.is_none() || setting.is_lean => Reading::Broken,
            _ => Reading::Answer,
        };
    }
    let Some(start) = formats::first_mark(text) else {
        return if setting.is_lean { read_amid_prose(text, setting) } else { Reading::Answer };
    };
    let (lead_in, marked) = text.split_at(start);
    if is_in_markup(lead_in) {
        return if setting.is_lean { Reading::Unclear } else { Reading::Answer };
    }
    match formats::marked(marked) {
        Some((calls, rest)) if leads_to_a_call(lead_in) && rest.iter().all(|text| is_stray(text)) => {
            Reading::Calls { lead_in: &reply[..reply.len() - marked.len()], calls }
        }
        Some(_) => Reading::Unclear,
        // gpt-oss marks its answers too.
        None if marked.contains("<|channel|>final") => Reading::Answer,
        None if leads_to_a_call(lead_in) && (setting.is_lean || !marked.starts_with("<tools>")) => Reading::Broken,
        None if setting.is_lean => read_amid_prose(text, setting),
        None => Reading::Answer,
    }
}

/// A small model's call in plain JSON, amid other text. It runs if it is announced, and ends the reply.
fn read_amid_prose<'a>(text: &'a str, setting: &Setting<'_>) -> Reading<'a> {
    let is_tool = |name: &str| find_tool(setting.tools, name).is_some();
    for (start, _) in text.match_indices('{').take(MAX_BRACES) {
        let (before, written) = text.split_at(start);
        let lead_in = before.trim_end().trim_end_matches("json").trim_end_matches("```");
        // The tool's name may stand on a line of its own, above the call or above its arguments alone.
        let last_line =
            lead_in.trim_end().rsplit('\n').next().unwrap_or_default().trim_matches(['#', '*', '`', ':', ' ']);
        let parsed = if json::leading_name(written).is_some_and(is_tool) {
            json::calls(written)
        } else if is_tool(last_line) {
            formats::with_json(last_line, written)
        } else {
            continue;
        };
        let words = in_lower_case(lead_in);
        let is_announced =
            ANNOUNCEMENTS.iter().any(|it| words.contains(it)) || (is_tool(last_line) && !words.trim().contains('\n'));
        let is_plain = is_announced && !shows(&words) && !is_in_markup(lead_in);
        return match parsed {
            Some((calls, rest)) if is_plain && ["", "```"].contains(&rest.trim()) => Reading::Calls { lead_in, calls },
            _ => Reading::Unclear,
        };
    }
    Reading::Answer
}

fn in_lower_case(text: &str) -> String {
    text.to_lowercase().replace('’', "'")
}

/// What a model writes while it thinks is never a call. The server's template may have opened the tag.
fn thinking_length(reply: &str) -> usize {
    let end = THINKING_ENDS.iter().filter_map(|tag| Some(reply.find(tag)? + tag.len())).min();
    let is_opened = ["<think", "[THINK]"].iter().any(|tag| reply.trim_start().starts_with(tag));
    match end {
        Some(end) if is_opened => end,
        // Otherwise the tag may be part of a call's arguments, or of an explanation.
        Some(end) if !reply[..end].contains(['`', '{']) && formats::first_mark(&reply[..end]).is_none() => end,
        _ => 0,
    }
}

/// What is in the code block that is all of `text`.
fn only_code_block(text: &str) -> Option<&str> {
    let (_language, body) = text.trim().strip_prefix("```")?.strip_suffix("```")?.split_once('\n')?;
    Some(body).filter(|body| !body.contains("\n```"))
}

/// Whether what follows `before` is in code, a quotation or a table.
fn is_in_markup(before: &str) -> bool {
    let (earlier, line) = before.rsplit_once('\n').unwrap_or(("", before));
    let mut open_fence: Option<&str> = None;
    for line in earlier.lines().map(str::trim).filter(|line| line.starts_with("```") || line.starts_with("~~~")) {
        let fence = &line[..line.len() - line.trim_start_matches(['`', '~']).len()];
        open_fence = match open_fence {
            Some(open) if line == fence && fence.starts_with(open) => None,
            open => open.or(Some(fence)),
        };
    }
    let is_indented =
        (line.starts_with("    ") || line.starts_with('\t')) && (before == line || earlier.ends_with('\n'));
    open_fence.is_some()
        || is_indented
        || line.matches('`').count() % 2 == 1
        || line.trim_start().starts_with(['>', '|'])
        || line.trim_end().ends_with(['`', '"', '\'', '“', '‘', '«', '„', '「'])
        || ["<pre", "<code"].iter().any(|tag| before.contains(tag))
}

/// Whether a call that follows `text` is plainly being made.
fn leads_to_a_call(text: &str) -> bool {
    let words = in_lower_case(text.trim());
    let last_line = words.rsplit('\n').next().unwrap_or_default();
    let last_sentence = last_line.trim_end_matches(SENTENCE_ENDS).rsplit(". ").next().unwrap_or_default();
    // As in "Checking the logs."
    let is_under_way =
        last_line.ends_with(SENTENCE_ENDS) && last_sentence.split(' ').next().is_some_and(|word| word.ends_with("ing"));
    let is_announced = ANNOUNCEMENTS.iter().any(|announcement| last_sentence.contains(announcement));
    // Nobody quotes a thing by joining it to a word.
    let is_joined = text.ends_with(|c: char| c.is_ascii_alphabetic());
    !shows(&words) && (is_announced || is_under_way || is_joined || is_stray(text))
}

/// Whether `text`, in lower case, has any of the words for that.
fn shows(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"'.".contains(c)).map(|word| word.trim_matches('.'));
    words.any(|word| SHOWING_WORDS.split(' ').any(|showing| showing == word))
}

/// Whether `text` is too little to say anything about a call: nothing, or one plain word.
fn is_stray(text: &str) -> bool {
    let text = text.trim();
    text.bytes().all(|byte| byte.is_ascii_lowercase()) && !shows(text)
}
