//! A subcommand that searches standard input.
//!
//! It is an ordinary program: the arguments, standard streams, signals and exit status are all its own.
#![forbid(unsafe_code)]

use std::io::{self, Write};

use brant_sdk::{Call, Command, Host, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), command: Matching);

struct Matching;

impl Command for Matching {
    fn open(_: &Host, _: Open) -> Result<Self> {
        Ok(Self)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let [text] = args.as_slice() else {
            eprintln!("Usage: {} matching TEXT", call.info()?.name);
            return Ok(2);
        };
        let mut status = 1;
        for line in io::stdin().lines() {
            let line = line?;
            if line.contains(text) {
                writeln!(io::stdout(), "{line}")?;
                status = 0;
            }
        }
        Ok(status)
    }
}
