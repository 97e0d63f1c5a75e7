//! Telling a command that is piped into us from a caller that has only left standard input open.
//!
//! Such a caller is one of our ancestors, and holds the other end itself. A piped command is no ancestor, and has that
//! end as its output.

#[cfg(target_os = "linux")]
mod linux;
mod ps;

use std::collections::BTreeMap;

const SHELLS: [&str; 11] = ["ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "nu", "sh", "tcsh", "zsh"];
/// What a container may run as process 1, only to start its command.
const CONTAINER_INITS: [&str; 5] = ["catatonit", "docker-init", "dumb-init", "podman-init", "tini"];

struct Process {
    name: String,
    parent: u32,
    group: u32,
    writing_end: WritingEnd,
    /// Whether its standard input is known to be ours too.
    shares_stdin: bool,
}

/// What a process has of the other end of our standard input.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux shows descriptors"))]
enum WritingEnd {
    /// As its standard output or error.
    Output,
    /// Under another number, where a shell keeps its output during a redirection.
    Elsewhere,
    Absent,
    /// The system does not say, as for another user's process.
    Unknown,
}

/// The processes that can be seen, by id.
type Table = BTreeMap<u32, Process>;

/// What is piped into standard input, in words for the user. None if no such thing can be found.
pub fn writer() -> Option<String> {
    #[cfg(target_os = "linux")]
    if let Some(table) = linux::table() {
        return find(&table, std::process::id());
    }
    find(&ps::table()?, std::process::id())
}

fn find(table: &Table, own_id: u32) -> Option<String> {
    let own = table.get(&own_id)?;
    let lineage = std::iter::successors(Some(own_id), |id| Some(table.get(id)?.parent));
    let lineage: Vec<_> = lineage.take(table.len()).collect();
    let is_in_lineage = |id: &u32| lineage.contains(id);
    let others = || table.iter().filter(|(id, _)| !is_in_lineage(id)).map(|(_, process)| process);

    if let Some(writer) = others().find(|process| process.writing_end == WritingEnd::Output) {
        return Some(format!("`{}`", writer.name));
    }
    let holds_it = |process: &Process| matches!(process.writing_end, WritingEnd::Output | WritingEnd::Elsewhere);
    if lineage.iter().filter_map(|id| table.get(id)).any(holds_it) {
        return None;
    }
    // The commands of a pipeline start side by side in one group, which a wrapper such as `timeout` may then leave.
    let groups: Vec<_> = lineage.iter().filter_map(|id| Some(table.get(id)?.group)).collect();
    let is_in_our_pipeline = |process: &&Process| {
        let Some(starter) = table.get(&process.parent) else { return false };
        let may_write = match process.writing_end {
            WritingEnd::Output | WritingEnd::Elsewhere => true,
            // A shell that made the pipe does not read it itself.
            WritingEnd::Unknown => SHELLS.contains(&starter.name.as_str()) && !starter.shares_stdin,
            WritingEnd::Absent => false,
        };
        may_write && is_in_lineage(&process.parent) && groups.contains(&process.group)
    };
    if let Some(writer) = others().find(is_in_our_pipeline) {
        return Some(format!("`{}`", writer.name));
    }
    // A container's own command gets an open input only if that was asked for, as by `docker run -i`.
    let is_under_init = own.parent == 1 && table.get(&1).is_some_and(|it| CONTAINER_INITS.contains(&it.name.as_str()));
    (own.parent == 0 || is_under_init).then(|| "outside the container".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `listing` is as `ps` prints it, and we are process 30.
    #[track_caller]
    fn check(listing: &str, expected: Option<&str>) {
        assert_eq!(find(&ps::parse(listing), 30).as_deref(), expected);
    }

    #[test]
    fn without_descriptors_a_shells_pipeline_is_still_told_from_a_caller() {
        check("1 0 1 launchd\n 10 1 10 -zsh\n 20 10 20 /usr/bin/make\n 30 10 20 agent", Some("`make`"));
        check("10 1 10 /bin/sh\n 20 10 10 My Build\n 25 10 10 sudo\n 30 25 10 agent", Some("`My Build`"));
        check("10 1 10 -zsh\n 20 10 20 server\n 30 10 30 agent", None);
        check("10 1 10 python3\n 20 10 10 agent\n 30 10 10 agent", None);
        check("1 0 1 docker-init\n 30 1 30 agent", Some("outside the container"));
        check("1 0 1 python3\n 30 1 1 agent", None);
    }
}
