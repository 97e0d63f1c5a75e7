//! What extensions need of the session that starts them.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use brant_config::settings::Settings;
use brant_context::{App, Opener, UserChannel};
use brant_os::process::Launcher;
use brant_sdk::guard::Verdict;

/// Gives the rules that forbid or ask, as they are now.
pub type Bans = Arc<dyn Fn() -> Vec<(Verdict, String)> + Send + Sync>;

pub struct ToolSetup {
    pub app: Arc<App>,
    pub settings: Settings,
    pub working_dir: PathBuf,
    pub user: Arc<UserChannel>,
    pub opener: Arc<dyn Opener>,
    /// That of the session which the user started. In a job's folder, a relative command would be another program.
    pub launcher: Launcher,
    /// The Docker container in which builtins and stdio servers run, if there is one.
    pub container: Option<String>,
    /// For the gate of a builtin in that container.
    pub bans: Bans,
    /// Whether the tools must be listed again. Servers set it from the runtime's thread.
    pub changed: Arc<AtomicBool>,
}
