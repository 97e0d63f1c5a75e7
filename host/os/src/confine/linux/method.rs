//! The two ways to build the sandbox on Linux, and what each leaves open on this kernel.

use serde::{Deserialize, Serialize};

use super::landlock_rules;
use crate::confine::Gap;

const ALLOW_NAMESPACES: &str = "allow user namespaces: install the deb or rpm, whose AppArmor profile does; raise \
                                user.max_user_namespaces; or give the container a profile that permits them";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    Namespaces,
    Supervisor,
}

impl Method {
    /// The best first.
    pub const ALL: &[Self] = &[Self::Namespaces, Self::Supervisor];

    /// Whether it can guard a path where there is nothing yet, and so needs no placeholders.
    pub fn guards_by_name(self) -> bool {
        self == Self::Supervisor
    }

    /// Whether an isolated plugin needs a cell that knows its confinement.
    pub fn needs_confinement(self) -> bool {
        self == Self::Supervisor
    }

    pub fn describe(self) -> String {
        let version = landlock_rules::version();
        let means = match self {
            Self::Namespaces if landlock_rules::allows_moves() => format!("namespaces, Landlock {version} and seccomp"),
            Self::Namespaces => "namespaces and seccomp".into(),
            Self::Supervisor => format!("Landlock {version} and seccomp, without namespaces"),
        };
        if landlock_rules::scopes_unix_sockets() { means } else { format!("{means}; tools have no Unix sockets") }
    }

    pub fn gap(self) -> Option<Gap> {
        match self {
            Self::Namespaces if landlock_rules::allows_moves() => None,
            Self::Namespaces => {
                Some(Gap { open: "tools can write to named pipes outside", fix: "use Linux 5.19 or later" })
            }
            Self::Supervisor => Some(Gap {
                open: "tools can learn the names and sizes of hidden files, and your programs can reach the servers \
                       that tools start",
                fix: ALLOW_NAMESPACES,
            }),
        }
    }
}
