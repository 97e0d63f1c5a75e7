//! `/goal` and `/grind`: a standing aim that keeps the model from stopping early.
#![forbid(unsafe_code)]

use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::middleware::{CompleteSlash, OnPrompt, OnStop, PromptChange, RunSlash, SlashOutcome, StopDecision};
use brant_sdk::{Call, Host, Middleware, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), middleware: Goals);

struct Goals {
    /// It counts once its message has got past all other middleware, which the manifest's high `order` puts first.
    proposed: Mutex<Option<Goal>>,
    current: Mutex<Option<Goal>>,
}

enum Goal {
    /// Before it finishes, the model checks once whether this holds.
    Check(String),
    /// The model works at this until its turns run out.
    Grind(String),
}

impl Middleware for Goals {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self { proposed: Mutex::default(), current: Mutex::default() })
    }

    fn slash(&self, _: &Call, RunSlash { name, arguments }: RunSlash) -> Result<SlashOutcome> {
        let say = |say: String| Ok(SlashOutcome { say, ..SlashOutcome::default() });
        let mut current = lock(&self.current);
        match (arguments.as_str(), &*current) {
            ("", Some(Goal::Check(goal) | Goal::Grind(goal))) => say(format!("Goal: {goal}")),
            ("", None) => say(format!("There is no goal. Set one with /{name} TEXT.")),
            ("off", _) => {
                *current = None;
                say("There is no goal now.".into())
            }
            (goal, _) => {
                *lock(&self.proposed) =
                    Some(if name == "grind" { Goal::Grind(goal.into()) } else { Goal::Check(goal.into()) });
                Ok(SlashOutcome { send: arguments, ..SlashOutcome::default() })
            }
        }
    }

    fn prompt(&self, _: &Call, OnPrompt { message }: OnPrompt) -> Result<PromptChange> {
        let proposed = lock(&self.proposed).take();
        if let Some(Goal::Check(goal) | Goal::Grind(goal)) = &proposed
            && message.text().contains(goal)
        {
            *lock(&self.current) = proposed;
        }
        Ok(PromptChange::default())
    }

    fn complete(&self, _: &Call, _: CompleteSlash) -> Result<Vec<String>> {
        Ok(if lock(&self.current).is_some() { vec!["off".into()] } else { Vec::new() })
    }

    fn stop(&self, _: &Call, stop: OnStop) -> Result<StopDecision> {
        let go_on = match &*lock(&self.current) {
            Some(Goal::Check(goal)) if stop.times_sent_back == 0 => {
                Some(format!("Before you finish, check that this goal is met, and go on if it is not: {goal}"))
            }
            Some(Goal::Grind(goal)) => {
                Some(format!("Do not stop yet. Find the next step toward this, and take it: {goal}"))
            }
            _ => None,
        };
        Ok(StopDecision { go_on, ..StopDecision::default() })
    }

    fn status(&self, _: &Call) -> Result<String> {
        Ok(match &*lock(&self.current) {
            Some(Goal::Check(goal)) => format!("goal: {goal}"),
            Some(Goal::Grind(goal)) => format!("grind: {goal}"),
            None => String::new(),
        })
    }
}

fn lock(goal: &Mutex<Option<Goal>>) -> MutexGuard<'_, Option<Goal>> {
    goal.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn a_goal_is_checked_once_and_a_grind_never_ends() -> Result<()> {
    let goals = brant_sdk::testing::TestHost::new(PLUGIN).open()?;
    let goes_on =
        |times_sent_back| goals.call(&OnStop { times_sent_back, ..OnStop::default() }).unwrap().go_on.is_some();
    for (line, expected) in [("/goal a", [true, false]), ("/grind a", [true, true]), ("/goal off", [false, false])] {
        goals.prompt(&goals.slash(line)?.send)?;
        assert_eq!([goes_on(0), goes_on(1)], expected, "{line}");
    }
    goals.slash("/grind what a hook refuses")?;
    goals.prompt("the next message")?;
    assert!(!goes_on(0));
    Ok(())
}
