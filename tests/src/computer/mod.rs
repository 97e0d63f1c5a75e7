//! The `computercontroller` extension, as the model sees it. The ignored tests need Chromium, LibreOffice or X11.

mod browser;
mod documents;
mod libreoffice;
pub mod samples;
mod system;
mod web;
mod word;
mod workbooks;

use serde_json::Value;

use crate::support::model::{call, text};
use crate::support::{Home, Model, Run};

/// A tool, its arguments, and its whole result, in which `…` stands for any text.
type Case<'a> = (&'a str, Value, &'a str);

#[track_caller]
fn check(home: &Home, cases: &[Case<'_>]) -> Model {
    check_with(home, cases, |run| run)
}

/// Makes each call in a turn of its own.
#[track_caller]
fn check_with(home: &Home, cases: &[Case<'_>], prepare: impl FnOnce(Run) -> Run) -> Model {
    let name = |tool: &str| match tool {
        "write" | "read_image" => tool.into(),
        _ => format!("computercontroller__{tool}"),
    };
    let calls = cases.iter().map(|(tool, arguments, _)| call(&name(tool), arguments.clone()));
    let model = Model::script(calls.chain([text("done")]));
    prepare(home.run(&model, &["--no-session", "--no-profile", "--with-builtin", "developer,computercontroller"])).ok();
    let results = model.last().tool_results();
    assert_eq!(results.len(), cases.len());
    let wrong = cases.iter().zip(results).filter(|((.., expected), result)| !fits(expected, result));
    let wrong: Vec<_> = wrong
        .map(|((tool, input, expected), result)| {
            format!("{tool} {input}\nexpected: {expected}\n   found: {result:.3000}")
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    model
}

fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('…') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('…').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('…').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

/// The files in the extension's cache whose names end so.
fn cached(home: &Home, ending: &str) -> Vec<std::path::PathBuf> {
    let listed = check(home, &[("cache", serde_json::json!({"command": "list"}), "…")]).last().tool_results().concat();
    let paths = listed.lines().filter_map(|line| Some(line.rsplit_once(" (")?.0));
    paths.filter(|path| path.ends_with(ending)).map(Into::into).collect()
}
