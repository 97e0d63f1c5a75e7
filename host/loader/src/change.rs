//! What an install changes that the user has to agree to.

use std::fmt::{self, Display};

use brant_base::artifact::PublicKey;

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// It takes the name of a plugin that comes with the program, and is not by that one's maker.
    Takeover {
        shipped_version: String,
        is_older: bool,
    },
    Signer {
        old: Option<PublicKey>,
        new: Option<PublicKey>,
    },
    /// The needs that the plugin in use was not granted.
    Needs(Vec<String>),
    /// Secrets and approvals that the user gave to another signer's plugin.
    AnothersGrants(Vec<String>),
    Downgrade {
        from: String,
        to: String,
        from_shipped: bool,
    },
}

impl Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Takeover { shipped_version, is_older } => {
                let newer = if *is_older { "newer " } else { "" };
                write!(
                    formatter,
                    "it takes the place of the {newer}{shipped_version} that comes with the program, and is not signed \
                     by that one's maker"
                )
            }
            Self::Signer { old, new } => {
                let (old, new) = (signer_in_words(old.as_ref()), signer_in_words(new.as_ref()));
                write!(formatter, "another signer: it was signed by {old}, and now by {new}")
            }
            Self::Needs(needs) | Self::AnothersGrants(needs) => write!(formatter, "new needs: {}", needs.join(", ")),
            Self::Downgrade { from, to, from_shipped } => {
                let place = if *from_shipped { "comes with the program" } else { "is installed" };
                write!(formatter, "a downgrade: {to} is older than the {from} that {place}")
            }
        }
    }
}

pub(super) fn signer_in_words(signer: Option<&PublicKey>) -> String {
    signer.map_or_else(|| "nobody".into(), |key| format!("the key {}", key.id()))
}

/// Whether `version` comes before `other`. Builds of one version are equal.
pub fn is_older(version: &str, other: &str) -> bool {
    match (semver::Version::parse(version), semver::Version::parse(other)) {
        (Ok(version), Ok(other)) => version.cmp_precedence(&other).is_lt(),
        _ => false,
    }
}
