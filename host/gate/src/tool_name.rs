//! Which tools the name in a rule stands for.

use crate::Subject;
use brant_config::policy::wildcard;
use brant_sdk::guard::own_tool_names;

/// With a pattern, these two names also stand for the reading and the writing of a file, whatever does it.
pub const READ: &str = "read";
pub const WRITE: &str = "write";
/// With a pattern, a ban under this name holds for any tool that runs a command.
pub const SHELL: &str = "shell";
/// Names that are a tool's even if an extension has them too.
const COMMON: [&str; 5] = [SHELL, "search", "tree", "job", "delegate"];

pub struct ToolName {
    /// In lower case, and with `*` for any text.
    text: String,
}

impl ToolName {
    pub fn new(written: &str) -> Self {
        let text = written.to_lowercase();
        // Other agents write `mcp__server__tool`, and `mcp__server` for all of them.
        let text = match text.strip_prefix("mcp__") {
            Some(rest) if rest.contains("__") => rest.into(),
            Some(server) => format!("{server}__*"),
            None => text,
        };
        Self { text }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it is the name of a builtin tool, ours or another agent's, in any session.
    pub fn is_common(&self) -> bool {
        COMMON.contains(&self.text.as_str()) || !own_tool_names(&self.text).is_empty()
    }

    /// Whether it surely means the subject's tool, and not one of that name from another signer.
    pub fn allows(&self, subject: &Subject<'_>) -> bool {
        match subject.signer_suffix {
            "" => self.names(subject),
            suffix => {
                self.fits(&subject.approval_name()) || self.text.strip_suffix(suffix) == Some(&subject.action.extension)
            }
        }
    }

    fn names(&self, subject: &Subject<'_>) -> bool {
        let action = subject.action;
        self.fits(&action.tool)
            || self.fits(&format!("{}__{}", action.extension, subject.own_name))
            || own_tool_names(&self.text).first() == Some(&action.tool.as_str())
            || (self.text == action.extension && !self.is_common())
    }

    /// Whether it may mean the subject's tool: also without its prefix, or as an older tool whose work it does.
    pub fn forbids(&self, subject: &Subject<'_>) -> bool {
        self.allows(subject)
            || self.names(subject)
            || self.fits(subject.own_name)
            || own_tool_names(&self.text).contains(&subject.action.tool.as_str())
            || subject.older_names.iter().any(|older| self.is(older, &subject.action.extension))
    }

    /// Whether it is `tool`, with or without the prefix of `extension`, or another agent's name for it.
    pub fn is(&self, tool: &str, extension: &str) -> bool {
        let bare = self.text.strip_prefix(extension).and_then(|rest| rest.strip_prefix("__")).unwrap_or(&self.text);
        self.text == tool || bare == tool || own_tool_names(bare).first() == Some(&tool)
    }

    fn fits(&self, name: &str) -> bool {
        if self.text.contains('*') {
            wildcard(&self.text, &name.to_lowercase())
        } else {
            self.text.eq_ignore_ascii_case(name)
        }
    }
}
