//! The one place that decides whether a tool call runs: policy, mode and rules, a model, the guards, the user.
//!
//! It runs no tool, and knows none by name: it goes by a call's preview.

mod built_in;
mod call;
mod claude_code;
mod commands;
mod cover;
mod expand;
mod footprint;
mod guards;
mod matching;
mod onward;
mod places;
mod project_rules;
mod reviewer;
mod rule;
mod rules;
mod ruling;
mod shell;
mod spelling;
mod stored_rule;
mod tool_name;
mod void;
mod walk;
mod withheld;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{Mode, Settings};
use brant_context::event::{Answer, Approval};
use brant_context::{App, Halt, SessionState, UserChannel};
use brant_sdk::chat::Message;
use brant_sdk::guard::{Action, Judgement, Verdict};
use brant_sdk::provider::ChatReply;
use brant_sdk::{Error, Result};
use brant_store::entry::{Audience, Audit, Entry, Meta};
use brant_store::rewind::Checkpoints;
use brant_tools::Tool;

use self::built_in::BuiltIn;
use self::call::Call;
pub use self::cover::{Part, Standing};
pub use self::footprint::{Access, Footprint};
use self::guards::Guards;
pub use self::onward::RunningCalls;
use self::rules::Rules;
pub use self::rules::{Listed, listed, listed_for_other_projects};
pub use self::ruling::Ruling;
pub use self::stored_rule::StoredRule;

/// The gate of one session.
pub struct Gate {
    app: Arc<App>,
    shared: Arc<Shared>,
    parent: Option<Arc<Gate>>,
    working_dir: PathBuf,
    user: Arc<UserChannel>,
    halt: Arc<Halt>,
    state: Arc<SessionState>,
    /// What the provider of a fallback or a subagent asks for, where that is stricter than the session's mode.
    stricter_mode: Mutex<Option<Mode>>,
    pub running_calls: RunningCalls,
}

/// What a session has in common with all of its jobs, so that they can do nothing that it could not.
struct Shared {
    /// The folder of the session that the user started. Rules go by it, wherever a job works.
    project: PathBuf,
    /// The `SHELL` setting.
    shell: Option<String>,
    /// The sandbox keeps tools from all that the built-in rules ask about, and leaving it takes the user's word.
    is_sandboxed: bool,
    checkpoints: Arc<Checkpoints>,
    mode: Mutex<Mode>,
    rules: Mutex<Rules>,
    built_in: OnceLock<BuiltIn>,
    guards: Guards,
    caller: Mutex<Caller>,
    /// Whether calls may name only the files of the project.
    keeps_to_project: AtomicBool,
}

/// What a gate needs of its session.
pub struct GateSetup<'a> {
    pub app: &'a Arc<App>,
    pub settings: &'a Settings,
    pub working_dir: &'a Path,
    pub is_sandboxed: bool,
    pub checkpoints: &'a Arc<Checkpoints>,
    pub user: &'a Arc<UserChannel>,
    pub halt: &'a Arc<Halt>,
    pub state: &'a Arc<SessionState>,
}

/// What the gate asks of the session while it judges a call.
pub trait JudgedSession {
    /// Fails if the policy has changed, and no longer allows the session as it is.
    fn check_changed_policy(&self) -> Result<()>;

    /// Puts a question to the session's model, apart from the conversation.
    fn ask_model(&self, system: &str, messages: &[Message], cancel: &Cancel) -> Result<ChatReply>;
}

/// Whose calls are judged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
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
    /// `@SIGNER` if approvals under the tool's plain name were given to another signer's plugin; otherwise empty.
    pub signer_suffix: &'a str,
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
            // A rule such as `shell(git *)` is about the command, whichever trusted plugin runs it.
            signer_suffix: if extension.unprefixed { "" } else { extension.backend.signer_suffix() },
        }
    }

    /// An action that belongs to no listed tool.
    pub fn of_plugin(action: &'a Action) -> Self {
        let unprefixed = action.tool.strip_prefix(&action.extension).and_then(|rest| rest.strip_prefix("__"));
        let own_name = unprefixed.unwrap_or(&action.tool);
        let older_names = Vec::new();
        Self { call_id: "", action, read_only: false, older_names, own_name, is_remote: false, signer_suffix: "" }
    }

    /// The tool's name in a rule that allows it.
    fn approval_name(&self) -> String {
        match self.signer_suffix {
            "" => self.action.tool.clone(),
            suffix => format!("{}{suffix}__{}", self.action.extension, self.own_name),
        }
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
    by: Judge,
    ground: String,
}

/// Who decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judge {
    Policy,
    Mode,
    Rule,
    Model,
    Guard,
    User,
}

