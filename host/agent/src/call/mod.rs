//! One tool call, from its preview to its output. The loop and the MCP server both go this way.

mod sandboxed;
mod unmask;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use brant_base::Cancel;
use brant_base::panics::catch_panic;
use brant_config::secrets::MaskedStream;
use brant_config::settings::ExtensionKind;
use brant_gate::{Access, Footprint, Judge};
use brant_sdk::chat::{ToolCall, ToolOutput};
use brant_sdk::extension::Diff;
use brant_sdk::guard::{Action, Observation};
use brant_sdk::path::RealPath;
use brant_sdk::service::Progress;
use brant_sdk::{Content, Error, Preview, Result, ToolResult};
use brant_store::entry::{Audit, Change};
use brant_store::rewind::{self, Intent, Step, Unseen};
use brant_tools::{Resolved, Tool};

use crate::Scope;
use crate::seen::Knowledge;

/// Limit: files of one call that are searched for secrets, or noted as seen. Past it: the rest are not.
const MAX_FILES_NOTED: usize = 200;

/// A call whose preview is known.
pub(crate) struct Previewed<'a> {
    /// With the secrets in place of any masks.
    resolved: Resolved<'a>,
    /// As the model wrote it, and with no secret in its diffs.
    pub action: Action,
    /// What middleware has done to its arguments.
    pub changes: Vec<Change>,
    /// The text that each diff starts from.
    texts: Vec<(PathBuf, String)>,
    /// The files that the change rests on, as they were when the preview was made.
    bases: Vec<(PathBuf, Option<String>)>,
}

pub(crate) struct Finished {
    pub output: ToolOutput,
    /// The fingerprints of the files that the model has now seen.
    pub seen: BTreeMap<String, String>,
    /// What middleware has done to its result.
    pub changes: Vec<Change>,
    /// False if it is known only to have looked.
    pub may_have_acted: bool,
}

impl<'a> Previewed<'a> {
    pub fn new(scope: &Scope, call_id: &str, mut resolved: Resolved<'a>, cancel: &Cancel) -> Result<Self> {
        let tool = resolved.tool;
        let backend = &tool.extension.backend;
        // First of all, so that the preview, the gate and the user see the call as it would run.
        let changes =
            scope.middleware.call(&tool.extension.config.key(), &tool.name, &mut resolved.call.arguments, cancel);
        let changes = changes.inspect_err(|error| scope.halt.set(error.clone()))?;
        let arguments = resolved.call.arguments.clone();
        for text in arguments.values().filter_map(|value| value.as_str()) {
            scope.app.secrets.learn_from_model(text);
        }
        let mut preview = backend.preview(&resolved.call, cancel)?;
        let mut bases = Vec::new();
        // In a container, the program that has the files does this.
        if !backend.is_remote() {
            let is_harmless = tool.info.annotations.read_only_hint || backend.takes_answer();
            let only_changes_files = preview.command.is_none() && preview.urls.is_empty();
            let files = if only_changes_files { preview.writes.as_slice() } else { &[] };
            if !is_harmless && let Some(restored) = unmask::arguments(scope, &arguments, files)? {
                resolved.call.arguments = restored;
                preview.diffs = backend.preview(&resolved.call, cancel)?.diffs;
            }
            bases.extend(resting_on(&preview).map(|path| (real(path), scope.seen_files.fingerprint(path))));
        }
        let texts = preview.diffs.iter().filter_map(|diff| Some((diff.path.clone(), diff.before.clone()?))).collect();
        for diff in &mut preview.diffs {
            scope.app.secrets.learn_from_file(&diff.path);
            for text in diff.before.iter_mut().chain([&mut diff.after]) {
                *text = scope.app.secrets.redact_known(text).into_owned();
            }
        }
        let (name, arguments) = resolved.judged_as(&mut preview, arguments)?;
        let action = Action {
            call_id: call_id.into(),
            extension: tool.extension.config.key(),
            tool: name,
            arguments,
            preview,
            working_dir: scope.working_dir.clone(),
        };
        Ok(Self { resolved, action, changes, texts, bases })
    }

