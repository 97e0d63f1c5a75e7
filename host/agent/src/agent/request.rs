//! Having middleware see the next request, and keeping what it changes in the log.

use brant_base::Cancel;
use brant_sdk::Result;
use brant_sdk::chat::{Message, Part, Role};
use brant_store::entry::Change;

use super::Agent;
use super::context::model_only;

impl Agent {
    /// Tells middleware what is new in the conversation. It costs nothing if there is no news.
    pub(super) fn prepare_request(&mut self, cancel: &Cancel) -> Result<()> {
        let news = self.context.news.take();
        let prepared = self.scope.middleware.request(&mut self.request, &self.system, &self.context, news, cancel);
        let mut entries = Vec::new();
        for (output, change) in std::mem::take(&mut self.request.outputs_to_store) {
            let mut entry = model_only(Message { role: Role::User, parts: vec![Part::ToolOutput(output)] });
            entry.meta.replaces_output = true;
            entry.meta.changes.push(change);
            entries.push(entry);
        }
        if !entries.is_empty() {
            self.record(entries)?;
        }
        prepared
    }

    /// The changes to requests that are to be logged with the reply.
    pub(super) fn take_request_changes(&mut self) -> Vec<Change> {
        self.log.recap().unlogged(std::mem::take(&mut self.request.changes))
    }
}
