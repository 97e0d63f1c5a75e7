//! `results`: each row's outcome, written as it is fetched.

mod page;
mod sheet;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::args::{Format, View};
use crate::outcome::Outcome;
use crate::store::{Progress, State, Store};
use crate::text;

#[derive(Serialize)]
struct Entry {
    /// The row's number, from 1, without the heading and blank rows.
    row: usize,
    /// `succeeded`, `failed` or `pending`.
    status: &'static str,
    /// Its cells, by column.
    input: Map<String, Value>,
    #[serde(flatten)]
    outcome: Outcome,
}

pub fn print<S: Store>(store: &S, name: &str, state: State, view: &View) -> Result<()> {
    let record = store.record(name)?;
    let (latest, columns) = (record.latest(), &record.job.columns);
    let entry = |index: usize| -> Result<Entry> {
        let (status, outcome) = match latest[index] {
            Some((verdict, place)) => (if verdict.succeeded { "succeeded" } else { "failed" }, store.outcome(place)?),
            None => ("pending", Outcome::default()),
        };
        let cell = |column: &String| Some((column.clone(), record.rows[index].values.get(column)?.as_str().into()));
        Ok(Entry { row: index + 1, status, input: columns.iter().filter_map(cell).collect(), outcome })
    };
    if let Some(row) = view.patch.or(view.transcript) {
        let index = row.checked_sub(1).filter(|index| *index < latest.len());
        let Entry { status, outcome, .. } =
            entry(index.with_context(|| format!("the rows are 1 to {}", latest.len()))?)?;
        let reason = outcome.error.map(|error| format!(": {error}")).unwrap_or_default();
        let (what, found) =
            if view.patch.is_some() { ("patch", outcome.patch) } else { ("transcript", outcome.transcript) };
        return Ok(text::print(
            &found.with_context(|| format!("row {row} has no {what}; its status is {status}{reason}"))?,
        )?);
    }
    text::print(&match view.format {
        Format::Jsonl => String::new(),
        Format::Csv => sheet::head(columns)?,
        Format::Html => page::head(name, &record.job, &Progress { state, tally: record.tally() })?,
    })?;
    for index in (0..latest.len()).filter(|index| !view.failed || latest[*index].is_some_and(|it| !it.0.succeeded)) {
        let entry = entry(index)?;
        text::print(&match view.format {
            Format::Jsonl => serde_json::to_string(&entry)? + "\n",
            Format::Csv => sheet::row(columns, &entry)?,
            Format::Html => page::row(columns, &entry),
        })?;
    }
    Ok(text::print(if matches!(view.format, Format::Html) { page::FOOT } else { "" })?)
}
