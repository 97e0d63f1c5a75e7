//! Indexes of plugins: OCI repositories and layouts with a signed catalogue. It runs no plugin, and knows no session.

pub mod bundle;
mod cache;
mod catalogue;
mod index;
mod indexes;
mod journal;
mod location;
mod logs;
mod manager;
mod mirror;
mod oci;
mod open_index;
mod package;
mod publish;
mod repository;
mod signed;
mod wanted;
mod withdrawals;

pub use self::cache::Listing;
pub use self::catalogue::{Catalogue, Release};
pub use self::index::{Index, SetBy};
pub use self::indexes::Indexes;
pub use self::location::Location;
pub use self::manager::{BundlePlan, Fetched, Held, Hit, Manager, Pick, Removed, Trouble, Update, Updates};
pub use self::mirror::mirror;
pub use self::open_index::OpenIndex;
pub use self::package::{Download, Package};
pub use self::publish::{Outcome, Publication};
pub use self::repository::Progress;
pub use self::wanted::Wanted;
