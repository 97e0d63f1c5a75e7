//! What `brush-parser` finds in a line.

use brush_parser::ast::{
    Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect, RedirectList, SimpleCommand,
};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

/// Its time grows exponentially with nesting.
const MAX_BRACKETS: usize = 6;

/// A word without its quotes. None if it has an expansion.
pub type Text = Option<String>;

#[derive(Default)]
pub struct Seen {
    /// Each program with its arguments.
    pub commands: Vec<Vec<Text>>,
    /// Whether each writes, and its file.
    pub redirections: Vec<(bool, Text)>,
}

/// Each method gives none for what the parser refuses.
impl Seen {
    pub fn in_line(text: &str) -> Option<Self> {
        if text.matches(['(', '{', '[']).count() > MAX_BRACKETS {
            return None;
        }
        let read = || {
            let mut seen = Self::default();
            seen.script(text)?;
            Some(seen)
        };
        std::panic::catch_unwind(read).ok()?
    }

    fn script(&mut self, text: &str) -> Option<()> {
        if is_misread(text) {
            return None;
        }
        let program = Parser::new(text.as_bytes(), &options()).parse_program().ok()?;
        program.complete_commands.iter().try_for_each(|list| self.list(list))
    }

    fn list(&mut self, list: &CompoundList) -> Option<()> {
        for item in &list.0 {
            for (_, pipeline) in item.0.iter() {
                pipeline.seq.iter().try_for_each(|command| self.command(command))?;
            }
        }
        Some(())
    }

    fn command(&mut self, command: &Command) -> Option<()> {
        let redirections = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirections) => {
                self.compound(compound)?;
                redirections
            }
            Command::Function(function) => {
                self.compound(&function.body.0)?;
                &function.body.1
            }
            Command::ExtendedTest(test, redirections) => {
                self.test(&test.expr)?;
                redirections
            }
        };
        redirections.iter().flat_map(|RedirectList(all)| all).try_for_each(|it| self.redirection(it))
    }

    fn compound(&mut self, command: &CompoundCommand) -> Option<()> {
        match command {
            CompoundCommand::Arithmetic(it) => self.expanded(&it.expr.value),
            CompoundCommand::ArithmeticForClause(it) => {
                for part in [&it.initializer, &it.condition, &it.updater].into_iter().flatten() {
                    self.expanded(&part.value)?;
                }
                self.list(&it.body.list)
            }
            CompoundCommand::BraceGroup(it) => self.list(&it.list),
            CompoundCommand::Subshell(it) => self.list(&it.list),
            CompoundCommand::ForClause(it) => {
                for value in it.values.iter().flatten() {
                    self.word(&value.value)?;
                }
                self.list(&it.body.list)
            }
            CompoundCommand::CaseClause(it) => {
                for word in it.cases.iter().flat_map(|case| &case.patterns).chain([&it.value]) {
                    self.word(&word.value)?;
                }
                it.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            CompoundCommand::IfClause(it) => {
                let others = it.elses.iter().flatten().flat_map(|it| it.condition.iter().chain([&it.body]));
                others.chain([&it.condition, &it.then]).try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(it) | CompoundCommand::UntilClause(it) => {
                self.list(&it.0)?;
                self.list(&it.1.list)
            }
            CompoundCommand::Coprocess(it) => self.command(&it.body),
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Option<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left)?;
                self.test(right)
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => self.word(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value)?;
                self.word(&right.value).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand) -> Option<()> {
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item)?;
        }
        let mut words = Vec::new();
        if let Some(name) = &command.word_or_name {
            words.push(self.word(&name.value)?);
        }
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            words.extend(self.item(item)?);
        }
        // After `|`, the gate still takes `time` for the keyword, and judges what it runs.
        if words.first().is_some_and(|name| name.as_deref() != Some("time")) {
            self.commands.push(words);
        }
        Some(())
    }

    /// The words that it adds to a command.
    fn item(&mut self, item: &Item) -> Option<Vec<Text>> {
        match item {
            Item::IoRedirect(redirection) => self.redirection(redirection).map(|()| vec![]),
            Item::Word(word) | Item::AssignmentWord(_, word) => Some(vec![self.word(&word.value)?]),
            Item::ProcessSubstitution(_, inner) => self.list(&inner.list).map(|()| vec![None]),
        }
    }

    fn redirection(&mut self, redirection: &IoRedirect) -> Option<()> {
        let (writes, target) = match redirection {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return Some(()),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, it)) => return self.list(&it.list),
            IoRedirect::File(_, _, IoFileRedirectTarget::Duplicate(word))
                if word.value.chars().all(|c| c.is_ascii_digit() || c == '-') =>
            {
                return Some(());
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
                (!matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput), word)
            }
            IoRedirect::OutputAndError(word, _) => (true, word),
            IoRedirect::HereDocument(_, it) if it.requires_expansion => return self.expanded(&it.doc.value),
            IoRedirect::HereDocument(..) => return Some(()),
            IoRedirect::HereString(_, word) => return self.word(&word.value).map(drop),
        };
        let target = self.word(&target.value)?;
        self.redirections.push((writes, target));
        Some(())
    }

    fn word(&mut self, source: &str) -> Option<Text> {
        self.pieces(source, &word::parse(source, &options()).ok()?)
    }

    /// Text in which quotes hide no expansion.
    fn expanded(&mut self, source: &str) -> Option<()> {
        self.pieces(source, &word::parse_heredoc(source, &options()).ok()?).map(drop)
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource]) -> Option<Text> {
        let texts: Option<Vec<Text>> = pieces.iter().map(|piece| self.piece(source, piece)).collect();
        Some(texts?.into_iter().collect())
    }

    fn piece(&mut self, source: &str, piece: &WordPieceWithSource) -> Option<Text> {
        let written = source.get(piece.start_index..piece.end_index)?;
        match &piece.piece {
            WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => return Some(Some(text.clone())),
            // The gate leaves the home folder for later.
            WordPiece::TildeExpansion(_) => return Some(Some(written.into())),
            WordPiece::EscapeSequence(text) => return Some(Some(text[1..].replace('\n', ""))),
            WordPiece::DoubleQuotedSequence(inner) => return self.pieces(source, inner),
            WordPiece::GettextDoubleQuotedSequence(inner) => drop(self.pieces(source, inner)?),
            WordPiece::AnsiCQuotedText(_) => {}
            WordPiece::ParameterExpansion(_) => self.expanded(&written[1..])?,
            WordPiece::CommandSubstitution(script) => self.script(script)?,
            WordPiece::BackquotedCommandSubstitution(_) => self.script(&in_backquotes(written))?,
            WordPiece::ArithmeticExpression(it) => self.expanded(&it.value)?,
        }
        Some(None)
    }
}

