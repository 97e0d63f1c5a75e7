//! The `analyze` extension: outlines of source code, and who calls what. Its grammars also serve `diagnostics`.
//!
//! The manifest repeats the tool's definition, so that the host loads the grammars only when the tool is called.
#![forbid(unsafe_code)]

mod diagnostics;
mod graph;
mod languages;
mod outline;
mod report;
mod sources;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use brant_sdk::mcp::{CallTool, Offer};
use brant_sdk::path::expand_home;
use brant_sdk::{Call, Context, Extension, Host, Open, Preview, Result, Tool, ToolResult, Toolbox};
use schemars::JsonSchema;
use serde::Deserialize;

use self::sources::{Folder, Source};

brant_sdk::export!(include_str!("../manifest.json"), extension: Analyzer, middleware: diagnostics::Diagnostics);

/// Limit: the answer of `analyze`, in bytes. Past it: cut, unless `force` is true.
const MAX_ANSWER_BYTES: usize = 20_000;

struct Analyzer {
    working_dir: PathBuf,
}

impl Extension for Analyzer {
    fn open(_: &Host, open: Open) -> Result<Self> {
        Ok(Self { working_dir: open.working_dir })
    }

    fn tools(&self) -> Toolbox<Self> {
        Toolbox::new().with::<Analyze>()
    }

    fn resolve(&self, _: &Call, old: CallTool) -> Result<CallTool> {
        Ok(CallTool { name: Analyze::NAME.into(), ..old })
    }
}

/// Outline the code in a file or folder, or trace the callers and callees of the symbol `focus`.
#[derive(Deserialize, JsonSchema)]
struct Analyze {
    path: String,
    focus: Option<String>,
    max_depth: Option<usize>,
    follow_depth: Option<usize>,
    force: Option<bool>,
}

impl Tool<Analyzer> for Analyze {
    const NAME: &'static str = "analyze";
    const READ_ONLY: bool = true;
    const OFFER: Offer = Offer::OnDemand;

    fn run(self, analyzer: &Analyzer, call: &Call) -> Result<ToolResult> {
        let path = self.locate(analyzer)?;
        let focus = self.focus.as_deref().map(str::trim).filter(|focus| !focus.is_empty());
        let follow_depth = self.follow_depth.unwrap_or(2);
        let answer = if path.metadata().context(path.display())?.is_dir() {
            // A caller that lies deeper than the overview goes must not be missed.
            let depth = self.max_depth.or(focus.is_none().then_some(3)).filter(|depth| *depth > 0);
            let folder = Folder::read(&path, &analyzer.working_dir, depth, call)?;
            let body = match focus {
                Some(focus) => graph::trace(&folder.sources, focus, follow_depth),
                None => report::overview(&folder.sources),
            };
            report::omissions(&folder) + &body
        } else {
            let source = Source::read(&path, &analyzer.working_dir, call).context(path.display())?;
            match focus {
                Some(focus) => graph::trace(&[source], focus, follow_depth),
                None => report::file(&source),
            }
        };
        Ok(ToolResult::text(if self.force == Some(true) { answer } else { shorten(answer) }))
    }

    fn preview(self, analyzer: &Analyzer, _: &Call) -> Result<Preview> {
        let focus = self.focus.iter().map(|focus| format!(" {focus}")).collect::<String>();
        let (summary, reads) = (format!("{}{focus}", self.path), vec![self.locate(analyzer)?]);
        Ok(Preview { summary, reads, excerpts_only: true, ..Preview::default() })
    }
}

impl Analyze {
    fn locate(&self, analyzer: &Analyzer) -> Result<PathBuf> {
        Ok(std::path::absolute(analyzer.working_dir.join(expand_home(&self.path)))?)
    }
}

fn shorten(answer: String) -> String {
    if answer.len() <= MAX_ANSWER_BYTES {
        return answer;
    }
    let head = &answer[..answer.floor_char_boundary(MAX_ANSWER_BYTES)];
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let rest = answer.lines().count() - head.lines().count();
    format!("{head}\n[{rest} more lines. Narrow `path`, lower `max_depth` or `follow_depth`, or set `force`.]")
}
