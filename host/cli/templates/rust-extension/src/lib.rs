//! An extension with one tool. To add another, write its type and list it in `tools`.
#![forbid(unsafe_code)]

use std::path::PathBuf;

use brant_sdk::{Call, Context, Extension, Host, Open, Preview, Result, Tool, ToolResult, Toolbox};

brant_sdk::export!(include_str!("../manifest.json"), extension: Words);

/// One session's instance.
struct Words {
    working_dir: PathBuf,
}

impl Extension for Words {
    fn open(_host: &Host, open: Open) -> Result<Self> {
        Ok(Self { working_dir: open.working_dir })
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<CountWords>()
    }
}

// The type is the tool's arguments, and its doc comments are what the model reads.
/// Counts the words in a text file.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct CountWords {
    /// The file, relative to the working folder.
    path: PathBuf,
}

impl Tool<Words> for CountWords {
    const NAME: &'static str = "count_words";
    const READ_ONLY: bool = true;

    fn run(self, words: &Words, _call: &Call) -> Result<ToolResult> {
        let text = std::fs::read_to_string(words.working_dir.join(&self.path)).context(self.path.display())?;
        Ok(ToolResult::text(format!("{} words", text.split_whitespace().count())))
    }

    // The user's rules and approvals go by this.
    fn preview(self, words: &Words, _call: &Call) -> Result<Preview> {
        Ok(Preview { reads: vec![words.working_dir.join(self.path)], ..Preview::default() })
    }
}

#[cfg(test)]
mod tests {
    use brant_sdk::ErrorKind;
    use brant_sdk::testing::TestHost;
    use serde_json::json;

    use super::*;

    #[test]
    fn counts_words() -> Result<()> {
        let words = TestHost::new(PLUGIN).open()?;
        std::fs::write(words.working_dir().join("a.txt"), "one two\nthree")?;
        assert_eq!(words.tool("count_words", json!({"path": "a.txt"}))?, ToolResult::text("3 words"));
        Ok(())
    }

    #[test]
    fn a_missing_file_is_an_error() -> Result<()> {
        let result = TestHost::new(PLUGIN).open()?.tool("count_words", json!({"path": "none.txt"}));
        assert_eq!(result.unwrap_err().kind, ErrorKind::NotFound);
        Ok(())
    }
}
