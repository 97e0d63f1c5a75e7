//! The rules that hold without anyone writing them. They ask in every mode, and `always_allow` lifts each.

use std::path::{Path, PathBuf};

use crate::Caller;
use crate::call::Call;
use crate::footprint::{Access, Target};
use crate::places::{self, Place};
use crate::rule::Rule;
use crate::rules::Rules;
use crate::shell::among;
use crate::spelling::is_beneath;
use crate::tool_name::{READ, WRITE};
use brant_config::paths::PLUGIN_CACHE;
use brant_config::{claude_code, credentials};
use brant_context::App;

/// Files beside credentials that hold none.
const PUBLIC_FILES: &str = "authorized_keys known_hosts known_hosts.old allowed_signers";
const PUBLIC_CONFIGS: [&str; 2] = [".ssh/config", ".aws/config"];
/// Programs that are given a credential's path without printing what it holds.
const DISCREET: &str = "[ cd chmod chown du file find gpg helm kubectl ls mkdir pushd readlink realpath rm ssh ssh-add \
    ssh-copy-id ssh-keygen stat test touch tree wc";
/// The parts of a config folder that decide what the agent may do, or what it runs.
const GUARDED_CONFIG: &str = "adversary.md config.yaml custom_providers hooks isolated-plugins permission.yaml \
    plugin-indexes.yaml plugins project_permissions.yaml prompts publishers secrets.yaml settings.json signing.key \
    trusted_projects.yaml";
/// The same in the state folder.
const GUARDED_STATE: [&str; 6] =
    ["chat-drafts", "identity.json", "live-policy", PLUGIN_CACHE, "plugin-indexes", "plugin-withdrawals"];
/// The subcommands that change those or let a client do so, that show the audit trail, or that type or sign for the user.
const OWN_COMMANDS: &[&str] = &[
    "acp",
    "attach",
    "audit",
    "config set",
    "config unset",
    "configure",
    "mcp add",
    "mcp remove",
    "permissions",
    "plugin disable",
    "plugin distrust",
    "plugin enable",
    "plugin index add",
    "plugin index remove",
    "plugin install",
    "plugin isolate",
    "plugin publish",
    "plugin remove",
    "plugin renew",
    "plugin rollback",
    "plugin sync",
    "plugin trust",
    "plugin update",
    "plugin withdraw",
    "policy",
    // `s` is short for `session`.
    "s prune",
    "s remove",
    "secret remove",
    "secret set",
    "serve",
    "session prune",
    "session remove",
    "storage clear",
    "trust",
    "update",
    "web",
];
/// These print what the keyring holds.
const KEYRING_COMMANDS: [&str; 5] = [
    "secret-tool lookup",
    "secret-tool search",
    "security dump-keychain",
    "security find-generic-password",
    "security find-internet-password",
];

pub struct BuiltIn {
    credentials: Vec<Place>,
    own_files: Vec<Place>,
    /// None where the session works in the home folder, which is no project.
    project: Option<PathBuf>,
    home: PathBuf,
}

/// Why a call is asked about, and the rule that would spare the question.
pub struct Concern {
    pub ground: String,
    pub lifted_by: String,
}

impl BuiltIn {
    pub fn new(app: &App, working_dir: &Path) -> Self {
        let project = app.paths.project(working_dir);
        let home = Place::of(&app.paths.home);
        // Most are in the home folder, whose own links need following only once.
        let place =
            |path: &PathBuf| path.strip_prefix(&app.paths.home).map_or_else(|_| Place::of(path), |it| home.join(it));
        let mut own_files = own_files(app);
        own_files.extend(project_files(app).iter().map(|file| project.join(file)));
        Self {
            credentials: credential_places(app).iter().map(place).collect(),
            own_files: own_files.iter().map(place).collect(),
            project: (!app.paths.is_or_holds_home(project)).then(|| project.into()),
            home: home.real,
        }
    }

    /// The rules as they would be written.
    pub fn listed(app: &App) -> Vec<String> {
        let short =
            |path: PathBuf| path.strip_prefix(&app.paths.home).map_or(path.clone(), |it| Path::new("~").join(it));
        let reads = credential_places(app).into_iter().map(|path| format!("{READ}({})", short(path).display()));
        let writes = own_files(app).into_iter().map(|path| format!("{WRITE}({})", short(path).display()));
        let of_project = project_files(app).into_iter().map(|file| format!("{WRITE}({file})"));
        reads.chain(writes).chain(of_project).chain(command_rules(app)).collect()
    }

