//! What settings are read against.

use crate::brand::Brand;
use crate::paths::Paths;
use crate::policy::Policy;

/// The settings of the plugins in use. Listing them may read every manifest, so it waits until a key is in doubt.
pub type PluginSettings = Box<dyn Fn() -> Vec<String> + Send + Sync>;

/// The product's name, folders and policy on this machine.
pub struct Config {
    pub brand: Brand,
    pub paths: Paths,
    pub policy: Policy,
    pub plugin_settings: PluginSettings,
}