impl Judge {
    /// As the log has it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Policy => "policy",
            Self::Mode => "mode",
            Self::Rule => "rule",
            Self::Model => "model",
            Self::Guard => "guard",
            Self::User => "user",
        }
    }
}

/// Fails if the rules would keep a session from starting.
pub fn check_rules(app: &App, working_dir: &Path) -> Result<()> {
    Rules::load(app, working_dir).map(drop)
}

impl Gate {
    pub fn new(setup: &GateSetup<'_>, parent: Option<Arc<Self>>) -> Result<Self> {
        let shared = match &parent {
            Some(parent) => parent.shared.clone(),
            None => Arc::new(Shared {
                project: setup.working_dir.into(),
                shell: setup.settings.text("SHELL"),
                is_sandboxed: setup.is_sandboxed,
                checkpoints: setup.checkpoints.clone(),
                mode: Mutex::new(setup.settings.mode()?),
                rules: Mutex::new(Rules::load(setup.app, setup.working_dir)?),
                built_in: OnceLock::new(),
                guards: Guards::default(),
                caller: Mutex::new(Caller::Model),
                keeps_to_project: AtomicBool::new(false),
            }),
        };
        Ok(Self {
            app: setup.app.clone(),
            shared,
            parent,
            working_dir: setup.working_dir.into(),
            user: setup.user.clone(),
            halt: setup.halt.clone(),
            state: setup.state.clone(),
            stricter_mode: Mutex::default(),
            running_calls: RunningCalls::default(),
        })
    }

    /// The mode that the user has chosen.
    pub fn chosen_mode(&self) -> Mode {
        *lock(&self.shared.mode)
    }

    /// The mode in which calls are judged.
    pub fn mode(&self) -> Mode {
        let inherited = self.parent.as_ref().map_or_else(|| self.chosen_mode(), |parent| parent.mode());
        match *lock(&self.stricter_mode) {
            Some(own) if own.is_stricter_than(inherited) => own,
            _ => inherited,
        }
    }

    pub fn set_mode(&self, mode: Mode) {
        *lock(&self.shared.mode) = mode;
        *lock(&self.stricter_mode) = None;
    }

    /// Judges this session and its jobs in `mode` if that is the stricter, until a mode is chosen.
    pub fn tighten_mode(&self, mode: Mode) {
        *lock(&self.stricter_mode) = Some(mode);
    }

    /// Takes up changed rules and policies. It fails while a file is broken, or a policy forbids the session as it is.
    pub fn refresh(&self, session: &dyn JudgedSession) -> Result<()> {
        lock(&self.shared.rules).refresh(&self.app)?;
        session.check_changed_policy()
    }

    /// The rules that forbid or ask, for the gate of a builtin that runs in a container.
    pub fn bans(&self) -> Vec<(Verdict, String)> {
        lock(&self.shared.rules).bans().map(|(verdict, rule)| (verdict, rule.text.clone())).collect()
    }

    /// The rules that the user has allowed until the session is closed.
    pub fn allowed_for_session(&self) -> Vec<String> {
        lock(&self.shared.rules).allowed_for_session()
    }

    /// Judges the calls of another program from now on, which may bring [`bans`](Self::bans) of its own.
    pub fn serve(&self, caller: Caller, bans: &[(Verdict, String)]) {
        *lock(&self.shared.caller) = caller;
        lock(&self.shared.rules).replace_those_of_session(bans);
    }

    /// For work on code that nobody has vetted. From now on a call is refused if it names a file outside the project or
    /// inside `.git`, or if a rule would ask about it.
    pub fn keep_to_project(&self) {
        self.shared.keeps_to_project.store(true, Ordering::Relaxed);
    }

    pub fn caller(&self) -> Caller {
        *lock(&self.shared.caller)
    }

    /// The paths that an action names.
    pub fn footprint(&self, action: &Action) -> Footprint {
        let subject = Subject::of_plugin(action);
        let call = Call::new(&subject, self);
        Footprint::of(self, &action.preview, call.line())
    }

    /// The paths that the gate lets a call destroy only because a checkpoint is expected to hold them.
    pub fn resting_on_checkpoint(&self, footprint: &Footprint) -> Vec<PathBuf> {
        let mut targets: Vec<_> = footprint.changed().collect();
        if targets.is_empty() || self.shared.is_sandboxed || !self.shared.checkpoints.is_recording() {
            return Vec::new();
        }
        targets.retain(|target| self.built_in().destroys_outside(target));
        let asked_about = self.shared.checkpoints.beyond_record(&targets);
        let paths = targets.iter().filter(|target| asked_about.iter().all(|asked| asked.path != target.path));
        paths.map(|target| target.path.clone()).collect()
    }

