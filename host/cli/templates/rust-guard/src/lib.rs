//! A guard. It can only tighten a verdict, and if it fails, the user is asked.
#![forbid(unsafe_code)]

use brant_sdk::guard::{Action, Judgement};
use brant_sdk::{Call, Guard, Host, Open, Result};

brant_sdk::export!(include_str!("../manifest.json"), guard: LockFiles);

/// One session's instance.
struct LockFiles;

impl Guard for LockFiles {
    fn open(_host: &Host, _open: Open) -> Result<Self> {
        Ok(Self)
    }

    // The preview says what a call touches, whichever tool it is.
    fn check(&self, _call: &Call, action: Action) -> Result<Judgement> {
        for path in &action.preview.writes {
            if path.extension().is_some_and(|ending| ending == "lock") {
                return Ok(Judgement::deny(format!("{} is made by a program; run that", path.display())));
            }
        }
        Ok(Judgement::allow())
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::Preview;
    use brant_sdk::guard::Verdict;
    use brant_sdk::testing::TestHost;

    use super::*;

    #[test]
    fn only_lock_files_are_refused() -> Result<()> {
        let guard = TestHost::new(PLUGIN).open()?;
        for (path, verdict) in [("Cargo.lock", Verdict::Deny), ("Cargo.toml", Verdict::Allow)] {
            let preview = Preview { writes: vec![path.into()], ..Preview::default() };
            assert_eq!(guard.call(&Action { preview, ..Action::default() })?.verdict, verdict);
        }
        Ok(())
    }
}