    pub fn concerns(&self, call: &Call<'_>, rules: &Rules) -> Vec<Concern> {
        let footprint = call.footprint();
        let mut concerns = Vec::new();
        let mut raise = |verb: &str, place: &Place, base: &Place, ground: &str| {
            if !is_lifted(verb, place, base, call.folder(), rules) {
                let ground = format!(
                    "it would {} {}, {ground}",
                    if verb == READ { "read" } else { "change" },
                    place.real.display()
                );
                concerns.push(Concern { ground, lifted_by: format!("{verb}({})", places::exactly(&place.real)) });
            }
        };

        let read_targets = footprint.targets.iter().filter(|target| target.access <= Access::Shows);
        let arguments = footprint.arguments.iter().filter(|it| !it.is_sign_in_key && !among(DISCREET, &it.program));
        let redirected =
            call.files().iter().filter(|file| file.is_redirected && !file.writes).flat_map(|it| &it.places);
        for place in read_targets.clone().map(|it| &it.place).chain(arguments.map(|it| &it.place)).chain(redirected) {
            if let Some(base) = self.credential_at(place) {
                raise(READ, place, base, "which holds credentials");
            }
        }
        for target in read_targets.filter(|target| target.beneath.as_ref().is_some_and(|it| !it.skips_hidden)) {
            for base in within(&self.credentials, target).filter(|base| !self.is_in_project(&base.real)) {
                raise(READ, base, base, "which holds credentials");
            }
        }

        const OWN: &str = "which decides what the agent may do";
        let changed = footprint.changed().filter(|target| !target.is_incidental);
        let given_to_unknown = footprint.arguments.iter().filter(|argument| argument.may_be_changed);
        for place in changed.clone().map(|it| &it.place).chain(given_to_unknown.map(|it| &it.place)) {
            if let Some(base) = self.own_files.iter().find(|base| holds(base, place)) {
                raise(WRITE, place, base, OWN);
            }
        }
        for target in changed.filter(|target| target.beneath.is_some() && target.access >= Access::Overwrites) {
            for base in within(&self.own_files, target) {
                raise(WRITE, base, base, OWN);
            }
        }

        let at_stake: Vec<_> = footprint.targets.iter().filter(|target| self.destroys_outside(target)).collect();
        if call.gate.caller() == Caller::Model {
            for target in call.gate.shared.checkpoints.beyond_record(&at_stake) {
                raise(
                    WRITE,
                    &target.place,
                    &target.place,
                    "which is outside the project and could not be brought back",
                );
            }
        }
        concerns.extend(commands(call, rules));
        concerns
    }

    /// Whether a file that a tool comes upon is a credential that no rule has opened.
    pub fn withholds(&self, place: &Place, folder: &Place, rules: &Rules) -> bool {
        self.credential_at(place).is_some_and(|base| !is_lifted(READ, place, base, folder, rules))
    }

    /// Whether it overwrites or removes what is neither the project's nor temporary.
    pub fn destroys_outside(&self, target: &Target) -> bool {
        matches!(target.access, Access::Overwrites | Access::Removes)
            && !self.is_in_project(&target.path)
            && !self.is_temporary(&target.path)
    }

    fn credential_at(&self, place: &Place) -> Option<&Place> {
        let base = self.credentials.iter().find(|base| holds(base, place))?;
        let name = place.real.file_name().unwrap_or_default().to_string_lossy();
        let is_public = name.ends_with(".pub")
            || among(PUBLIC_FILES, &name)
            || PUBLIC_CONFIGS.iter().any(|config| place.written.ends_with(config));
        (!is_public && !self.is_in_project(&place.real) && place.real.exists()).then_some(base)
    }

    fn is_in_project(&self, path: &Path) -> bool {
        self.project.as_ref().is_some_and(|project| path.starts_with(project))
    }

    fn is_temporary(&self, path: &Path) -> bool {
        let folders = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()].map(|folder| Place::of(&folder).real);
        // A home folder that lies in one of these is still a home.
        let is_at_home = |folder: &PathBuf| path.starts_with(&self.home) && self.home.starts_with(folder);
        folders.iter().any(|folder| path.starts_with(folder) && path != folder && !is_at_home(folder))
    }
}

