//! Asking whether a call may run, and whether a plan is to be carried out.

use brant_agent::planning;
use brant_base::Cancel;
use brant_config::settings::{Mode, Settings};
use brant_context::event::{Answer, Approval};

use crate::message_box::{Draft, as_prose};
use crate::question::{Choice, Open};
use crate::text::Line;
use crate::{Terminal, can_ask};

#[derive(Clone, Copy)]
enum Reply {
    Plain(Answer),
    DenyAndSayWhy,
}

impl Terminal {
    pub(crate) fn ask_approval(&self, request: &Approval<'_>, cancel: &Cancel) -> Answer {
        if !can_ask() {
            return Answer::Nobody;
        }
        self.view().review(request.call_id, request.action);
        let rules = request.rules.join(", ");
        let title = format!("Allow {}?\n{}", request.action.tool, request.reason);
        let answer = match self.choose(&title, self.replies(&rules), cancel) {
            Some(Reply::Plain(answer)) => answer,
            Some(Reply::DenyAndSayWhy) => self.ask_why(cancel),
            None => Answer::Cancel,
        };
        let mut view = self.view();
        let allowed = |words: &str| Line::of(view.theme.green, format!("  ✓ {words} ")).and(view.theme.dim, &rules);
        let decision = match answer {
            Answer::Once => Line::of(view.theme.green, "  ✓ Allowed"),
            Answer::ForSession => allowed("Allowed for this session"),
            Answer::ForProject => allowed("Allowed for this project"),
            Answer::Always => allowed("Always allowed"),
            Answer::Deny => Line::of(view.theme.red, "  ✗ Denied"),
            Answer::Cancel | Answer::Nobody => Line::of(view.theme.red, "  ✗ Cancelled"),
        };
        view.decided(request.call_id, decision);
        if matches!(answer, Answer::Deny | Answer::Cancel | Answer::Nobody) {
            view.forget(request.call_id);
        }
        view.tick();
        answer
    }

    /// Those that store a rule come last, where no slip of the finger lands.
    fn replies(&self, rules: &str) -> Vec<Choice<Reply>> {
        let plain = |answer, label: &str, hint: &str| Choice::new(Reply::Plain(answer), label, hint);
        let lasting = |answer, label: &str| (!rules.is_empty()).then(|| plain(answer, label, rules));
        let replies = [
            Some(plain(Answer::Once, "Allow", "")),
            lasting(Answer::ForSession, "Allow for this session"),
            Some(plain(Answer::Deny, "Deny", "and let the model go on")),
            self.can_steer().then(|| Choice::new(Reply::DenyAndSayWhy, "Deny, and say why", "")),
            Some(plain(Answer::Cancel, "Cancel", "and stop this turn")),
            lasting(Answer::ForProject, "Allow for this project"),
            lasting(Answer::Always, "Always allow"),
        ];
        replies.into_iter().flatten().collect()
    }

    /// The reason reaches the model as a message of the user's, right after the refusal.
    fn ask_why(&self, cancel: &Cancel) -> Answer {
        let mut draft = Draft::default();
        let open = Open::asked_for(self, cancel);
        let is_entered = open.and_then(|mut open| open.edit("What should it do instead?", &mut draft, "")).is_some();
        let why = draft.text();
        if !is_entered {
            self.with_box(|message_box| message_box.restore([as_prose(why)]));
            return Answer::Cancel;
        }
        if !why.trim().is_empty()
            && let Err(error) = self.steer(why.trim())
        {
            self.view().fail(&error);
        }
        Answer::Deny
    }

    /// The mode in which to carry the plan out. None if the user wants to go on planning, or policy allows no such mode.
    pub(crate) fn ask_about_plan(&self, settings: &Settings, cancel: &Cancel) -> Option<Mode> {
        let ways = planning::ways_to_accept(settings).into_iter();
        let mut choices: Vec<_> = ways.map(|(mode, label)| Choice::new(Some(mode), label, mode.as_str())).collect();
        if choices.is_empty() || !can_ask() {
            return None;
        }
        choices.push(Choice::new(None, planning::DECLINE, ""));
        self.choose_unless_told(planning::QUESTION, choices, cancel).flatten()
    }
}
