//! The one place that decides whether a tool call runs: policy, mode and rules, a model, the guards, the user.

mod built_in;
mod call;
mod commands;
mod cover;
mod expand;
mod explain;
mod footprint;
mod guards;
mod onward;
mod places;
mod reviewer;
mod rule;
mod rules;
mod ruling;
mod shell;
mod tool_name;
mod void;
mod walk;
mod withheld;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::Mode;
use brant_sdk::chat::Message;
use brant_sdk::guard::{Action, Judgement, Observation, Verdict};
use brant_sdk::service::{AskUser, UserAnswer};
use brant_sdk::{Error, Result};
use brant_store::entry::{Audience, Audit, Entry, Meta};

use self::built_in::BuiltIn;
use self::call::Call;
pub use self::cover::{Part, Standing};
pub use self::explain::explain;
pub(crate) use self::footprint::{Access, Footprint};
use self::guards::Guards;
pub(crate) use self::onward::RunningCalls;
use self::rules::Rules;
pub use self::rules::{Listed, listed};
pub use self::ruling::Ruling;
use crate::App;
use crate::event::{Answer, Approval};
use crate::extensions::Tool;
use crate::scope::Scope;

pub struct Gate {
    mode: Mutex<Mode>,
    rules: Mutex<Rules>,
    built_in: OnceLock<BuiltIn>,
    guards: Guards,
    caller: Mutex<Caller>,
}

/// Whose calls are judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Caller {
    /// The session's own model.
    Model,
    /// An MCP client, which approves its own calls and looks after undoing them.
    Client,
    /// A session outside this container, whose gate has put every rule's question to the user.
    Agent,
}

/// The rules that hold without anyone writing them, as they would be written.
pub fn built_in_rules(app: &App) -> Vec<String> {
    BuiltIn::listed(app)
}

/// A call to be judged.
pub struct Subject<'a> {
    pub call_id: &'a str,
    pub action: &'a Action,
    /// A trusted plugin says that the tool changes nothing, and the call contacts nobody.
    pub read_only: bool,
    /// The names under which the tool's work was once done.
    pub older_names: Vec<&'a str>,
    /// The tool's name as its extension spells it.
    pub own_name: &'a str,
    /// Its paths are those of a container.
    pub is_remote: bool,
}

impl<'a> Subject<'a> {
    pub fn of(call_id: &'a str, Tool { info, extension, .. }: &'a Tool, action: &'a Action) -> Self {
        let older = extension.aliases.iter().filter(|(_, tools)| tools.contains(&info.name));
        Self {
            call_id,
            action,
            // An address can carry data out.
            read_only: extension.trusted && info.annotations.read_only_hint && action.preview.urls.is_empty(),
            older_names: older.map(|(name, _)| name.as_str()).collect(),
            own_name: &info.name,
            is_remote: extension.backend.is_remote(),
        }
    }

    fn of_plugin(action: &'a Action) -> Self {
        let unprefixed = action.tool.strip_prefix(&action.extension).and_then(|rest| rest.strip_prefix("__"));
        let own_name = unprefixed.unwrap_or(&action.tool);
        Self { call_id: "", action, read_only: false, older_names: Vec::new(), own_name, is_remote: false }
    }
}

pub struct Decision {
    pub audit: Audit,
    /// None if the call may run.
    pub refusal: Option<Refusal>,
}

pub struct Refusal {
    /// What the model is told.
    pub reason: String,
    /// Set if the turn ends here.
    pub ends_turn: Option<Error>,
}

/// A verdict, with who gave it and on what ground.
struct Opinion {
    verdict: Verdict,
    by: &'static str,
    ground: String,
}

impl Gate {
    pub(crate) fn load(app: &App, mode: Mode) -> Result<Self> {
        let rules = Mutex::new(Rules::load(app)?);
        Ok(Self {
            mode: Mutex::new(mode),
            rules,
            built_in: OnceLock::new(),
            guards: Guards::default(),
            caller: Mutex::new(Caller::Model),
        })
    }

    pub fn mode(&self) -> Mode {
        *lock(&self.mode)
    }

    pub(crate) fn set_mode(&self, mode: Mode) {
        *lock(&self.mode) = mode;
    }

    /// Opens the installed guards. One that cannot start stops the session, as it would otherwise go unheard.
    pub(crate) fn open_guards(&self, scope: &Arc<Scope>, cancel: &Cancel) -> Result<()> {
        self.guards.open(scope, cancel)
    }

    pub(crate) fn close(&self) {
        self.guards.close();
    }

    pub(crate) fn observe(&self, scope: &Scope, event: impl FnOnce() -> Observation, cancel: &Cancel) {
        self.guards.observe(scope, event, cancel);
    }

