//! What the policy, the mode and the rules make of a call, before any model, guard or person is asked.

use brant_config::settings::Mode;
use brant_sdk::guard::Verdict;

use crate::built_in::BuiltIn;
use crate::call::Call;
use crate::cover::{Cover, Part, Standing, distinct, missing_rules};
use crate::matching::Match;
use crate::places::Place;
use crate::rule::Rule;
use crate::rules::Rules;
use crate::shell::Effect;
use crate::{Judge, Opinion};

pub const ONLY_READING: &str = "in plan mode, only what reads may run; put this step in the plan";

pub struct Ruling {
    pub(super) opinion: Opinion,
    /// What the call does, if that decided.
    pub parts: Vec<Part>,
    /// The narrowest rules that would spare the question.
    pub missing: Vec<String>,
    /// Whether a model's word that the call only reads would let it run.
    pub is_for_model: bool,
}

impl Ruling {
    pub(super) fn of(call: &Call<'_>, mode: Mode, rules: &Rules) -> Self {
        if let Some(((_, part), doubt)) = strongest(call, rules.of_policy.iter().map(|it| (&it.0, it))) {
            let refusal = call.gate.app.policy.parts_after(rules.policy_changes)[*part]
                .refusal("deny", if doubt.is_empty() { "it" } else { "what it may do" });
            return Self::plain(Verdict::Deny, Judge::Policy, format!("{}{doubt}", refusal.message));
        }
        let by_list = |verdict| {
            let (rule, doubt) = strongest(call, rules.giving(verdict).map(|rule| (rule, rule)))?;
            let may_apply = if doubt.is_empty() { "" } else { " may apply" };
            Some(Self::plain(
                verdict,
                Judge::Rule,
                format!("the rule `{}` in {}{may_apply}{doubt}", rule.text, rules.source_of(rule)),
            ))
        };
        if mode == Mode::Chat {
            return Self::plain(Verdict::Deny, Judge::Mode, "no tool runs in chat mode".into());
        }
        if let Some(denied) = by_list(Verdict::Deny) {
            return denied;
        }
        if mode == Mode::Plan {
            // No rule lets a change through, and the user is asked about none.
            let ruling = Self::by_parts(call, &[], mode);
            return match (ruling.verdict(), by_list(Verdict::Ask)) {
                (Verdict::Allow, asked) => asked.unwrap_or(ruling),
                (_, None) if ruling.is_for_model => Self { missing: Vec::new(), ..ruling },
                _ => ruling.refused_in_plan(),
            };
        }
        by_list(Verdict::Ask).unwrap_or_else(|| match mode {
            Mode::Auto => Self::plain(Verdict::Allow, Judge::Mode, "auto".into()),
            _ => Self::by_parts(call, &rules.allowing(call), mode),
        })
    }

    /// Has the user asked if a built-in rule applies. Its reason is shown even where they would be asked anyway.
    pub(super) fn with_built_in(mut self, call: &Call<'_>, rules: &Rules, built_in: &BuiltIn) -> Self {
        if self.verdict() == Verdict::Deny || call.subject.is_remote || call.gate.shared.is_sandboxed {
            return self;
        }
        let concerns = built_in.concerns(call, rules);
        let Some(first) = concerns.first() else { return self };
        if self.is_for_model && call.gate.mode() == Mode::Plan {
            return self.refused_in_plan();
        }
        if self.verdict() == Verdict::Ask && self.by() == Judge::Rule {
            self.opinion.ground += &format!(", and {}", first.ground);
            return self;
        }
        self.opinion = Opinion { verdict: Verdict::Ask, by: Judge::Rule, ground: first.ground.clone() };
        self.is_for_model = false;
        self.missing = distinct(concerns.into_iter().map(|it| it.lifted_by).chain(self.missing).collect());
        self
    }

    pub(super) fn kept_to_project(self, call: &Call<'_>) -> Self {
        let is_inside = |place: &Place| {
            let within = place.real.strip_prefix(&call.folder().real);
            within.is_ok_and(|path| !path.iter().any(|name| name.eq_ignore_ascii_case(".git")))
        };
        if !call.files().iter().flat_map(|file| &file.places).all(is_inside) {
            return Self::plain(Verdict::Deny, Judge::Rule, "only the project's own files may be read here".into());
        }
        match (self.verdict(), self.by()) {
            (Verdict::Ask, Judge::Rule) => Self::plain(Verdict::Deny, Judge::Rule, self.opinion.ground),
            _ => self,
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.opinion.verdict
    }

    pub fn by(&self) -> Judge {
        self.opinion.by
    }

    pub fn ground(&self) -> &str {
        &self.opinion.ground
    }

    fn plain(verdict: Verdict, by: Judge, ground: String) -> Self {
        Self { opinion: Opinion { verdict, by, ground }, parts: Vec::new(), missing: Vec::new(), is_for_model: false }
    }

    fn refused_in_plan(self) -> Self {
        Self { parts: self.parts, ..Self::plain(Verdict::Deny, Judge::Mode, ONLY_READING.into()) }
    }

    fn by_parts(call: &Call<'_>, allowing: &[&Rule], mode: Mode) -> Self {
        let parts = Cover::parts(allowing, call, mode);
        if let Some(worst) = parts.iter().filter_map(Part::effect).max() {
            let why = call.line().and_then(|line| line.unreadable);
            let ground = why.map(|why| format!("the line cannot be judged, as {why}")).unwrap_or_default();
            let missing = missing_rules(&parts, call);
            // The footprint knows more ways to change a file, such as `sed -i`.
            let is_for_model =
                mode.passes_reads() && worst < Effect::Changes && call.footprint().changed().next().is_none();
            return Self { parts, missing, is_for_model, ..Self::plain(Verdict::Ask, Judge::Mode, ground) };
        }
        let used = parts.iter().filter_map(|part| match &part.standing {
            Standing::Allowed(rule) => Some(format!("`{rule}`")),
            _ => None,
        });
        let (by, ground) = match &distinct(used.collect())[..] {
            [] if parts.iter().any(|part| matches!(part.standing, Standing::ProjectFile)) => {
                (Judge::Mode, "it keeps to the project's files".into())
            }
            [] => (Judge::Mode, "it only reads".into()),
            [rule] => (Judge::Rule, format!("the rule {rule}")),
            rules => (Judge::Rule, format!("the rules {}", rules.join(", "))),
        };
        Self { parts, ..Self::plain(Verdict::Allow, by, ground) }
    }
}

/// What goes with the rule that most surely applies, and if it only may, a sentence that says why.
fn strongest<'a, T>(call: &Call<'_>, rules: impl Iterator<Item = (&'a Rule, T)>) -> Option<(T, String)> {
    let matches = rules.map(|(rule, with)| (rule.forbids(call), with)).filter(|(found, _)| *found != Match::No);
    let (found, with) = matches.min_by_key(|(found, _)| std::cmp::Reverse(*found))?;
    let doubt = (found == Match::Maybe).then(|| {
        let why = call.line().and_then(|line| line.unreadable).unwrap_or("a word of it is only known at run time");
        format!(". The line cannot be judged, as {why}; a line that is written out plainly can be")
    });
    Some((with, doubt.unwrap_or_default()))
}
