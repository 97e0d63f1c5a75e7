//! A live policy as its author writes it.

use std::fmt::{self, Display};

use brant_base::files::present;
use jiff::{SignedDuration, Span, SpanRelativeTo};
use serde::Deserialize;

use crate::policy_rules::{PluginVersion, Rules};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    /// A change binds running sessions and servers within this time, from their next request or call on. By default
    /// `5m`.
    pub refresh: Period,
    /// How long a machine works without reaching the server. By default `7d`.
    pub grace: Period,
    /// How long it holds after it is signed, by default `90d`. **Publish it again before then**, changed or not. Users
    /// are warned in the last week.
    pub expires: Period,
    /// Shown once in each session, and again when it changes.
    pub notice: Option<String>,
    /// Earlier versions of the brand do no more work, and say to update.
    pub lowest_version: Option<PluginVersion>,
    /// Further versions of the brand that do so.
    pub retired_versions: Vec<PluginVersion>,
    /// The keys of a policy, for everyone. Paths start at the brand, which must ship those files.
    pub rules: Rules,
    /// Further rules, each for the users who meet all of its conditions.
    pub cases: Vec<Case>,
}

impl Default for Document {
    fn default() -> Self {
        Self {
            refresh: Period(SignedDuration::from_mins(5)),
            grace: Period(SignedDuration::from_hours(7 * 24)),
            expires: Period(SignedDuration::from_hours(90 * 24)),
            notice: None,
            lowest_version: None,
            retired_versions: Vec::new(),
            rules: Rules::default(),
            cases: Vec::new(),
        }
    }
}

impl Document {
    pub fn retires(&self, version: &semver::Version) -> bool {
        self.retired_versions.iter().any(|retired| version.cmp_precedence(&retired.0).is_eq())
    }

    /// Why this version of the program may not be used, as words that follow its number.
    pub fn objection_to(&self, version: &semver::Version) -> Option<String> {
        if self.retires(version) {
            return Some("is retired".into());
        }
        let lowest = &self.lowest_version.as_ref()?.0;
        version.cmp_precedence(lowest).is_lt().then(|| format!("is below {lowest}, the lowest version allowed"))
    }
}

/// Further rules for those who meet all of its conditions.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// The user is in one of these.
    #[serde(default, deserialize_with = "present")]
    pub groups: Option<Vec<String>>,
    /// The user is in none of these.
    #[serde(default)]
    pub except_groups: Vec<String>,
    /// The machine is one of these: `linux`, `macos`, `windows`.
    #[serde(default, deserialize_with = "present")]
    pub platforms: Option<Vec<Platform>>,
    /// The keys of a policy, for those users.
    pub rules: Rules,
}

impl Case {
    /// A user whose groups are not known meets every condition on groups, so that signing out loosens nothing.
    pub fn applies(&self, users_groups: Option<&[String]>) -> bool {
        if self.platforms.as_ref().is_some_and(|platforms| !platforms.iter().any(|it| it.is_this_one())) {
            return false;
        }
        let Some(users_groups) = users_groups else { return true };
        let is_in = |groups: &[String]| groups.iter().any(|group| users_groups.contains(group));
        self.groups.as_deref().is_none_or(is_in) && !is_in(&self.except_groups)
    }

    pub fn goes_by_group(&self) -> bool {
        self.groups.is_some() || !self.except_groups.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    Linux,
    Macos,
    Windows,
}

impl Platform {
    fn is_this_one(self) -> bool {
        matches!(
            (self, std::env::consts::OS),
            (Self::Linux, "linux") | (Self::Macos, "macos") | (Self::Windows, "windows")
        )
    }
}

/// A length of time from a second to ten years, written as `30s`, `5m`, `12h` or `7d`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub SignedDuration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let allowed = SignedDuration::from_secs(1)..=SignedDuration::from_hours(3650 * 24);
        let duration = text.parse().and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match duration {
            Ok(duration) if allowed.contains(&duration) => Ok(Self(duration)),
            _ => Err(format!("{text:?} must be a time from 1s to 3650d, such as 30s, 5m, 12h or 7d")),
        }
    }
}

impl Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DAY: i64 = 24 * 60 * 60;
        match self.0.as_secs() {
            seconds if seconds % DAY == 0 => write!(formatter, "{}d", seconds / DAY),
            _ => write!(formatter, "{:#}", self.0),
        }
    }
}
