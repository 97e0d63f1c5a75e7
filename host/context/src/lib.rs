//! What the parts of a session are given: the installed product, the way to the user, and the session's stored state
//! and spending. It knows no model, tool or loop.

mod app;
mod budget;
pub mod event;
mod halt;
pub mod job;
mod ledger;
mod notes;
mod opener;
mod pool;
mod state;
mod stop;
mod trail;
mod user;

pub use self::app::App;
pub use self::event::{Event, Frontend};
pub use self::halt::Halt;
pub use self::ledger::{Ledger, estimate_tokens};
pub use self::notes::Notes;
pub use self::opener::Opener;
pub use self::pool::Pool;
pub use self::state::SessionState;
pub use self::stop::Stop;
pub use self::trail::{Trail, TrailSetup};
pub use self::user::UserChannel;
