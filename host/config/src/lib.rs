//! What is configured on this machine: the brand, the policy, settings and secrets. It loads no plugin and starts no
//! program.

pub mod audit;
pub mod brand;
pub mod bundles;
pub mod claude_code;
mod config;
pub mod credentials;
pub mod goose;
pub mod identity;
pub mod live_policy;
mod names;
pub mod packaging;
pub mod paths;
pub mod plugin_lock;
pub mod policy;
mod policy_rules;
pub mod proposal;
pub mod secrets;
pub mod settings;
mod trust;
mod values;

pub use self::config::{Config, PluginSettings};
