//! What stands between a model and its tools by default.

mod arguments;
mod edits;
mod loops;
mod offers;
mod rescue;
mod scripts;
mod trim;

use serde_json::{Value, json};

use crate::support::model::{call, calls, reply, shell, text};
use crate::support::server::Response;
use crate::support::{Home, Model, Run, assert_contains};

const CONFIG: &str = ".config/brant/config.yaml";

/// A model that takes these steps, and then says that it is done.
fn doing(steps: impl IntoIterator<Item = Response>) -> Model {
    Model::script(steps.into_iter().chain([text("done")]))
}

/// A run whose model has a name that says it is small.
fn small(home: &Home, model: &Model) -> Run {
    home.run(model, &[]).env("BRANT_MODEL", "test:3b")
}

/// The last thing that the model was told in the user's name.
fn last_told(model: &Model) -> String {
    model.last().texts("user").pop().unwrap()
}
