//! Asking the host what a recipe needs, and whether values fit it: one child for all rows.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::job::{Job, Row};
use crate::program::{Product, Watch};

/// A line of `recipe needs`. The lists hold what no earlier line had.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Needs {
    pub path: PathBuf,
    pub title: String,
    pub parameters: Vec<Parameter>,
    pub has_response: bool,
    pub files: Vec<PathBuf>,
    pub secrets: Vec<String>,
    pub exposed: Vec<String>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub key: String,
    pub input_type: String,
}

/// A row's line for [`ask`].
pub fn values(job: &Job, row: &Row) -> String {
    let given = job.shared.values.iter().chain(&row.values).filter(|(key, _)| job.parameters.contains(*key));
    format!("{}\n", Value::from_iter(given.map(|(key, value)| (key.as_str(), value.as_str()))))
}

/// What the recipe needs by itself, and with each line of values.
pub fn ask(product: &Product, recipe: &str, lines: &[String]) -> Result<(Needs, Vec<Needs>)> {
    let spawn = product.itself().args(["recipe", "needs", "--each", "--", recipe]);
    let said = product.run(spawn, &lines.concat(), Watch::default())?.into_stdout()?;
    let mut answers = serde_json::Deserializer::from_slice(&said).into_iter().collect::<Result<Vec<Needs>, _>>()?;
    ensure!(answers.len() == lines.len() + 1, "not every row was checked");
    Ok((answers.remove(0), answers))
}