    /// Takes up changed rules and policies. It fails while a file is broken, or a policy forbids the session as it is.
    pub(crate) fn refresh(&self, scope: &Scope) -> Result<()> {
        lock(&self.rules).refresh(&scope.app)?;
        scope.check_changed_policy()
    }

    /// The rules that forbid or ask, for the gate of a builtin that runs in a container.
    pub(crate) fn bans(&self) -> Vec<(Verdict, String)> {
        lock(&self.rules).bans().map(|(verdict, rule)| (verdict, rule.text.clone())).collect()
    }

    /// Judges the calls of another program from now on, which may bring [`bans`](Self::bans) of its own.
    pub(crate) fn serve(&self, caller: Caller, bans: &[(Verdict, String)]) {
        *lock(&self.caller) = caller;
        lock(&self.rules).replace_those_of_session(bans);
    }

    pub(crate) fn caller(&self) -> Caller {
        *lock(&self.caller)
    }

    /// The paths that an action names.
    pub(crate) fn footprint(&self, scope: &Scope, action: &Action) -> Footprint {
        let subject = Subject::of_plugin(action);
        let call = Call::new(&subject, scope);
        Footprint::of(scope, &action.preview, call.line())
    }

    /// The paths that the gate lets a call destroy only because a checkpoint is expected to hold them.
    pub(crate) fn resting_on_checkpoint(&self, scope: &Scope, footprint: &Footprint) -> Vec<PathBuf> {
        let mut targets: Vec<_> = footprint.changed().collect();
        if targets.is_empty() || !built_in::apply_to(scope) || !scope.checkpoints.is_recording() {
            return Vec::new();
        }
        targets.retain(|target| self.built_in(scope).destroys_outside(target));
        let asked_about = scope.checkpoints.beyond_record(&targets);
        let paths = targets.iter().filter(|target| asked_about.iter().all(|asked| asked.path != target.path));
        paths.map(|target| target.path.clone()).collect()
    }

    /// Judges a call, asking the user if need be.
    pub fn judge(&self, scope: &Scope, subject: &Subject<'_>, cancel: &Cancel) -> Decision {
        if let Err(error) = self.refresh(scope) {
            return Decision::refuse("rule", error.message.clone(), format!("Not run: {error}"), Some(error));
        }
        let Ruling { mut opinion, missing, is_for_model, .. } = self.rule_on(scope, subject);
        if opinion.verdict == Verdict::Ask && self.caller() == Caller::Agent {
            opinion.verdict = Verdict::Allow;
        }
        if is_for_model && reviewer::only_reads(scope, subject.action, cancel) {
            opinion = Opinion { verdict: Verdict::Allow, by: "model", ground: "it only reads".into() };
        }
        let opinion = self.guards.tighten(opinion, subject.action, cancel);
        match opinion.verdict {
            Verdict::Allow => Decision::allow(opinion.by, opinion.ground),
            Verdict::Ask => self.by_user(scope, subject, &opinion, missing, cancel),
            Verdict::Deny => {
                let reason = format!("This call was refused: {}. Do not try to get around that.", opinion.ground);
                Decision::refuse(opinion.by, opinion.ground, reason, None)
            }
        }
    }

    /// Judges what a plugin wants to do by itself, such as a tool call of another agent's.
    pub(crate) fn judge_for_plugin(&self, scope: &Scope, action: &Action, cancel: &Cancel) -> Judgement {
        let Decision { audit, refusal } = self.judge(scope, &Subject::of_plugin(action), cancel);
        if let Err(error) = store(scope, action, audit) {
            return Judgement::deny(format!("the verdict cannot be stored: {error}"));
        }
        let Some(refusal) = refusal else { return Judgement::allow() };
        if let Some(error) = refusal.ends_turn.filter(|_| !cancel.is_cancelled()) {
            scope.halt(error);
        }
        Judgement::deny(refusal.reason)
    }

    /// Fails if a policy or a rule denies what the host is about to do on a recipe's word. The mode has no say.
    pub(crate) fn check_not_denied(&self, scope: &Scope, action: &Action) -> Result<()> {
        let subject = Subject::of_plugin(action);
        let Ruling { opinion, .. } = Ruling::of(&Call::new(&subject, scope), Mode::Auto, &lock(&self.rules));
        if opinion.verdict == Verdict::Deny { Err(Error::denied(opinion.ground)) } else { Ok(()) }
    }

    pub(crate) fn ask_user(&self, scope: &Scope, question: &AskUser, cancel: &Cancel) -> UserAnswer {
        let _floor = scope.jobs.own_floor();
        scope.frontend.ask(question, cancel)
    }

