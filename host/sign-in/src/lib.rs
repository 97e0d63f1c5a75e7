//! Signing a user in to a provider: OAuth's flows, the stored tokens and their renewal, and what a provider with a
//! scheme of its own needs. It knows no model, and calls no plugin.

mod account;
mod browser;
mod callback;
mod claims;
mod device;
mod prompt;
mod server;
mod single_sign_on;
mod store;
mod tokens;

pub use self::account::{Account, Occasion};
pub use self::browser::open_in_browser;
pub use self::callback::Callback;
pub use self::single_sign_on::SingleSignOn;
pub use self::store::Store;
