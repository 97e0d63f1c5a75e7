//! The processes as `ps` lists them, for a system without `/proc`. It shows no descriptors.

use std::process::{Command, Stdio};

use super::{Process, Table, WritingEnd};

pub fn table() -> Option<Table> {
    let mut ps = Command::new("ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "comm="]).stdin(Stdio::null());
    let output = ps.output().ok()?;
    Some(parse(&String::from_utf8_lossy(&output.stdout)))
}

pub fn parse(listing: &str) -> Table {
    listing.lines().filter_map(parse_row).collect()
}

fn parse_row(row: &str) -> Option<(u32, Process)> {
    let mut words = row.split_whitespace();
    let id = words.next()?.parse().ok()?;
    let parent = words.next()?.parse().ok()?;
    let group = words.next()?.parse().ok()?;
    let command = words.collect::<Vec<_>>().join(" ");
    // macOS gives a path, and a login shell's name starts with a dash.
    let name = command.rsplit('/').next()?.trim_start_matches('-').into();
    Some((id, Process { name, parent, group, writing_end: WritingEnd::Unknown, shares_stdin: false }))
}
