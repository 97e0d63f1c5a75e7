//! Going past the limits of `docs/limits.md`, under a cap on memory and on time.
//!
//! A test claims a limit by naming its constant to [`limit`] or [`stating`], here or beside the other tests of its topic.

mod charts;
mod claims;
mod constants;
mod files;
mod gate;
mod mcp;
mod page;
mod plugins;
mod replies;
mod rewind;
mod server;
mod tools;
mod turns;

use std::fs::File;

use serde_json::Value;

use crate::support::model::{calls, text};
use crate::support::server::{Piece, Response};
use crate::support::{Home, Model, as_on_unix};

/// The figure of a limit, by the end of its constant's path, with at least one module.
#[track_caller]
pub fn limit(name: &str) -> usize {
    constants::named(name).figure
}

/// `text` with that figure in place of `{N}`, `{KB}` or `{MB}`.
#[track_caller]
pub fn stating(name: &str, text: &str) -> String {
    let figure = limit(name);
    let blanks = [("{N}", figure), ("{KB}", figure >> 10), ("{MB}", figure >> 20)];
    blanks.iter().fold(text.into(), |text, (blank, number)| text.replace(blank, &number.to_string()))
}

/// Makes a file of 8 GB that takes no room on the disk, and that nothing under the cap can hold.
fn vast(home: &Home, path: &str, start: &str) {
    sparse(home, path, start, 8 << 30);
}

fn sparse(home: &Home, path: &str, start: &str, bytes: u64) {
    File::options().write(true).open(home.write(path, start)).unwrap().set_len(bytes).unwrap();
}

/// `start`, and then `piece` without end.
fn endless(status: u16, start: &str, piece: Vec<u8>) -> Response {
    Response::new(status, start).then(Piece::Repeat(piece))
}

/// Takes what was said and what should be in it, and reports all that differ at once.
#[track_caller]
fn assert_said(cases: impl IntoIterator<Item = (String, impl AsRef<str>)>) {
    let mut wrong = String::new();
    for (said, expected) in cases {
        if !as_on_unix(&said).contains(&as_on_unix(expected.as_ref())) {
            wrong += &format!("{:?} is not in:\n{said:.600}\n\n", expected.as_ref());
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

/// Makes the calls in one reply, with these builtin extensions. A case is a tool, its arguments and a part of its result.
#[track_caller]
fn check_calls(home: &Home, extensions: &str, cases: &[(&str, Value, String)]) -> Model {
    let asked: Vec<_> = cases.iter().map(|(tool, arguments, _)| (*tool, arguments.clone())).collect();
    let model = Model::script([calls(&asked), text("done")]);
    let run = home.run(&model, &["-q", "--no-session", "--with-builtin", extensions]);
    run.env("BRANT_CONTEXT_LIMIT", "10000000").ok();
    let results = model.last().tool_results();
    assert_eq!(results.len(), cases.len());
    assert!(results.iter().all(|result| result.len() <= 51_000));
    assert_said(results.into_iter().zip(cases.iter().map(|(.., expected)| expected)));
    model
}

#[test]
#[cfg(target_os = "linux")]
fn the_caps_hold() {
    let mut home = Home::new().capped();
    home.program = "dd".into();
    home.brant(&["if=/dev/null", "bs=600M", "conv=swab"]).fails(1, "memory");
    let home = home.capped_at(512, Some(1));
    assert_eq!(home.brant(&["if=/dev/zero", "of=/dev/null"]).output().status, None);
}
