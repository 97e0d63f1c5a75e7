//! Work that runs by itself: recipes, reviews and schedules. It uses the loop from outside, and knows no front end.

mod goose;
pub mod recipe;
pub mod review;
pub mod schedule;

use brant_agent::Features;

/// What this crate adds to every session.
pub static FEATURES: Features =
    Features { services: &[("schedules", schedule::serve)], library: recipe::library, recall: recipe::recall };
