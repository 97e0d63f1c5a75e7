//! Reading a model's findings, and pinning each to the lines that it is about.

use std::ops::RangeInclusive;
use std::path::Path;
use std::str::FromStr;

use brant_config::settings::as_text;
use brant_sdk::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Diff, FileDiff, MAIN, Pass};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub const NAMES: [&str; 4] = ["low", "medium", "high", "critical"];
}

impl FromStr for Severity {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let mut all = Self::NAMES.into_iter().zip([Self::Low, Self::Medium, Self::High, Self::Critical]);
        let found = all.find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        found
            .map(|(_, it)| it)
            .ok_or_else(|| Error::invalid(format_args!("expected one of {}", Self::NAMES.join(", "))))
    }
}

impl std::fmt::Display for Severity {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub path: String,
    pub line_start: usize,
    pub line_end: usize,
    pub severity: Severity,
    pub summary: String,
    pub check: String,
}

/// A finding as a model wrote it.
#[derive(Deserialize)]
struct Claim {
    summary: String,
    #[serde(default, alias = "file")]
    path: Value,
    #[serde(default)]
    severity: Value,
    #[serde(default, alias = "line")]
    line_start: Value,
    #[serde(default)]
    line_end: Value,
}

/// A claim that is fit to be a finding.
pub(super) struct Graded(Claim, Severity);

/// Fails wherever a finding could otherwise be lost or taken too lightly. `usual` is for one with no severity.
pub(super) fn parse(answer: &str, usual: Option<Severity>) -> Result<Vec<Graded>> {
    // Models put prose and fences around their JSON, and may quote the diff or the form before it.
    let mut lists = Vec::new();
    let mut end = 0;
    for (start, _) in answer.match_indices('{') {
        if start < end {
            continue;
        }
        let mut objects = serde_json::Deserializer::from_str(&answer[start..]).into_iter::<Value>();
        if let Some(Ok(mut object)) = objects.next()
            && let Some(list) = object.get_mut("findings")
        {
            lists.push(list.take());
            end = start + objects.byte_offset();
        }
    }
    let last = lists.pop().ok_or_else(|| Error::invalid("the answer holds no object with `findings`"))?;
    let is_other = |list: &Value| *list != last && grade(list, usual).is_ok_and(|claims| !claims.is_empty());
    if lists.iter().any(is_other) || answer[end..].contains(r#""findings":"#) {
        return Err(Error::invalid("the answer holds more than one list of `findings`"));
    }
    grade(&last, usual).map_err(|error| Error::invalid(format_args!("the findings are not valid: {error}")))
}

fn grade(list: &Value, usual: Option<Severity>) -> Result<Vec<Graded>> {
    let mut graded = Vec::new();
    for claim in Vec::<Claim>::deserialize(list)? {
        let severity = match usual {
            Some(usual) if claim.severity.is_null() => usual,
            _ => as_text(&claim.severity).parse().context("`severity`")?,
        };
        graded.push(Graded(claim, severity));
    }
    Ok(graded)
}

impl Graded {
    /// One that misses the diff's lines goes to the nearest. One about a file that has not changed stays as it is.
    pub(super) fn place(self, pass: &Pass<'_>, diff: &Diff) -> Finding {
        let Self(claim, severity) = self;
        let path = Path::new(claim.path.as_str().unwrap_or_default().trim());
        let path = path.strip_prefix(&diff.root).or(path.strip_prefix(".")).unwrap_or(path);
        let file = changed_file(path, pass, diff);
        let number = |value: &Value| as_text(value).trim().parse::<usize>().ok();
        let mut line_start = number(&claim.line_start).unwrap_or_default().max(1);
        let mut line_end = number(&claim.line_end).unwrap_or_default().max(line_start);
        let within = |line: usize, span: &RangeInclusive<usize>| line.clamp(*span.start(), *span.end());
        let spans = file.into_iter().flat_map(|file| &file.spans);
        if let Some(nearest) = spans.min_by_key(|span| within(line_start, span).abs_diff(line_start)) {
            line_start = within(line_start, nearest);
            line_end = within(line_end, nearest);
        }
        Finding {
            path: file.map_or_else(|| path.display().to_string(), |file| file.path.clone()),
            line_start,
            line_end,
            severity,
            summary: claim.summary.trim().into(),
            check: pass.check.map_or(MAIN, |check| &check.name).into(),
        }
    }
}

/// The file that a model means, also with git's prefix or by the end of its path alone.
fn changed_file<'a>(path: &Path, pass: &Pass<'a>, diff: &'a Diff) -> Option<&'a FileDiff> {
    for prefix in ["", "a", "b"] {
        if let Some(file) = diff.files.iter().find(|file| path.strip_prefix(prefix) == Ok(Path::new(&file.path))) {
            return Some(file);
        }
    }
    if diff.root.join(path).is_file() {
        return None;
    }
    pass.files.iter().copied().find(|file| Path::new(&file.path).ends_with(path))
}
