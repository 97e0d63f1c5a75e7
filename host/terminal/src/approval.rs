//! Asking whether a call may run.

use brant_base::Cancel;
use brant_context::event::{Answer, Approval};

use crate::question::Choice;
use crate::text::Line;
use crate::{Terminal, can_ask};

impl Terminal {
    pub(crate) fn ask_approval(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        if !can_ask() {
            return Answer::Nobody;
        }
        self.view().review(request.call_id, request.action);
        let rules = request.rules.join(", ");
        let mut choices = vec![Choice::new(Answer::Once, "Allow", "")];
        choices.extend((!rules.is_empty()).then(|| Choice::new(Answer::Always, "Always allow", &rules)));
        choices.push(Choice::new(Answer::Deny, "Deny", "and let the model go on"));
        choices.push(Choice::new(Answer::Cancel, "Cancel", "and stop this turn"));
        let title = format!("Allow {}?\n{}", request.action.tool, request.reason);
        let answer = self.choose(&title, choices, cancel).unwrap_or(Answer::Cancel);
        let mut view = self.view();
        let decision = match answer {
            Answer::Once => Line::of(view.theme.green, "  ✓ Allowed"),
            Answer::Always => Line::of(view.theme.green, "  ✓ Always allowed ").and(view.theme.dim, rules),
            Answer::Deny => Line::of(view.theme.red, "  ✗ Denied"),
            Answer::Cancel | Answer::Nobody => Line::of(view.theme.red, "  ✗ Cancelled"),
        };
        view.decided(request.call_id, decision);
        if !matches!(answer, Answer::Once | Answer::Always) {
            view.forget(request.call_id);
        }
        view.tick();
        answer
    }
}
