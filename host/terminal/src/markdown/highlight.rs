//! Syntax highlighting in the theme's colours. The grammars load when the first block of code needs them.

use std::sync::LazyLock;

use anstyle::Style;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::text::{Line, PLAIN};
use crate::theme::Theme;

/// The grammars' patterns can take quadratic time on one line.
const LONGEST_LINE: usize = 1000;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// Highlights one block, a line at a time.
#[derive(Default)]
pub struct Highlighter {
    state: Option<ParseState>,
    scopes: ScopeStack,
    styles: Vec<(Scope, Style)>,
}

impl Highlighter {
    /// `info` is what follows the opening fence.
    pub fn new(info: &str, theme: &Theme) -> Self {
        let language = match info.split([' ', ',', ':']).next().unwrap_or_default() {
            "" | "text" | "txt" => return Self::default(),
            _ if !console::colors_enabled_stderr() => return Self::default(),
            "shell" | "console" | "zsh" => "bash",
            "typescript" | "ts" | "tsx" | "jsx" => "js",
            "csharp" => "cs",
            "golang" => "go",
            "jsonc" | "jsonl" => "json",
            other => other,
        };
        let styles = [
            ("comment", theme.dim),
            ("string", theme.green),
            ("constant", theme.yellow),
            ("keyword.operator", PLAIN),
            ("keyword", theme.magenta),
            ("storage", theme.magenta),
            ("entity.name.function", theme.blue),
            ("entity.name.tag", theme.blue),
            ("variable.function", theme.blue),
            ("support.function", theme.blue),
            ("support", theme.cyan),
            ("entity", theme.cyan),
            ("markup.inserted", theme.green),
            ("markup.deleted", theme.red),
            ("meta.diff", theme.dim),
        ];
        Self {
            state: GRAMMARS.find_syntax_by_token(language).map(ParseState::new),
            scopes: ScopeStack::new(),
            styles: styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect(),
        }
    }

    pub fn knows_language(&self) -> bool {
        self.state.is_some()
    }

    pub fn line(&mut self, text: &str) -> Line {
        self.highlight(text).unwrap_or_else(|| Line::of(PLAIN, text))
    }

    fn highlight(&mut self, text: &str) -> Option<Line> {
        if text.len() > LONGEST_LINE {
            return None;
        }
        let state = self.state.as_mut()?;
        let text = format!("{text}\n");
        let changes = state.parse_line(&text, &GRAMMARS).ok()?;
        let mut line = Line::default();
        for (region, change) in ScopeRegionIterator::new(&changes, &text) {
            self.scopes.apply(change).ok()?;
            let style_of = |scope: &Scope| self.styles.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
            let style = self.scopes.as_slice().iter().rev().find_map(style_of).map_or(PLAIN, |&(_, style)| style);
            line.push(style, region.trim_end_matches('\n'), None);
        }
        Some(line)
    }
}
