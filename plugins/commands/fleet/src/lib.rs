//! `fleet`: one recipe over many rows, on this machine or on the workers of a Temporal server.
//!
//! [`plan`] turns a recipe and a table into a job. A [`store`] keeps it, and has the one [`runner`] do its rows, each
//! in a child of the host. `docs/fleet.md` is the manual.

mod args;
mod checkout;
mod commands;
mod job;
mod local;
mod outcome;
mod plan;
mod program;
mod progress;
mod redactor;
mod report;
mod round;
mod runner;
mod scratch;
mod signals;
mod store;
mod submodules;
mod table;
mod temporal;
mod text;
mod transcript;

use brant_sdk::{Call, Command, Host, Open};
use clap::{CommandFactory, FromArgMatches};

use crate::args::Args;
use crate::program::Product;

brant_sdk::export!(include_str!("../manifest.json"), command: Fleet);

struct Fleet;

impl Command for Fleet {
    fn open(_: &Host, _: Open) -> brant_sdk::Result<Self> {
        Ok(Self)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> brant_sdk::Result<u8> {
        let product = Product { host: call.unbound(), info: call.info()? };
        let name = format!("{} fleet", product.info.name);
        let matches = Args::command().bin_name(&name).try_get_matches_from([name].into_iter().chain(args));
        match matches.and_then(|matches| Args::from_arg_matches(&matches)) {
            Ok(args) => commands::run(&product, args).map_err(|error| brant_sdk::Error::other(format!("{error:#}"))),
            Err(usage) => {
                let _ = usage.print();
                Ok(usage.exit_code() as u8)
            }
        }
    }
}
