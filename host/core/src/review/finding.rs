//! Reading a model's findings, and pinning each to lines that the diff shows.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Check, FileDiff, MAIN};
use crate::settings::as_text;
use crate::{Error, Result};

/// How many opening braces of an answer are tried as the start of its JSON.
const MAX_STARTS: usize = 100;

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
pub(super) struct Claim {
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

/// Models put prose and fences around their JSON, and may quote the diff before it: the last object counts.
pub(super) fn parse(answer: &str) -> Result<Vec<Claim>> {
    let starts = answer.match_indices('{').take(MAX_STARTS);
    let objects = starts
        .filter_map(|(at, _)| serde_json::Deserializer::from_str(&answer[at..]).into_iter::<Value>().next()?.ok());
    let findings = objects.filter_map(|mut object| object.get_mut("findings").map(Value::take)).last();
    let findings = findings.ok_or_else(|| Error::invalid("the answer holds no object with `findings`"))?;
    serde_json::from_value(findings)
        .map_err(|error| Error::invalid(format_args!("the findings are not valid: {error}")))
}

impl Claim {
    /// One that misses the diff's lines goes to the nearest. One in another file is refused.
    pub(super) fn place(self, files: &[&FileDiff], check: Option<&Check>) -> Result<Finding> {
        let path = self.path.as_str().unwrap_or_default().trim();
        let named = |prefix: &str| files.iter().find(|file| Some(file.path.as_str()) == path.strip_prefix(prefix));
        let is_meant = |file: &&&FileDiff| files.len() == 1 && std::path::Path::new(&file.path).ends_with(path);
        let file = ["", "./", "a/", "b/"].into_iter().find_map(named).or_else(|| files.first().filter(is_meant));
        let number = |value: &Value| as_text(value).trim().parse::<usize>().ok();
        let start = number(&self.line_start).unwrap_or_default();
        let within = |line: usize, span: &std::ops::RangeInclusive<usize>| line.clamp(*span.start(), *span.end());
        let nearest = file.and_then(|file| file.spans.iter().min_by_key(|span| within(start, span).abs_diff(start)));
        let (Some(file), Some(span)) = (file, nearest) else {
            return Err(Error::invalid(format_args!("left out, as `{path}` is not in its diff: {}", self.summary)));
        };
        let severity = as_text(&self.severity).parse().ok().or(check.and_then(|check| check.severity));
        Ok(Finding {
            path: file.path.clone(),
            line_start: within(start, span),
            line_end: within(number(&self.line_end).unwrap_or(start).max(start), span),
            severity: severity.unwrap_or(Severity::Medium),
            summary: self.summary.trim().into(),
            check: check.map_or(MAIN, |check| &check.name).into(),
        })
    }
}