    /// Judges a call, asking the user if need be.
    pub fn judge(&self, session: &dyn JudgedSession, subject: &Subject<'_>, cancel: &Cancel) -> Decision {
        self.audited(subject.action, self.decide(session, subject, cancel))
    }

    /// `decision`, once the audit trail has it. A call that cannot be recorded does not run.
    fn audited(&self, action: &Action, decision: Decision) -> Decision {
        match self.user.trail.tool_call(action, &decision.audit) {
            Ok(()) => decision,
            Err(error) => {
                Decision::refuse(Judge::Policy, error.message.clone(), format!("Not run: {error}"), Some(error))
            }
        }
    }

    fn decide(&self, session: &dyn JudgedSession, subject: &Subject<'_>, cancel: &Cancel) -> Decision {
        if let Some(live) = self.app.policy.live() {
            live.catch_up(&self.app.http);
        }
        if let Err(error) = self.refresh(session) {
            return Decision::refuse(Judge::Rule, error.message.clone(), format!("Not run: {error}"), Some(error));
        }
        let Ruling { mut opinion, missing, is_for_model, .. } = self.rule_on(subject);
        if opinion.verdict == Verdict::Ask && self.caller() == Caller::Agent {
            opinion.verdict = Verdict::Allow;
        }
        if is_for_model && reviewer::only_reads(self, session, subject.action, cancel) {
            opinion = Opinion { verdict: Verdict::Allow, by: Judge::Model, ground: "it only reads".into() };
        } else if is_for_model && self.mode() == Mode::Plan {
            opinion = Opinion { verdict: Verdict::Deny, by: Judge::Mode, ground: ruling::ONLY_READING.into() };
        }
        let opinion = self.shared.guards.tighten(opinion, subject.action, cancel);
        match opinion.verdict {
            Verdict::Allow => Decision::allow(opinion.by, opinion.ground),
            Verdict::Ask => self.by_user(subject, &opinion, missing, cancel),
            Verdict::Deny => {
                let reason = format!("This call was refused: {}. Do not try to get around that.", opinion.ground);
                Decision::refuse(opinion.by, opinion.ground, reason, None)
            }
        }
    }

    /// Judges what a plugin wants to do by itself, such as a tool call of another agent's.
    pub fn judge_for_plugin(&self, session: &dyn JudgedSession, subject: &Subject<'_>, cancel: &Cancel) -> Judgement {
        let action = subject.action;
        let Decision { audit, refusal } = self.judge(session, subject, cancel);
        if let Err(error) = self.record_verdict(action, audit) {
            return Judgement::deny(format!("the verdict cannot be stored: {error}"));
        }
        let Some(refusal) = refusal else { return Judgement::allow() };
        if let Some(error) = refusal.ends_turn
            && !cancel.is_cancelled()
        {
            self.halt.set(error);
        }
        Judgement::deny(refusal.reason)
    }

    /// Fails if a policy or a rule denies what the host is about to do on a recipe's word. The mode has no say.
    /// Only a refusal goes into the audit trail.
    pub fn check_not_denied(&self, action: &Action) -> Result<()> {
        let subject = Subject::of_plugin(action);
        let Ruling { opinion, .. } = Ruling::of(&Call::new(&subject, self), Mode::Auto, &lock(&self.shared.rules));
        if opinion.verdict == Verdict::Deny {
            let audit = Audit { allowed: false, by: opinion.by.as_str().into(), rule: opinion.ground };
            self.user.trail.tool_call(action, &audit)?;
            return Err(Error::denied(audit.rule));
        }
        Ok(())
    }

    /// As [`check_not_denied`](Self::check_not_denied), for the moment of acting: the audit trail gets either verdict.
    pub fn admit_and_record(&self, action: &Action) -> Result<()> {
        self.check_not_denied(action)?;
        let audit = Audit { allowed: true, by: "host".into(), rule: "no rule forbids it".into() };
        self.user.trail.tool_call(action, &audit)
    }

    /// What the policy, the mode and the rules make of a call. Nobody is asked.
    pub fn rule_on(&self, subject: &Subject<'_>) -> Ruling {
        let call = Call::new(subject, self);
        let rules = lock(&self.shared.rules);
        let ruling = Ruling::of(&call, self.mode(), &rules).with_built_in(&call, &rules, self.built_in());
        if self.shared.keeps_to_project.load(Ordering::Relaxed) { ruling.kept_to_project(&call) } else { ruling }
    }

    /// A plugin's own action has no output to carry its verdict, so it gets an entry that the model never sees.
    fn record_verdict(&self, action: &Action, audit: Audit) -> Result<()> {
        let what = action.preview.command.clone().unwrap_or_else(|| action.preview.summary.clone());
        let what = if what.is_empty() { serde_json::to_string(&action.arguments)? } else { what };
        let message =
            Message::assistant(self.app.secrets.redact(&format!("{}: {} {what}", action.extension, action.tool)));
        self.state.record_aside(Entry::new(
            message,
            Meta { audience: Audience::Nobody, audit: Some(audit), ..Meta::default() },
        ))
    }