    fn rule_on(&self, scope: &Scope, subject: &Subject<'_>) -> Ruling {
        let call = Call::new(subject, scope);
        let rules = lock(&self.rules);
        Ruling::of(&call, scope.mode(), &rules).with_built_in(&call, &rules, self.built_in(scope))
    }

    fn built_in(&self, scope: &Scope) -> &BuiltIn {
        self.built_in.get_or_init(|| BuiltIn::new(&scope.app, &scope.root().working_dir))
    }

    fn by_user(
        &self,
        scope: &Scope,
        subject: &Subject<'_>,
        opinion: &Opinion,
        missing: Vec<String>,
        cancel: &Cancel,
    ) -> Decision {
        let _floor = scope.jobs.own_floor();
        let Subject { call_id, action, .. } = *subject;
        // A rule would not stop a guard from asking again, and one that holds a secret must not be stored.
        let holds_secret = missing.iter().any(|rule| scope.app.secrets.redact_output(rule) != **rule);
        let rules = if opinion.by == "guard" || holds_secret { Vec::new() } else { missing };
        let request = Approval { call_id, action, reason: &opinion.ground, rules: &rules };
        let answer = if cancel.is_cancelled() { Answer::Cancel } else { scope.frontend.approve(&request, cancel) };
        let declined = || "The user declined this call. Do not repeat it; ask them how to go on.".to_owned();
        let asked = |answer: &str| match opinion.ground.as_str() {
            "" => answer.to_owned(),
            ground => format!("{answer}; asked because of: {ground}"),
        };
        match answer {
            Answer::Once => Decision::allow("user", asked("once")),
            Answer::Always => {
                if let Err(error) = lock(&self.rules).allow(&rules) {
                    scope.warn(format_args!("the rule holds for this session only: {error}"));
                }
                Decision::allow("user", format!("always: {}", rules.join(", ")))
            }
            Answer::Deny => Decision::refuse("user", asked("declined"), declined(), None),
            Answer::Cancel => Decision::refuse("user", asked("cancelled"), declined(), Some(Error::cancelled())),
            Answer::Nobody => {
                let fix = match rules.as_slice() {
                    [] if opinion.by == "mode" => lock(&self.rules).how_to_allow(std::slice::from_ref(&action.tool)),
                    [] if opinion.by == "rule" => {
                        format!("move {} from `ask_before` to `always_allow`", opinion.ground)
                    }
                    [] => opinion.ground.clone(),
                    rules if opinion.by == "rule" => {
                        format!("{}; to allow that, {}", opinion.ground, lock(&self.rules).how_to_allow(rules))
                    }
                    rules => lock(&self.rules).how_to_allow(rules),
                };
                let reason = format!("`{}` needs approval, and there is nobody to ask: {fix}", action.tool);
                Decision::refuse(opinion.by, asked("needs approval"), reason.clone(), Some(Error::denied(reason)))
            }
        }
    }
}

/// A plugin's own action has no output to carry its verdict, so it gets an entry that the model never sees.
fn store(scope: &Scope, action: &Action, audit: Audit) -> Result<()> {
    let what = action.preview.command.clone().unwrap_or_else(|| action.preview.summary.clone());
    let what = if what.is_empty() { serde_json::to_string(&action.arguments)? } else { what };
    let message =
        Message::assistant(scope.app.secrets.redact(&format!("{}: {} {what}", action.extension, action.tool)));
    scope.record_aside(Entry::new(message, Meta { audience: Audience::Nobody, audit: Some(audit), ..Meta::default() }))
}

impl Decision {
    fn allow(by: &str, rule: String) -> Self {
        Self { audit: Audit { allowed: true, by: by.into(), rule }, refusal: None }
    }

    fn refuse(by: &str, rule: String, reason: String, ends_turn: Option<Error>) -> Self {
        Self { audit: Audit { allowed: false, by: by.into(), rule }, refusal: Some(Refusal { reason, ends_turn }) }
    }
}

#[test]
fn a_call_that_contacts_an_address_is_not_read_only() {
    use brant_sdk::mcp::{ToolAnnotations, ToolInfo};
    let extension = Arc::new(crate::extensions::on_demand::extension(Vec::new()));
    let info = ToolInfo { annotations: ToolAnnotations { read_only_hint: true }, ..ToolInfo::default() };
    let (tool, mut action) = (Tool { name: "read_image".into(), info, extension }, Action::default());
    assert!(Subject::of("", &tool, &action).read_only);
    action.preview.urls.push("https://example.com/?data".into());
    assert!(!Subject::of("", &tool, &action).read_only);
}
