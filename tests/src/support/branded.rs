//! A distribution laid out by hand, for tests of what a brand does once it is loaded.

use std::path::Path;
use std::process::Command;

use super::plugins::succeed;
use super::{Home, Run};

impl Home {
    /// A home whose program is `dist/bin/acme`, with this `brand.yaml` and the `openai` and `developer` plugins.
    pub fn acme(brand: &str) -> Self {
        Self::acme_with(brand, &["openai", "developer"])
    }

    /// The same with these plugins.
    pub fn acme_with(brand: &str, names: &[&str]) -> Self {
        let mut home = Self::new();
        let plugins = home.write("dist/share/acme/brand.yaml", brand).with_file_name("plugins");
        let program = home.path("dist/bin/acme").with_extension(std::env::consts::EXE_EXTENSION);
        for folder in [&plugins, program.parent().unwrap()] {
            std::fs::create_dir_all(folder).unwrap();
        }
        for plugin in Self::brant(&home, &["plugin", "list", "--format", "json"]).ok().json().as_array().unwrap() {
            if let Some(name) = plugin["name"].as_str().filter(|name| names.contains(name)) {
                let file = plugins.join(name).with_extension(std::env::consts::DLL_EXTENSION);
                std::fs::copy(Path::new(plugin["path"].as_str().unwrap()), file).unwrap();
            }
        }
        // A copy made by this process could be held open by another test's child, and then would not run.
        if std::fs::hard_link(&home.program, &program).is_err() {
            succeed(Command::new("cp").arg(&home.program).arg(&program));
        }
        home.program = program;
        home
    }

    /// As [`Home::brant`], under the variables of the brand `acme`.
    pub fn acme_command(&self, args: &[&str]) -> Run {
        self.brant(args).env("ACME_DISABLE_KEYRING", "1").env("ACME_OFFLINE", "1")
    }
}
