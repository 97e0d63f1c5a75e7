//! Masking this machine's secrets. Only the host knows them, so a child of it does the work.

use std::collections::BTreeSet;
use std::io::{self, BufRead, Write};

use anyhow::{Result, bail};
use brant_sdk::process::{Pipe, STDERR, STDIN, STDOUT};
use serde_json::Value;

use crate::program::Product;

pub struct Redactor {
    input: Pipe,
    output: Pipe,
    errors: Pipe,
}

impl Redactor {
    /// `names` are those of more variables that hold secrets.
    pub fn start(product: &Product, names: &BTreeSet<String>) -> Result<Self> {
        let spawn = product.itself().args(["secret", "redact", "--"]).args(names);
        let child = spawn.input(STDIN).output(STDOUT).output(STDERR).start(&product.host)?;
        let [input, output, errors] = [STDIN, STDOUT, STDERR].map(|it| child.pipe(&product.host, it));
        Ok(Self { input, output, errors })
    }

    pub fn clean(&mut self, value: &Value) -> Result<Value> {
        let mut line = String::new();
        if self.input.write_all(format!("{value}\n").as_bytes()).is_err() || self.output.read_line(&mut line)? == 0 {
            bail!("secrets cannot be masked: {}", io::read_to_string(&mut self.errors)?.trim());
        }
        Ok(serde_json::from_str(&line)?)
    }

    pub fn finds_secret(&mut self, value: &Value) -> Result<bool> {
        Ok(self.clean(value)? != *value)
    }
}