/// As `bash -c` starts.
fn options() -> ParserOptions {
    ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() }
}

/// Whether it has something that `brush-parser` is known to read otherwise than the shells do.
fn is_misread(text: &str) -> bool {
    let after = |sign: &'static str| text.match_indices(sign).map(move |(at, _)| &text[at + sign.len()..]);
    let before = |sign: &'static str| text.match_indices(sign).map(|(at, _)| &text[..at]);
    let has_process = text.contains("<(") || text.contains(">(");
    // `a<(b)` is one word, and so is `<(a)b`.
    before("<(").chain(before(">(")).any(|start| !start.ends_with(' ') || start.ends_with("\\ "))
        || (has_process && after(")").any(|rest| rest.starts_with(|c| !" \n;&|)".contains(c))))
        // `>&-a` names no file.
        || after("&").any(|rest| rest.trim_start().starts_with('-'))
        // These start no substitution and no subshell.
        || text.contains("$$")
        || after("((").any(|rest| rest.rsplit_once("))").is_some_and(|(inner, _)| inner.contains([';', '\n'])))
        // To dash, `time -a` is a program with an option, and the gate guesses at what that runs.
        || after("time").any(|rest| rest.trim_start().starts_with(['-', '\\']))
        // `a[b[c]]=d` sets a variable, and so does `a[b[c]+1]=d`.
        || after("[").any(|rest| rest.contains("]=") && rest.split(']').next().is_some_and(|it| it.contains('[')))
        // In `${a<<b}` no document starts, nor in `${a${b}<<c}`.
        || after("${").any(|rest| rest.rsplit_once('}').is_some_and(|(inner, _)| inner.contains("<<")))
        // After `\$` a quote is an ordinary one.
        || text.contains("\\$'")
        // Within a substitution, it reads one in a quoted document too.
        || (before("<<").any(|start| start.contains("$(")) && after("<<").any(has_substitution_in_quoted_document))
        // It loses what an expansion holds between `<<` and the document.
        || after("<<").any(|rest| rest.lines().next().is_some_and(|line| line.contains('$')))
}

/// `rest` is what follows `<<`.
fn has_substitution_in_quoted_document(rest: &str) -> bool {
    rest.split_once('\n').is_some_and(|(line, document)| line.contains(['\'', '"', '\\']) && document.contains("$("))
}

/// The script, without the backslashes that the parser leaves in it.
fn in_backquotes(written: &str) -> String {
    let mut script = String::new();
    let mut chars = written[1..written.len() - 1].chars().peekable();
    while let Some(next) = chars.next() {
        match chars.next_if(|escaped| next == '\\' && "$`\\\n".contains(*escaped)) {
            Some('\n') => {}
            Some(escaped) => script.push(escaped),
            None => script.push(next),
        }
    }
    script
}
