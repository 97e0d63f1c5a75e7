//! The formats in which families of open models write their calls.

use super::{Setting, Written, find_tool, is_name, json, python, tags};

/// Calls, and the text after them.
pub type Parsed<'a> = Option<(Vec<Written>, &'a str)>;
type Parser = for<'a> fn(&'a str) -> Parsed<'a>;

/// Each mark that begins a call, with the parser for what follows it.
const FORMATS: [(&str, Parser); 10] = [
    ("<tool_call>", tool_call),
    // Small models borrow the tag around the tools' definitions.
    ("<tools>", json::calls),
    ("<function=", tags::function),
    ("[TOOL_CALLS]", mistral),
    ("<|python_tag|>", |text| json::calls(text).or_else(|| python::calls(text))),
    ("<｜tool▁call▁begin｜>", deepseek),
    ("<|tool▁call▁begin|>", deepseek),
    ("<|tool_call_begin|>", kimi),
    ("<|start|>", harmony),
    ("<|channel|>", harmony),
];
/// Marks that open a group of calls.
const GROUP_MARKS: [&str; 3] = ["<｜tool▁calls▁begin｜>", "<|tool▁calls▁begin|>", "<|tool_calls_section_begin|>"];
/// What closes a call or a group of them, and says nothing else.
const CLOSERS: [&str; 15] = [
    "</tool_call>",
    "</tools>",
    "</function>",
    "[/TOOL_CALLS]",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
    "<｜end▁of▁sentence｜>",
    "<|tool▁call▁end|>",
    "<|tool▁calls▁end|>",
    "<|end▁of▁sentence|>",
    "<|tool_call_end|>",
    "<|tool_calls_section_end|>",
    "<|end|>",
    "}",
    "]",
];
/// Tokens at which the reply should have ended. More tokens after one are the model's fancy, as is a tool's response.
const STOPS: [&str; 5] = ["<|call|>", "<|eom_id|>", "<|eot_id|>", "<|eom|>", "<|eot|>"];

pub fn first_mark(text: &str) -> Option<usize> {
    let is_mark =
        |at: &usize| FORMATS.iter().map(|(mark, _)| mark).chain(&GROUP_MARKS).any(|it| text[*at..].starts_with(it));
    text.match_indices(['<', '[']).map(|(at, _)| at).find(is_mark)
}

/// The calls in `text`, which starts with a mark, and the texts between and after them. None if one is broken.
pub fn marked(mut text: &str) -> Option<(Vec<Written>, Vec<&str>)> {
    let mut calls = Vec::new();
    let mut others = Vec::new();
    while !text.is_empty() {
        text = GROUP_MARKS.iter().find_map(|mark| text.strip_prefix(mark)).unwrap_or(text).trim_start();
        let (found, rest) = FORMATS.iter().find_map(|(mark, parse)| text.strip_prefix(mark).map(parse))??;
        calls.extend(found);
        let rest = after_closers(rest);
        let (other, next) = rest.split_at(first_mark(rest).unwrap_or(rest.len()));
        others.push(other);
        text = next;
    }
    Some((calls, others))
}

/// For text that is nothing but calls with no mark: those calls, or an inner none if they are broken.
pub fn unmarked(text: &str, setting: &Setting<'_>) -> Option<Option<Vec<Written>>> {
    let text = text.trim();
    let is_known = |name: &str| find_tool(setting.tools, name).is_some();
    let Some((calls, rest)) = json::calls(text).or_else(|| json::keyed_by_name(text)).or_else(|| python::calls(text))
    else {
        return json::is_broken_call(text, is_known).then_some(None);
    };
    // With an unknown name it may be the very JSON that the user asked for, unless it has all the looks of a call.
    let has_looks = text.contains("\"arguments\"") || (setting.is_lean && text.contains("\"parameters\""));
    let are_calls = has_looks
        || calls.iter().all(|call| is_known(&call.name) && !(call.arguments.is_empty() && text.starts_with('{')));
    // A small model goes on to guess its next calls. They were written without this one's result, and are dropped.
    let goes_on = rest
        .trim_start()
        .strip_prefix("</think>")
        .is_some_and(|more| more.trim().is_empty() || more.trim_start().starts_with('{'));
    (are_calls && (after_closers(rest).is_empty() || (goes_on && setting.is_lean))).then_some(Some(calls))
}

fn after_closers(mut text: &str) -> &str {
    while let Some(rest) = CLOSERS.iter().find_map(|closer| text.trim_start().strip_prefix(closer)) {
        text = rest;
    }
    let after_stop = STOPS.iter().find_map(|stop| text.trim_start().strip_prefix(stop));
    let rest = after_stop.unwrap_or(text).trim_start();
    let is_fancy = rest.starts_with("<tool_response>") || (after_stop.is_some() && rest.starts_with('<'));
    if is_fancy || "</tool_call>".starts_with(rest.trim_end()) { "" } else { after_stop.unwrap_or(text) }
}

/// Qwen's JSON or XML, or GLM's pairs of tags.
fn tool_call(text: &str) -> Parsed<'_> {
    let text = text.trim_start();
    match text.strip_prefix("<function=") {
        Some(function) => tags::function(function),
        None if text.starts_with(['{', '[']) => json::calls(text),
        None => tags::pairs(text),
    }
}

/// `NAME[ARGS]{...}`, or a list in JSON.
fn mistral(text: &str) -> Parsed<'_> {
    json::calls(text).or_else(|| {
        let (name, arguments) = text.split_once("[ARGS]")?;
        with_json(name.split("[CALL_ID]").next()?, arguments)
    })
}

/// `NAME<sep>{...}`, or in older models `function<sep>NAME` and a code block.
fn deepseek(text: &str) -> Parsed<'_> {
    let (head, body) = text.split_once('<')?;
    let body = body.strip_prefix("｜tool▁sep｜>").or(body.strip_prefix("|tool▁sep|>"))?;
    if head != "function" || body.starts_with('{') {
        return with_json(head, body);
    }
    let (name, block) = body.split_once("```json")?;
    let (calls, rest) = with_json(name, block)?;
    Some((calls, rest.trim_start().trim_start_matches('`')))
}

/// `functions.NAME:NUMBER<begin>{...}`.
fn kimi(text: &str) -> Parsed<'_> {
    let (id, arguments) = text.split_once("<|tool_call_argument_begin|>")?;
    with_json(id.split(':').next()?.trim().trim_start_matches("functions."), arguments)
}

/// gpt-oss's messages. One whose header has `to=functions.NAME` is a call, and those before it are its thinking.
fn harmony(mut text: &str) -> Parsed<'_> {
    loop {
        let (header, body) = text.split_once("<|message|>")?;
        if let Some((_, recipient)) = header.split_once("to=") {
            return with_json(recipient.split([' ', '<']).next()?.trim_start_matches("functions."), body);
        }
        if header.contains("final") {
            return None;
        }
        text = body.split_once("<|end|>")?.1;
    }
}

pub fn with_json<'a>(name: &str, text: &'a str) -> Parsed<'a> {
    let (arguments, rest) = json::value(text)?;
    let call = Written { name: name.trim().into(), arguments: json::object(arguments)?, is_untyped: false };
    is_name(&call.name).then(|| (vec![call], rest))
}
