//! From a recipe and a table to a job, every row of which has been checked.

mod files;
mod needs;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use brant_sdk::path::RealPath;

use self::needs::Needs;
use crate::args::Order;
use crate::job::{self, Job, REPOSITORY, REVISION, Row};
use crate::program::Product;
use crate::text::note;
use crate::{checkout, table};

/// Limit: the values of a fleet's row together, in bytes. Past it: refused.
/// A value travels in an argument, of which Linux allows 128 kB.
const MAX_VALUES: usize = 100_000;
/// Limit: a `file` parameter of a fleet's row, in bytes. Past it: refused.
const MAX_FILE: u64 = 1 << 20;
/// Limit: columns in a fleet's table. Past it: refused.
const MAX_COLUMNS: usize = 200;
/// Limit: a fleet's rows with their files, in bytes. Past it: refused.
const MAX_TOTAL: usize = 256 << 20;
const MAX_SHOWN: usize = 20;

pub fn make(product: &Product, order: &Order) -> Result<(Job, Vec<Row>)> {
    let lines = table::read(&order.each)?;
    let (about, _) = needs::ask(product, &order.recipe, &[])?;
    let mut job = Job {
        title: about.title.clone(),
        parameters: about.parameters.iter().map(|it| it.key.clone()).collect(),
        has_response: about.has_response,
        requires: order.require.clone(),
        provider: order.provider.clone(),
        model: order.model.clone(),
        checks_out: !order.no_checkout,
        ..Job::default()
    };
    job.shared = row(&mut job, &about, order.params.clone()).context("--params")?;
    if let Some(key) = job.columns.iter().find(|key| !is_used(&job, key)) {
        bail!("--params: the recipe has no parameter `{key}`");
    }
    job.columns.clear();

    let (mut rows, mut problems, mut total) = (Vec::new(), Vec::new(), 0);
    for line in lines {
        match row(&mut job, &about, line.cells).and_then(|row| check(&job, &row).map(|()| row)) {
            Ok(row) => {
                total += row.values.values().chain(row.files.values()).map(String::len).sum::<usize>();
                ensure!(total <= MAX_TOTAL, "the rows and their files are over {} MB; split them", MAX_TOTAL >> 20);
                rows.push((line.number, row));
            }
            Err(error) => problems.push((line.number, format!("{error:#}"))),
        }
    }
    for column in job.columns.iter().filter(|column| !is_used(&job, column)).take(MAX_SHOWN) {
        note(format_args!("warning: the recipe has no parameter `{column}`, so that column only labels the results"));
    }

    let values: Vec<_> = rows.iter().map(|(_, row)| needs::values(&job, row)).collect();
    let (_, answers) = needs::ask(product, &order.recipe, &values)?;
    for ((number, _), answer) in rows.iter().zip(&answers) {
        problems.extend(answer.error.clone().map(|error| (*number, error)));
    }
    refuse(&order.each, problems)?;

    let all = || answers.iter().chain([&about]);
    if let Some(name) = all().flat_map(|it| &it.exposed).next() {
        bail!("the recipe holds the value of {name}, which would be stored with the job; name a secret in `env_keys`");
    }
    job.secrets = all().flat_map(|it| it.secrets.clone()).collect();
    let parts: BTreeSet<_> = all().flat_map(|it| &it.files).chain(&order.include).collect();
    files::gather(&mut job, &about.path, parts)?;
    let witnesses = values.into_iter().zip(&answers).filter(|(_, answer)| !answer.files.is_empty());
    files::rehearse(product, &job, &witnesses.map(|(values, _)| values).collect::<Vec<_>>())?;

    let rows: Vec<_> = rows.into_iter().map(|(_, row)| row).collect();
    job.rows_hash = job::hash(&serde_json::to_string(&rows)?);
    Ok((job, rows))
}

fn is_used(job: &Job, column: &str) -> bool {
    job.parameters.contains(column) || (job.checks_out && [REPOSITORY, REVISION].contains(&column))
}

/// The parameter or the special column that a heading stands for, or else the heading itself.
fn column(job: &Job, heading: &str) -> String {
    let word = heading.trim().to_lowercase().replace([' ', '-'], "_");
    let parameter = job.parameters.get(heading).or_else(|| job.parameters.iter().find(|it| it.to_lowercase() == word));
    match (parameter, word.as_str()) {
        (Some(key), _) => key.clone(),
        (None, REPOSITORY | "repo") if job.checks_out => REPOSITORY.into(),
        (None, REVISION | "rev" | "ref") if job.checks_out => REVISION.into(),
        _ => heading.into(),
    }
}

/// Also notes the columns in `job`.
fn row(job: &mut Job, about: &Needs, cells: Vec<(String, String)>) -> Result<Row> {
    let (mut row, mut seen) = (Row::default(), BTreeSet::new());
    for (heading, mut value) in cells {
        let key = column(job, &heading);
        ensure!(seen.insert(key.clone()), "`{key}` is given twice; remove one");
        ensure!(!value.contains('\0'), "`{key}` holds a NUL character");
        if !job.columns.contains(&key) {
            ensure!(job.columns.len() < MAX_COLUMNS, "there are more than {MAX_COLUMNS} columns");
            job.columns.push(key.clone());
        }
        if value.trim().is_empty() {
            continue;
        }
        if about.parameters.iter().any(|it| it.key == key && it.input_type == "file") {
            row.files.insert(key.clone(), table::read_text(Path::new(&value), MAX_FILE)?);
        } else if job.checks_out && key == REPOSITORY {
            value = locate(value.trim())?;
        } else if job.checks_out && key == REVISION {
            value = value.trim().into();
        }
        row.values.insert(key, value);
    }
    Ok(row)
}

/// A relative path starts from here, which is not where the row will run.
fn locate(repository: &str) -> Result<String> {
    let path = Path::new(repository);
    if repository.contains(':') || repository.starts_with('-') || path.is_absolute() {
        return Ok(repository.into());
    }
    let fix = "give its whole address, or --no-checkout if it is only a value";
    let path = path.real_path().ok().with_context(|| format!("the repository {repository} is no folder; {fix}"))?;
    Ok(path.to_string_lossy().into())
}

fn check(job: &Job, row: &Row) -> Result<()> {
    let bytes: usize = row.values.values().chain(job.shared.values.values()).map(String::len).sum();
    ensure!(bytes <= MAX_VALUES, "its values are over {} kB; use a `file` parameter", MAX_VALUES / 1000);
    let value = |column| row.values.get(column).or(job.shared.values.get(column)).filter(|_| job.checks_out);
    checkout::check(value(REPOSITORY), value(REVISION))
}

fn refuse(file: &Path, mut problems: Vec<(u64, String)>) -> Result<()> {
    problems.sort();
    let line =
        |(number, problem): &(u64, String)| format!("\n{}:{number}: {}", file.display(), problem.replace('\n', "\n  "));
    let shown: String = problems.iter().take(MAX_SHOWN).map(line).collect();
    match problems.len() {
        0 => Ok(()),
        1 => bail!("nothing was started, as a row is not valid:{shown}"),
        count @ ..=MAX_SHOWN => bail!("nothing was started, as {count} rows are not valid:{shown}"),
        count => bail!("nothing was started, as {count} rows are not valid; the first are:{shown}"),
    }
}