    pub fn tool(&self) -> &'a Tool {
        self.resolved.tool
    }

    /// Fails if a file that the call would change is not as the model last saw it.
    pub fn check_not_stale(&self, scope: &Scope) -> Result<()> {
        let Err(error) = self.check_bases(scope) else { return Ok(()) };
        record_unjudged(scope, &self.action, false, "a file has changed since it was read")?;
        Err(error)
    }

    fn check_bases(&self, scope: &Scope) -> Result<()> {
        let is_stale = |(path, now): &&(PathBuf, Option<String>)| {
            now.as_ref().is_some_and(|it| scope.seen_files.is_stale(path, it))
        };
        if let Some((path, _)) = self.bases.iter().find(is_stale) {
            return Err(changed(path, "you last saw it"));
        }
        let mut replaced = self.action.preview.replaces.iter().map(|path| real(path));
        match replaced.find(|path| scope.seen_files.may_have_missed_a_change(path)) {
            Some(path) => Err(changed(&path, "you last saw all of it")),
            None => Ok(()),
        }
    }

    /// Runs a call that the gate has allowed, under the eyes of the checkpoints, the sandbox and the guards.
    /// `conclude` makes its output.
    pub fn run(
        &self,
        scope: &Scope,
        audit: Option<&mut Audit>,
        cancel: &Cancel,
        on_progress: &mut dyn FnMut(Progress),
        conclude: impl Fn(Result<ToolResult>) -> ToolOutput,
    ) -> Finished {
        let is_remote = self.tool().extension.backend.is_remote();
        let footprint = if is_remote { Footprint::default() } else { scope.gate.footprint(&self.action) };
        let _running = scope.gate.running_calls.enter(&self.action);
        scope.gate.observe(|| about("tool_start", &self.action), cancel);
        learn_secrets(scope, &footprint);
        let mut shown =
            fingerprints(scope, footprint.targets.iter().filter(|it| it.access == Access::Shows).map(|it| &it.path));
        let known = known_files(scope, &footprint);
        // The model may see a part of what goes through a pipe: too little to count as reading it again.
        let piped = footprint.targets.iter().filter(|it| it.access == Access::Reads && it.beneath.is_none());
        let is_new =
            |path: &&PathBuf| self.action.preview.command.is_some() && scope.seen_files.beneath(path, false).is_empty();
        shown.extend(fingerprints(scope, piped.map(|it| &it.path).filter(is_new)));

        let resting_on_checkpoint = scope.gate.resting_on_checkpoint(&footprint);
        let intent = self.intent(scope, &footprint, &resting_on_checkpoint);
        let may_have_acted = !intent.targets.is_empty() || intent.unseen != Unseen::Never;
        let may_have_acted = may_have_acted || self.tool().extension.backend.works_through_subagents();
        let step = scope.checkpoints.before(&*scope.user, intent, cancel);
        let was_asked = audit.as_ref().is_some_and(|audit| audit.by == Judge::User.as_str());
        let result =
            self.check_nothing_is_lost(scope, step.as_ref(), &resting_on_checkpoint, was_asked).and_then(|()| {
                sandboxed::watch_call(scope, &self.action, audit, cancel, || self.execute(scope, cancel, on_progress))
            });
        if let Some(step) = step {
            scope.checkpoints.after(&*scope.user, step);
        }

        learn_secrets(scope, &footprint);
        let (output, changes) = self.amended(scope, conclude(self.resolved.remarked_on(result)), conclude, cancel);
        scope.user.trail.tool_result(&self.action, &output);
        let event =
            || Observation { text: output.text(), is_error: output.is_error, ..about("tool_result", &self.action) };
        scope.gate.observe(event, cancel);
        let seen =
            if output.is_error || is_remote { BTreeMap::new() } else { self.note_seen(scope, &output, shown, known) };
        Finished { output, seen, changes, may_have_acted }
    }

    /// `output` after middleware. If one that is required fails, nothing of it is kept, and the turn ends.
    fn amended(
        &self,
        scope: &Scope,
        mut output: ToolOutput,
        conclude: impl Fn(Result<ToolResult>) -> ToolOutput,
        cancel: &Cancel,
    ) -> (ToolOutput, Vec<Change>) {
        let is_remote = self.tool().extension.backend.is_remote();
        let mut amend = || {
            let mut changes =
                if is_remote { Vec::new() } else { scope.middleware.edit(&self.action, &mut output, cancel)? };
            changes.extend(scope.middleware.result(
                &self.action,
                &mut output,
                |result| conclude(Ok(result)),
                cancel,
            )?);
            Result::<_>::Ok(changes)
        };
        match amend() {
            Ok(changes) => (output, changes),
            Err(error) => {
                let withheld = Error::other(format_args!("The call has run, but its result is withheld: {error}"));
                scope.halt.set(error);
                (conclude(Err(withheld)), Vec::new())
            }
        }
    }

    fn intent(&self, scope: &Scope, footprint: &Footprint, most_needed: &[PathBuf]) -> Intent {
        let is_hidden = |path: &Path| scope.sandbox().is_some_and(|sandbox| sandbox.hides(path));
        let mut targets: Vec<_> =
            footprint.changed().filter(|target| !is_hidden(&target.path)).map(rewind::Target::from).collect();
        // There is room for only so much.
        if !most_needed.is_empty() {
            let most_needed: std::collections::HashSet<_> = most_needed.iter().collect();
            targets.sort_by_key(|target| !most_needed.contains(&target.path));
        }
        let Tool { info, extension, .. } = self.tool();
        let preview = &self.action.preview;
        let unseen = if info.annotations.read_only_hint || extension.backend.works_through_subagents() {
            Unseen::Never
        } else if extension.backend.is_remote() || (preview.command.is_none() && preview.writes.is_empty()) {
            Unseen::Maybe
        } else {
            footprint.unseen
        };
        let mut sources = self.sources(scope, footprint);
        sources.retain(|path| !is_hidden(path));
        Intent {
            targets,
            sources,
            unseen,
            moves_nothing_in: preview.command.is_some() && !footprint.may_move_in && !extension.backend.is_remote(),
            discards_work: footprint.discards_work,
            texts: self.texts.clone(),
        }
    }

    /// What the call may be making a copy of.
    fn sources(&self, scope: &Scope, footprint: &Footprint) -> Vec<PathBuf> {
        let read = footprint.targets.iter().filter(|target| target.access <= Access::Shows).map(|it| it.path.clone());
        // Were a smaller one removed later, a rewind would bring it back.
        let is_large = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > rewind::MAX_FILE_BYTES);
        let given = footprint.arguments.iter().map(|argument| argument.place.real.clone()).filter(is_large);
        let retyped = self.action.preview.diffs.iter().flat_map(|diff| scope.seen_files.that_held(&diff.after));
        read.chain(given).chain(retyped).take(MAX_FILES_NOTED).collect()
    }

    fn check_nothing_is_lost(
        &self,
        scope: &Scope,
        step: Option<&Step>,
        needed: &[PathBuf],
        was_asked: bool,
    ) -> Result<()> {
        if was_asked
            && let Some((path, _)) = self.bases.iter().find(|(path, then)| scope.seen_files.fingerprint(path) != *then)
        {
            return Err(changed(path, "the user was shown this change"));
        }
        let is_held = |path: &Path| step.is_some_and(|step| step.first_not_held(path).is_none());
        if let Some(path) = needed.iter().find(|path| !is_held(path) && !brant_base::files::is_absent(path)) {
            return Err(Error::denied(format_args!("Not run: no checkpoint could be made of {}.", path.display())));
        }
        if self.tool().extension.backend.is_remote() {
            return Ok(());
        }
        for path in self.action.preview.replaces.iter().map(|path| real(path)).filter(|path| path.is_file()) {
            let is_hidden = scope.sandbox().is_some_and(|sandbox| sandbox.hides(&path));
            if !is_held(&path) && !is_hidden && !scope.seen_files.knows_all_of(&path) {
                return Err(Error::denied(format_args!(
                    "Not run: you have not seen all of {}, and no checkpoint would bring it back. Read all of it first, \
                     or change only a part.",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    fn execute(&self, scope: &Scope, cancel: &Cancel, on_progress: &mut dyn FnMut(Progress)) -> Result<ToolResult> {
        let extension = &self.tool().extension;
        let secrets = &scope.app.secrets;
        let timeout = extension.timeout(&scope.settings)?;
        let mut live = MaskedStream::default();
        let mut show_masked = |progress: Progress| {
            secrets.learn_from_output(&progress.output);
            let message = secrets.redact(&progress.message).into_owned();
            on_progress(Progress { message, output: live.push(&progress.output, secrets), ..progress });
        };
        let mut result =
            catch_panic(|| extension.backend.call(&self.resolved.call, timeout, cancel, &mut show_masked))?;
        // A plugin's text says the same as its data. MCP only recommends that.
        if extension.config.kind != ExtensionKind::Builtin
            && let Some(data) = &result.structured_content
            && !is_all_in(data, &Content::join_text(&result.content))
        {
            result.content.push(Content::text(data.to_string()));
        }
        Ok(result)
    }

    /// `shown` are the files that the call has shown, and `known` those that the model knew and the call may have changed.
    fn note_seen(
        &self,
        scope: &Scope,
        output: &ToolOutput,
        shown: Vec<(PathBuf, String)>,
        known: Vec<PathBuf>,
    ) -> BTreeMap<String, String> {
        let mut seen = BTreeMap::new();
        let mut note = |path: &Path, fingerprint: String, knowledge| {
            scope.seen_files.note(path, &fingerprint, knowledge);
            seen.insert(path.to_string_lossy().into_owned(), fingerprint);
        };
        let preview = &self.action.preview;
        let changed: Vec<_> = preview.writes.iter().map(|path| real(path)).chain(known).collect();
        let text = if shown.is_empty() { String::new() } else { output.text() };
        for (path, fingerprint) in shown.into_iter().filter(|(path, _)| !changed.contains(path)) {
            note(&path, fingerprint, Knowledge::Shown(&text));
        }
        let texts = self.action.arguments.values().filter_map(|value| value.as_str());
        let written: Vec<_> = texts.chain(preview.diffs.iter().flat_map(new_lines)).collect();
        let written = if changed.is_empty() { String::new() } else { written.join("\n") };
        let replaced: Vec<_> = preview.replaces.iter().map(|path| real(path)).collect();
        for (path, fingerprint) in fingerprints(scope, &changed) {
            note(
                &path,
                fingerprint,
                if replaced.contains(&path) { Knowledge::WroteAll } else { Knowledge::Changed(&written) },
            );
        }
        seen
    }
}

fn new_lines(diff: &Diff) -> impl Iterator<Item = &str> {
    let old: std::collections::HashSet<_> = diff.before.iter().flat_map(|text| text.lines()).collect();
    diff.after.lines().filter(move |line| !old.contains(line))
}

/// The files whose new content is made from what the model believes them to hold.
fn resting_on(preview: &Preview) -> impl Iterator<Item = &PathBuf> {
    let has_diff = |path: &PathBuf| preview.diffs.iter().any(|diff| diff.path == *path);
    preview
        .writes
        .iter()
        .filter(move |path| preview.replaces.contains(path) || preview.reads.contains(path) || has_diff(path))
}

/// The files that a command changes by name, and that are still as the model saw them. It knows what it does to these.
fn known_files(scope: &Scope, footprint: &Footprint) -> Vec<PathBuf> {
    let named = footprint.changed().filter(|target| !target.is_incidental).take(MAX_FILES_NOTED);
    let seen: Vec<_> =
        named.flat_map(|target| scope.seen_files.beneath(&target.path, target.beneath.is_some())).collect();
    let fresh = fingerprints(scope, &seen).into_iter().filter(|(path, now)| !scope.seen_files.is_stale(path, now));
    fresh.map(|(path, _)| path).collect()
}

fn fingerprints<'a>(scope: &Scope, paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<(PathBuf, String)> {
    let paths: std::collections::BTreeSet<_> = paths.into_iter().take(MAX_FILES_NOTED).collect();
    paths.into_iter().filter_map(|path| Some((path.clone(), scope.seen_files.fingerprint(path)?))).collect()
}

/// A file can show that a piece of it is secret where the piece alone does not.
fn learn_secrets(scope: &Scope, footprint: &Footprint) {
    scope.app.secrets.learn_from_folder(&scope.working_dir);
    let places = footprint.targets.iter().map(|it| &it.place).chain(footprint.arguments.iter().map(|it| &it.place));
    for place in places.take(MAX_FILES_NOTED) {
        scope.app.secrets.learn_from_file(&place.written);
    }
}

/// Whether `text` gives all that `data` does.
fn is_all_in(data: &serde_json::Value, text: &str) -> bool {
    // Servers wrap a plain answer as `{"result": ...}`.
    let only_field = data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    let is_wrapped = only_field
        .is_some_and(|field| field.as_str().is_some_and(|it| text.contains(it)) || *field.to_string() == *text);
    is_wrapped || serde_json::from_str::<serde_json::Value>(text).is_ok_and(|same| same == *data)
}

fn changed(path: &Path, since: &str) -> Error {
    Error::denied(format_args!("Not run: {} has changed since {since}. Read it again first.", path.display()))
}

fn real(path: &Path) -> PathBuf {
    path.real_path().unwrap_or_else(|_| path.into())
}

/// Records a call that does not come before the gate: it hands in an answer, or has failed already.
pub(crate) fn record_unjudged(scope: &Scope, action: &Action, allowed: bool, reason: &str) -> Result<()> {
    let audit = Audit { allowed, by: "host".into(), rule: reason.into() };
    scope.user.trail.tool_call(action, &audit).inspect_err(|error| scope.halt.set(error.clone()))
}

/// The same for one that has no preview. Why it failed is left out, as that may quote a file.
pub(crate) fn record_unprepared(scope: &Scope, call: &ToolCall) -> Result<()> {
    let arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
    let action = Action { call_id: call.id.clone(), tool: call.name.clone(), arguments, ..Action::default() };
    record_unjudged(scope, &action, false, "it was invalid, or was skipped")
}

pub(crate) fn about(event: &str, action: &Action) -> Observation {
    Observation { action: Some(action.clone()), ..Observation::of(event) }
}
