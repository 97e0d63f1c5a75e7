//! What the model is told of a command.

use brant_sdk::ToolResult;
use brant_sdk::process::Exit;
use serde_json::json;

use super::capture::Capture;

pub struct Report {
    pub output: Capture,
    pub exit: Option<Exit>,
    /// Whether there can be no more output.
    pub over: bool,
    pub has_terminal: bool,
}

impl Report {
    /// `job` is the id that the command goes on under, if it does.
    pub fn for_shell(self, job: Option<u32>) -> ToolResult {
        let failure = self.exit.filter(|exit| !exit.success());
        let running = if self.exit.is_some() { "A background process is still running" } else { "Still running" };
        let uses = if self.has_terminal { "type into, read or stop" } else { "read, wait for or stop" };
        let notes = [
            failure.map(|exit| format!("Ended with {exit}.")),
            job.map(|id| format!("{running} as job {id}. Use `job` to {uses} it.")),
        ];
        self.into_result(notes.into_iter().flatten().collect(), job, failure.is_some())
    }

    pub fn interrupted(self) -> ToolResult {
        self.into_result(
            vec!["Cancelled by the user while it ran; it may have done part of its work.".into()],
            None,
            true,
        )
    }

    pub fn for_job(self, id: u32, stopped: bool) -> ToolResult {
        let (note, failed) = match self.exit.filter(|_| self.over) {
            Some(_) if stopped => (format!("Job {id} was stopped."), false),
            Some(exit) => (format!("Job {id} ended with {exit}."), !exit.success()),
            None => (format!("Job {id} is still running."), false),
        };
        self.into_result(vec![note], Some(id), failed)
    }

    /// The notes come last, as the host keeps the end of a long result.
    fn into_result(self, mut notes: Vec<String>, job: Option<u32>, is_error: bool) -> ToolResult {
        let mut structured = json!({"exit_code": self.exit.and_then(|exit| exit.code)});
        if let Some([stdout, stderr]) = self.output.streams().filter(|_| !self.has_terminal) {
            (structured["stdout"], structured["stderr"]) = (stdout.into(), stderr.into());
        }
        if let Some(id) = job {
            structured["job"] = id.into();
        }
        if let dropped @ 1.. = self.output.dropped() {
            notes.insert(0, format!("{dropped} bytes from the middle were dropped; redirect to a file to keep all."));
        }
        let mut text = self.output.into_text();
        if text.is_empty() && notes.is_empty() {
            notes.push("Done, with no output.".into());
        }
        for note in notes {
            let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            text += &format!("{gap}[{note}]");
        }
        ToolResult { structured_content: Some(structured), is_error, ..ToolResult::text(text) }
    }
}
