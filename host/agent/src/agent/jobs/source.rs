//! Tasks that a session's model can delegate by name.

use brant_sdk::Result;
use serde_json::{Map, Value};

use super::Job;
use crate::Scope;

/// A prepared task, such as a sub-recipe. A session gets its own through [`Options::sources`](crate::Options).
pub trait Source: std::fmt::Debug + Send + Sync {
    /// What the model is told of it.
    fn about(&self) -> brant_sdk::agent::Source;

    /// The job for the model's `parameters`. `prompt` is whatever else the model has to say to it, and may be empty.
    fn job(&self, parent: &Scope, parameters: Map<String, Value>, prompt: &str) -> Result<Job>;
}
