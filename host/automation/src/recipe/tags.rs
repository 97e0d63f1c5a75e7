//! The Jinja tags of a source, and the few rewrites that recipes written for goose count on.

use std::ops::Range;
use std::sync::LazyLock;

use minijinja::Environment;
use minijinja::machinery::{Token, tokenize};
use regex::{Captures, Regex};

/// The filter that gives a number or a boolean as it was typed.
pub const AS_GIVEN: &str = "as_given";
/// An expression may hold `}}` itself, in a string or a map, so this many are tried as its end.
const MAX_ENDS: usize = 4;
/// Limit: operators in one tag of a recipe, or `elif`s in its file. Past it: refused.
/// The engine recurses for each, without a bound.
pub const MAX_CHAIN: usize = 250;

pub struct Tag {
    pub range: Range<usize>,
    /// It stands between `{{ }}` and is no expression, as `{{ two words }}` is not.
    pub is_literal: bool,
}

/// The `{{ }}` and `{% %}` outside comments and raw blocks. What is not closed is left for the engine to report.
pub fn find(source: &str) -> Vec<Tag> {
    let environment = Environment::empty();
    let mut tags = Vec::new();
    let mut at = 0;
    while let Some(start) = source[at..].find('{').map(|offset| at + offset) {
        let rest = &source[start..];
        let closer = match rest.as_bytes().get(1) {
            Some(b'{') => "}}",
            Some(b'%') => "%}",
            Some(b'#') => "#}",
            _ => {
                at = start + 1;
                continue;
            }
        };
        let mut ends = rest[2..].match_indices(closer).map(|(offset, _)| offset + 4).peekable();
        let Some(&first) = ends.peek() else { break };
        let word = inside(&rest[..first]);
        if closer == "%}" && word == "raw" {
            let is_end =
                |(at, _): &(usize, &str)| rest[at + 2..].trim_start_matches(['-', '+', ' ']).starts_with("endraw");
            at = start + rest.match_indices("{%").find(is_end).map_or(rest.len(), |(at, _)| at + 2);
            continue;
        }
        let compiles = |end: &usize| {
            let tag = unescape(&rest[..*end]);
            long_chain(&tag).is_some() || environment.template_from_str(&tag).is_ok()
        };
        let end = if closer == "}}" && !is_name(word) { ends.take(MAX_ENDS).find(compiles) } else { Some(first) };
        at = start + end.unwrap_or(first);
        if closer != "#}" {
            tags.push(Tag { range: start..at, is_literal: end.is_none() && !word.contains('\n') });
        }
    }
    tags
}

/// The line at which `source` passes [`MAX_CHAIN`], if it does. Such a source must not reach the engine.
pub fn long_chain(source: &str) -> Option<usize> {
    let mut operators = 0;
    let mut branches = 0;
    tokenize(source, false, Default::default()).map_while(Result::ok).find_map(|(token, span)| {
        match token {
            Token::VariableStart | Token::BlockStart => operators = 0,
            Token::Ident("elif") => branches += 1,
            Token::Ident(word) => operators += usize::from(matches!(word, "and" | "if" | "in" | "is" | "not" | "or")),
            Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Float(_) | Token::Comma | Token::Colon => {}
            Token::BraceOpen | Token::BraceClose | Token::BracketClose | Token::ParenClose => {}
            Token::VariableEnd | Token::BlockEnd | Token::TemplateData(_) => {}
            _ => operators += 1,
        }
        (operators.max(branches) > MAX_CHAIN).then_some(usize::from(span.start_line))
    })
}

/// `source` as the engine should see it, line for line. `typed` are the parameters that are numbers or booleans.
pub fn prepare(source: &str, typed: &[String]) -> String {
    let mut prepared = String::new();
    let mut at = 0;
    for Tag { range, is_literal } in find(source) {
        prepared += &source[at..range.start];
        at = range.end;
        let tag = &source[range];
        prepared +=
            &if is_literal { format!("{{% raw %}}{tag}{{% endraw %}}") } else { keep_text(&unescape(tag), typed) };
    }
    prepared + &source[at..]
}

/// The line of the first tag that holds the word `name`, of those that start with `opener`.
pub fn line_of(source: &str, tags: &[Tag], opener: &str, name: &str) -> Option<usize> {
    let has_name = |tag: &str| tag.starts_with(opener) && tag.split(|c| !is_name_char(c)).any(|word| word == name);
    tags.iter().find(|tag| !tag.is_literal && has_name(&source[tag.range.clone()])).map(|tag| tag.line(source))
}

impl Tag {
    pub fn line(&self, source: &str) -> usize {
        source[..self.range.start].matches('\n').count() + 1
    }
}

/// Within a JSON string or double quotes, an expression's own quotes are escaped.
fn unescape(tag: &str) -> String {
    let unescaped = tag.contains("\\\"").then(|| serde_json::from_str(&format!("\"{tag}\"")).ok());
    unescaped.flatten().unwrap_or_else(|| tag.into())
}

/// To goose every value is text, so its recipes say `flag == "true"`, and expect `{{ price }}` to keep its `1.50`.
fn keep_text(tag: &str, typed: &[String]) -> String {
    static COMPARED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"'[^']*'|"[^"]*"|([.\w]+)(\s*(?:==|!=|~|\s(?:not\s+)?in\s*[\[(])\s*(?:'[^']*'|"[^"]*"))"#;
        Regex::new(pattern).expect("it is a pattern")
    });
    let is_typed = |name: &str| typed.iter().any(|key| key == name);
    if !typed.iter().any(|key| tag.contains(key)) {
        return tag.into();
    }
    if let Some(name) = Some(inside(tag)).filter(|name| tag.starts_with("{{") && is_typed(name)) {
        return tag.replacen(name, &format!("{name}|{AS_GIVEN}('{name}')"), 1);
    }
    let rewrite = |found: &Captures<'_>| match found.get(1).map(|name| name.as_str()).filter(|name| is_typed(name)) {
        Some(name) => format!("{name}|{AS_GIVEN}('{name}'){}", &found[2]),
        None => found[0].into(),
    };
    COMPARED.replace_all(tag, rewrite).into()
}

fn inside(tag: &str) -> &str {
    tag[2..tag.len() - 2].trim_matches(['-', '+']).trim()
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
