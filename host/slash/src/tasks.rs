//! The commands that give the model a ready task.

use brant_agent::Agent;
use brant_base::Cancel;
use brant_sdk::Result;
use brant_sdk::chat::Message;

use crate::Effect;

const INIT: &str = "Write AGENTS.md at the root of this project, for a coding agent that has never seen it. \
    Look through the project first. Give the commands that build, test and lint it, how to run one test, where things \
    live, and the conventions that a newcomer would break. Put in only what you have checked, leave out what holds for \
    any project, and keep to one page. If the project already has AGENTS.md or CLAUDE.md, improve that file instead.";

const REVIEW: &str = "Change no file. Read the diff, then the code around it and its callers. Report only real faults, \
    worst first: a wrong result, lost data, a security hole, a caller or test that is left behind. For each, give the \
    file and line, what goes wrong and when, and the fix. If you find none, say so.";
const USUAL_REVIEW: &str = "the uncommitted changes, new files included; if there are none, this branch's commits";

pub fn init(_: &mut Agent, wishes: &str, _: &Cancel) -> Result<Effect> {
    Ok(send(format!("{INIT}\n\n{wishes}").trim_end()))
}

pub fn review(_: &mut Agent, subject: &str, _: &Cancel) -> Result<Effect> {
    Ok(send(&format!("Review {}.\n\n{REVIEW}", if subject.is_empty() { USUAL_REVIEW } else { subject })))
}

fn send(task: &str) -> Effect {
    Effect::Send { notice: String::new(), message: Message::user(task) }
}
