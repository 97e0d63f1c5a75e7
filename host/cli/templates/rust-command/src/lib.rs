//! A subcommand. It is an ordinary program: the arguments, standard streams and exit status are its own.
#![forbid(unsafe_code)]

use brant_sdk::{Call, Command, Host, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), command: Greeter);

struct Greeter;

impl Command for Greeter {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self)
    }

    fn run(&self, call: &Call, args: Vec<String>) -> Result<u8> {
        let [name] = args.as_slice() else {
            eprintln!("Usage: {} {{name}} NAME", call.info()?.name);
            return Ok(2);
        };
        println!("Hello, {name}");
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::command::RunCommand;
    use brant_sdk::testing::TestHost;

    use super::*;

    #[test]
    fn it_needs_one_name() -> Result<()> {
        let greeter = TestHost::new(PLUGIN).open()?;
        assert_eq!(greeter.call(&RunCommand { args: vec!["world".into()] })?.status, 0);
        assert_eq!(greeter.call(&RunCommand { args: Vec::new() })?.status, 2);
        Ok(())
    }
}