fn credential_places(app: &App) -> Vec<PathBuf> {
    let mut places = credentials::places(&app.paths.home);
    for folders in app.paths.all_folders() {
        places.push(folders.config.join("secrets.yaml"));
    }
    places.push(app.paths.own.config.join("signing.key"));
    // What is typed and not sent has not been masked yet.
    places.push(app.paths.own.state.join("chat-drafts"));
    places.extend(audit_folder(app));
    places
}

/// It tells of all of the user's sessions, so it is kept from tools as credentials are.
fn audit_folder(app: &App) -> Option<PathBuf> {
    app.plugins.audit_keeper().map(|plugin| plugin.data_dir())
}

fn own_files(app: &App) -> Vec<PathBuf> {
    let paths = &app.paths;
    let mut files = Vec::new();
    for folders in paths.all_folders() {
        files.extend(GUARDED_CONFIG.split_ascii_whitespace().map(|name| folders.config.join(name)));
    }
    files.extend(["plugins", "rewind", "schedules", "sessions"].map(|name| paths.own.data.join(name)));
    files.push(paths.own.data.join("live-policy-serial"));
    files.extend(GUARDED_STATE.map(|name| paths.own.state.join(name)));
    files.extend(audit_folder(app));
    files.extend([paths.agents.join("plugins"), paths.system.clone()]);
    files.extend(app.policy.parts().iter().map(|part| part.file.clone()).filter(|file| file.is_absolute()));
    files.extend(app.plugins.search_path().iter().cloned());
    files.extend(claude_code::trusted_files(app));
    files
}

/// The files of a project that can hold bans, from its top folder.
fn project_files(app: &App) -> Vec<String> {
    let mut files = vec![format!("{}/config.yaml", app.brand.project_dir_name())];
    if app.brand.reads_claude_code {
        files.extend(claude_code::SETTINGS_FILES.map(|name| format!("{}/{name}", claude_code::FOLDER)));
    }
    files
}

fn command_rules(app: &App) -> impl Iterator<Item = String> {
    let own = OWN_COMMANDS.iter().map(|command| format!("{} {command}", app.brand.name));
    own.chain(KEYRING_COMMANDS.map(String::from)).map(|command| format!("shell({command} *)"))
}

fn commands(call: &Call<'_>, rules: &Rules) -> Vec<Concern> {
    let app = &call.gate.app;
    let mut concerns = Vec::new();
    for command in call.commands() {
        let program = command.program().unwrap_or_default();
        if program != app.brand.name && !among("secret-tool security", program) {
            continue;
        }
        let is_lifted = rules.allowing(call).iter().any(|rule| rule.allows_command(command, call).is_some());
        let words: Vec<_> = command.arguments().iter().map(|word| word.text.as_str()).collect();
        let typed = format!("shell({program} {} ", words.join(" "));
        let is_it = |rule: &String| typed.starts_with(rule.trim_end_matches("*)"));
        if !is_lifted && let Some(rule) = command_rules(app).find(is_it) {
            concerns.push(Concern { ground: format!("the built-in rule `{rule}`"), lifted_by: rule });
        }
    }
    concerns
}

/// A bare `read` or `write` lifts nothing, as nobody who wrote that had these files in mind.
fn is_lifted(verb: &str, place: &Place, base: &Place, folder: &Place, rules: &Rules) -> bool {
    let mut patterns = rules.allowing_anywhere().filter(|rule| rule.tool.is(verb, "")).filter_map(Rule::paths);
    patterns.any(|pattern| pattern.allows(place, folder) || pattern.allows(base, folder))
}

fn holds(base: &Place, place: &Place) -> bool {
    is_beneath(&place.real, &base.real) || is_beneath(&place.written, &base.written)
}

/// Those of `bases` that exist beneath a target.
fn within<'a>(bases: &'a [Place], target: &Target) -> impl Iterator<Item = &'a Place> {
    let is_within = |base: &Place| is_beneath(&base.real, &target.path) || is_beneath(&base.written, &target.path);
    bases.iter().filter(move |base| is_within(base) && base.real.exists())
}
