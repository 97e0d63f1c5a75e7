//! The results as one page, which has no script and loads nothing.

use anyhow::Result;
use serde_json::Value;

use super::Entry;
use crate::job::Job;
use crate::progress::{describe, dollars};
use crate::store::Progress;
use crate::table::as_text;

pub const FOOT: &str = "</tbody></table></main></body></html>\n";

pub fn head(name: &str, job: &Job, progress: &Progress) -> Result<String> {
    let (title, name, tally) = (escape(&job.title), escape(name), &progress.tally);
    let counts =
        [("all", tally.rows), ("succeeded", tally.succeeded), ("failed", tally.failed), ("pending", tally.pending())];
    let filter = |(kind, count): &(&str, usize)| {
        let checked = if *kind == "all" { " checked" } else { "" };
        format!(r#"<label><input type="radio" name="show" id="{kind}"{checked}> {kind} <b>{count}</b></label>"#)
    };
    Ok(format!(
        r#"<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: {name}</title>
<style>{style}</style></head>
<body><header><h1>{title}</h1>
<p><b>{name}</b> {summary}</p><p class="hash">SHA-256 {hash}</p>
<nav>{filters}</nav></header>
<main><table><thead><tr><th class="n">Row</th><th>Status</th>{columns}<th class="result">Result</th>
<th class="n">Tokens</th><th class="n">Cost</th><th class="n">Time</th></tr></thead><tbody>
"#,
        style = include_str!("page.css"),
        summary = describe(progress),
        hash = job.hash()?,
        filters = counts.iter().map(filter).collect::<String>(),
        columns = job.columns.iter().map(|name| format!("<th>{}</th>", escape(name))).collect::<String>(),
    ))
}

pub fn row(columns: &[String], Entry { row, status, input, outcome }: &Entry) -> String {
    let cell = |name: &String| format!("<td>{}</td>", escape(&input.get(name).map(as_text).unwrap_or_default()));
    let mut result = match &outcome.output {
        Value::Null => String::new(),
        Value::String(text) => format!("<pre>{}</pre>", escape(text)),
        value => format!("<pre>{}</pre>", escape(&format!("{value:#}"))),
    };
    result.extend(outcome.error.iter().map(|error| format!(r#"<pre class="error">{}</pre>"#, escape(error))));
    let fold = |label: &str, body: String| format!("<details><summary>{label}</summary><pre>{body}</pre></details>");
    result.extend(outcome.patch.iter().map(|patch| fold("Patch", patch.lines().map(patch_line).collect())));
    result.extend(outcome.transcript.iter().map(|text| fold("Transcript", escape(text))));
    let figures = match *status {
        "pending" => Default::default(),
        _ => [
            outcome.tokens().to_string(),
            outcome.cost_usd.map(dollars).unwrap_or_default(),
            format!("{:.1} s", outcome.seconds),
        ],
    };
    let (cells, figures) = (String::from_iter(columns.iter().map(cell)), figures.join(r#"</td><td class="n">"#));
    format!(
        "<tr class=\"{status}\"><td class=\"n\">{row}</td><td class=\"status\">{status}</td>{cells}\
         <td class=\"result\">{result}</td><td class=\"n\">{figures}</td></tr>\n"
    )
}

fn patch_line(line: &str) -> String {
    match line.chars().next() {
        Some('+') if !line.starts_with("+++ ") => format!("<ins>{}</ins>\n", escape(line)),
        Some('-') if !line.starts_with("--- ") => format!("<del>{}</del>\n", escape(line)),
        _ => escape(line) + "\n",
    }
}

fn escape(text: &str) -> String {
    crate::text::inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