    fn built_in(&self) -> &BuiltIn {
        self.shared.built_in.get_or_init(|| BuiltIn::new(&self.app, &self.shared.project))
    }

    /// Allows a call, and those like it: in this session even if `keep` cannot store the rules.
    fn store(&self, allowed: &[String], keep: fn(&Rules, &[String]) -> Result<()>, reach: &str) -> Decision {
        let mut rules = lock(&self.shared.rules);
        if let Err(error) = keep(&rules, allowed) {
            rules.allow_for_session(allowed);
            drop(rules);
            self.user.warn(format_args!("the rule holds for this session only: {error}"));
        }
        Decision::allow(Judge::User, format!("{reach}: {}", allowed.join(", ")))
    }

    fn by_user(&self, subject: &Subject<'_>, opinion: &Opinion, missing: Vec<String>, cancel: &Cancel) -> Decision {
        let Subject { call_id, action, .. } = *subject;
        // A rule would not stop a guard from asking again, and one that holds a secret must not be stored.
        let holds_secret = missing.iter().any(|rule| self.app.secrets.redact_output(rule) != **rule);
        let rules = if opinion.by == Judge::Guard || holds_secret { Vec::new() } else { missing };
        let request = Approval { call_id, action, reason: &opinion.ground, rules: &rules };
        let answer = self.user.approve(&request, cancel);
        self.user.trail.approval(&request, answer);
        let declined = || "The user declined this call. Do not repeat it; ask them how to go on.".to_owned();
        let asked = |answer: &str| match opinion.ground.as_str() {
            "" => answer.to_owned(),
            ground => format!("{answer}; asked because of: {ground}"),
        };
        match answer {
            Answer::Once => Decision::allow(Judge::User, asked("once")),
            Answer::ForSession => {
                lock(&self.shared.rules).allow_for_session(&rules);
                Decision::allow(Judge::User, format!("for this session: {}", rules.join(", ")))
            }
            Answer::ForProject => self.store(&rules, Rules::allow_for_project, "for this project"),
            Answer::Always => self.store(&rules, Rules::allow_always, "always"),
            Answer::Deny => Decision::refuse(Judge::User, asked("declined"), declined(), None),
            Answer::Cancel => {
                let reason = "Not run: the turn ended while this call waited for approval. The user gave no answer.";
                Decision::refuse(Judge::User, asked(Audit::CANCELLED), reason.into(), Some(Error::cancelled()))
            }
            Answer::Nobody => {
                let fix = match rules.as_slice() {
                    [] if opinion.by == Judge::Mode => {
                        lock(&self.shared.rules).how_to_allow(&[subject.approval_name()])
                    }
                    [] if opinion.by == Judge::Rule => {
                        format!("move {} from `ask_before` to `always_allow`", opinion.ground)
                    }
                    [] => opinion.ground.clone(),
                    rules if opinion.by == Judge::Rule => {
                        format!("{}; to allow that, {}", opinion.ground, lock(&self.shared.rules).how_to_allow(rules))
                    }
                    rules => lock(&self.shared.rules).how_to_allow(rules),
                };
                let reason = format!("`{}` needs approval, and there is nobody to ask: {fix}", action.tool);
                Decision::refuse(opinion.by, asked(Audit::NOBODY_TO_ASK), reason.clone(), Some(Error::denied(reason)))
            }
        }
    }
}

impl Decision {
    fn allow(by: Judge, rule: String) -> Self {
        Self { audit: Audit { allowed: true, by: by.as_str().into(), rule }, refusal: None }
    }

    fn refuse(by: Judge, rule: String, reason: String, ends_turn: Option<Error>) -> Self {
        Self {
            audit: Audit { allowed: false, by: by.as_str().into(), rule },
            refusal: Some(Refusal { reason, ends_turn }),
        }
    }
}

#[test]
fn a_call_that_contacts_an_address_is_not_read_only() {
    use brant_sdk::mcp::{ToolAnnotations, ToolInfo};
    let config = brant_config::settings::ExtensionConfig::builtin("own");
    let extension = Arc::new(brant_tools::function_extension(config, Vec::new()));
    let info = ToolInfo { annotations: ToolAnnotations { read_only_hint: true }, ..ToolInfo::default() };
    let tool = Tool { name: "read_image".into(), marks: Default::default(), info, extension };
    let mut action = Action::default();
    assert!(Subject::of("", &tool, &action).read_only);
    action.preview.urls.push("https://example.com/?data".into());
    assert!(!Subject::of("", &tool, &action).read_only);
}
