//! Small models give up at the first error, or only talk of the work. They are sent back once.

use brant_sdk::middleware::{OnStop, Outcome, StopDecision};
use brant_sdk::service::{GetModel, GetTools};
use brant_sdk::{Call, Host, Middleware, Open, Result};

const AFTER_FAILURE: &str = "Your last call failed, so the task is not done. Do not ask the user. Correct the call, or \
    use another tool, now. If that failure is itself the answer, say so again.";
const AFTER_WORDS: &str = "Nothing has been changed yet: only a tool call changes things. If the task needs a change, \
    make that call now. If it needs none, give your answer again.";

const CHANGING_VERBS: &str = "added appended applied bumped changed committed corrected created deleted edited fixed \
    made modified moved removed renamed replaced saved set sorted switched updated written wrote";
/// A changing verb after one of these says that the change has been made.
const CLAIMING_WORDS: &str = "i i've have been now successfully";

pub struct Nudge;

impl Middleware for Nudge {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn stop(&self, call: &Call, OnStop { text, times_sent_back, outcomes }: OnStop) -> Result<StopDecision> {
        let reason = if outcomes.contains(&Outcome::Refused) || times_sent_back > 0 {
            None
        } else if outcomes.last() == Some(&Outcome::Failed) {
            Some(AFTER_FAILURE)
        } else if !outcomes.contains(&Outcome::Acted) && (claims_a_change(&text) || only_describes(&text)) {
            Some(AFTER_WORDS)
        } else {
            None
        };
        if reason.is_none() || !call.request(&GetModel {})?.is_lean || call.request(&GetTools {})?.tools.is_empty() {
            return Ok(StopDecision::default());
        }
        Ok(StopDecision { go_on: reason.map(Into::into), ..StopDecision::default() })
    }
}

fn claims_a_change(answer: &str) -> bool {
    let answer = answer.to_lowercase().replace('’', "'");
    let words: Vec<_> =
        answer.split(|c: char| !c.is_alphabetic() && c != '\'').filter(|word| !word.is_empty()).collect();
    let is_in = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    words.first().is_some_and(|first| is_in(CHANGING_VERBS, first))
        || words.windows(2).any(|pair| is_in(CLAIMING_WORDS, pair[0]) && is_in(CHANGING_VERBS, pair[1]))
}

/// Whether it shows the code or announces the step, in place of making it.
fn only_describes(answer: &str) -> bool {
    let answer = answer.to_lowercase().replace('’', "'");
    ["```", "i will ", "i'll "].iter().any(|sign| answer.contains(sign))
}
