//! Landlock's rules for plugins and for tools, as far as this kernel has them.

use std::path::{Path, PathBuf};

use brant_sdk::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::confine::layers::{Access, Layer};
use crate::confine::{Confinement, Setup, resolve};

/// The latest version whose rights we have weighed. What an older kernel lacks is left to the filter.
const NEWEST: ABI = ABI::V9;

/// What any program needs in order to start.
pub const SYSTEM: [&str; 14] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib64",
    "/nix/store",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/sys/devices/system/cpu",
];

/// The version of the kernel's Landlock, or 0 if it has none.
#[allow(unsafe_code, reason = "the crate does not tell the version")]
pub fn version() -> u32 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call takes no memory, and gives a number.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_FOR_VERSION) };
    version.try_into().unwrap_or(0)
}

/// Before Linux 5.19, any rule at all keeps a process from moving or linking a file to another folder.
pub fn allows_moves() -> bool {
    version() >= 2
}

pub fn governs_truncation() -> bool {
    version() >= 3
}

pub fn scopes_signals() -> bool {
    version() >= 6
}

/// Whether it can tell the Unix sockets that were made inside from the others.
pub fn scopes_unix_sockets() -> bool {
    version() >= 9
}

pub fn confine(confinement: &Confinement) -> Result<()> {
    let read = AccessFs::from_read(NEWEST);
    let never = AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::IoctlDev | AccessFs::ResolveUnix;
    let write = AccessFs::from_all(NEWEST) & !never;
    let hidden: Vec<_> = confinement.hidden.iter().map(|path| resolve(path)).collect();

    let mut grants = Vec::new();
    let readable = SYSTEM.iter().map(Path::new).chain(confinement.readable.iter().map(PathBuf::as_path));
    for path in readable {
        grant(resolve(path), read, &hidden, &mut grants);
    }
    for path in &confinement.writable {
        grant(resolve(path), write, &hidden, &mut grants);
    }
    grants.push(("/dev/null".into(), write));
    restrict(Ruleset::default().handle_access(AccessFs::from_all(NEWEST)), &grants)
}

/// A second bound, behind the mounts or the supervisor's checks. It is left out where it would break every build.
pub fn limit_writes(layers: &[Layer]) -> Result<()> {
    if !allows_moves() {
        return Ok(());
    }
    let handled = AccessFs::from_write(NEWEST);
    // Without `ResolveUnix`, only the sockets that were made inside can be reached.
    let granted = handled & !(AccessFs::MakeChar | AccessFs::MakeBlock | AccessFs::ResolveUnix);
    let grants: Vec<_> = writable(layers).chain(["/dev".into()]).map(|path| (path, granted)).collect();
    restrict(Ruleset::default().handle_access(handled), &grants)
}

/// For the tools whose writes the supervisor makes. The kernel itself makes their Unix sockets and terminals.
pub fn forbid_writes(setup: &Setup) -> Result<()> {
    // A socket in a hidden folder could pose as the user's agent for keys.
    let hidden: Vec<_> = setup.layers.iter().filter(|it| it.access == Access::Hidden && !it.path.is_file()).collect();
    let for_sockets = writable(&setup.layers).filter(|path| hidden.iter().all(|it| !it.path.starts_with(path)));
    let mut grants: Vec<_> = for_sockets
        .filter(|path| path.is_dir() && scopes_unix_sockets())
        .map(|path| (path, AccessFs::MakeSock.into()))
        .collect();
    grants.push(("/dev/pts".into(), AccessFs::WriteFile | AccessFs::IoctlDev));
    let mut ruleset = Ruleset::default().handle_access(AccessFs::from_write(NEWEST));
    if !setup.network {
        ruleset = ruleset.and_then(|it| it.handle_access(AccessNet::ConnectTcp));
    }
    restrict(ruleset, &grants)
}

fn writable(layers: &[Layer]) -> impl Iterator<Item = PathBuf> {
    layers.iter().filter(|layer| layer.access == Access::Write).map(|layer| layer.path.clone())
}

fn restrict(ruleset: Result<Ruleset, RulesetError>, grants: &[(PathBuf, BitFlags<AccessFs>)]) -> Result<()> {
    let rules = grants.iter().flat_map(|(path, access)| path_beneath_rules([path], *access));
    let restricted =
        ruleset.and_then(|it| it.scope(Scope::from_all(NEWEST))?.create()?.add_rules(rules)?.restrict_self());
    restricted.map(drop).context("Landlock")
}

/// Landlock can only allow, so a folder with something hidden in it is granted piece by piece.
fn grant(
    path: PathBuf,
    access: BitFlags<AccessFs>,
    hidden: &[PathBuf],
    grants: &mut Vec<(PathBuf, BitFlags<AccessFs>)>,
) {
    if hidden.contains(&path) {
        return;
    }
    if !hidden.iter().any(|hidden| hidden.starts_with(&path)) {
        return grants.push((path, access));
    }
    for entry in brant_base::files::entries(&path) {
        // A rule on a link would open what the link points at.
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            grant(entry.path(), access, hidden, grants);
        }
    }
    grants.push((path, AccessFs::ReadDir.into()));
}
