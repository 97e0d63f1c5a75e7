//! A guard that keeps tools away from files that hold keys.
//!
//! It judges a call by its preview, and so knows no tool by name.
#![forbid(unsafe_code)]

use brant_sdk::guard::{Action, Judgement};
use brant_sdk::{Call, Guard, Host, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), guard: KeepOut);

struct KeepOut {
    names: Vec<String>,
}

impl Guard for KeepOut {
    fn open(host: &Host, _: Open) -> Result<Self> {
        let names = host.setting("KEEP_OUT_NAMES")?.unwrap_or_default();
        Ok(Self { names: names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Into::into).collect() })
    }

    fn check(&self, _: &Call, Action { preview, .. }: Action) -> Result<Judgement> {
        let mut parts = preview.reads.iter().chain(&preview.writes).flatten();
        if let Some(part) = parts.find(|part| self.names.iter().any(|name| *part == name.as_str())) {
            return Ok(Judgement::deny(format!("{} is off limits", part.display())));
        }
        // A shell line can only be guessed at, so the user decides.
        let command = preview.command.unwrap_or_default();
        let mentioned = self.names.iter().find(|name| command.contains(name.as_str()));
        Ok(mentioned.map_or_else(Judgement::allow, |name| Judgement::ask(format!("the command mentions {name}"))))
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::Preview;
    use brant_sdk::testing::TestHost;

    use super::*;

    fn check(preview: Preview, expected: Judgement) {
        let guard = TestHost::new(PLUGIN).setting("KEEP_OUT_NAMES", ".env, keys").open().unwrap();
        assert_eq!(guard.call(&Action { preview, ..Action::default() }), Ok(expected));
    }

    #[test]
    fn judges_by_the_preview() {
        let writes = |path: &str| Preview { writes: vec![path.into()], ..Preview::default() };
        check(writes("/app/keys/a.pem"), Judgement::deny("keys is off limits"));
        check(writes("/app/keys.rs"), Judgement::allow());
        let runs = Preview { command: Some("cat .env".into()), ..Preview::default() };
        check(runs, Judgement::ask("the command mentions .env"));
    }
}
