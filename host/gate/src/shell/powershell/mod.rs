//! PowerShell's statements and pipelines. What is not understood makes the line unreadable.

mod binding;
mod cmdlets;
mod expressions;
mod words;

use brant_shell::Dialect;

use self::binding::Argument;
use self::cmdlets::Input;
use super::syntax::{Parser, UNCLOSED, UNUSUAL};
use super::{Line, MAX_DEPTH, Parsed, Redirection, TOO_DEEP, Word, among};

/// Each is followed by brackets, blocks or both. Every block counts as run.
const BLOCK_KEYWORDS: &str = "catch do else elseif finally for foreach if try until while";
const UNREAD_KEYWORDS: &str = "begin class clean configuration data define dynamicparam end enum from inlinescript \
    parallel param process sequence switch trap using var workflow";
/// These end a word even with no space before them.
const WORD_ENDS: [char; 8] = ['&', '(', ')', ',', ';', '{', '|', '}'];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub struct Reader<'a> {
    rest: &'a str,
    line: &'a mut Line,
    depth: usize,
    /// The files that were listed last, which a variable may hold by now.
    listed: Input,
}

impl<'a> Reader<'a> {
    pub fn read(text: &'a str, depth: usize, line: &'a mut Line) -> Parsed {
        Self { rest: text, line, depth, listed: Input::Text }.statements(None)
    }

    /// For what is read alike whichever shell starts it.
    fn parser(&mut self) -> Parser<'_> {
        Parser::new("", self.depth, self.line)
    }

    /// Every recursion goes through here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self) -> Parsed<char> {
        let next = self.rest.chars().next().ok_or(UNCLOSED)?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn take_while(&mut self, fits: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|c| !fits(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// What has been read since `before` was the rest.
    fn since(&self, before: &'a str) -> &'a str {
        &before[..before.len() - self.rest.len()]
    }

    /// Spaces, comments and escaped line breaks.
    fn skip_blanks(&mut self) -> Parsed {
        loop {
            self.take_while(|c| c.is_whitespace() && !LINE_ENDS.contains(&c));
            if self.eat("<#") {
                self.rest = self.rest.split_once("#>").ok_or(UNCLOSED)?.1;
            } else if self.eat("#") {
                self.take_while(|c| !LINE_ENDS.contains(&c));
            } else if !self.eat("`\r\n") && !self.eat("`\n") {
                return Ok(());
            }
        }
    }

    fn skip_lines(&mut self) -> Parsed {
        self.skip_blanks()?;
        while self.eat("\n") || self.eat("\r") {
            self.skip_blanks()?;
        }
        Ok(())
    }

    fn is_at_end_of_command(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with(['\n', '\r', ';', '|', '&', ')', '}'])
    }

    /// Reads up to the end of the text, or with `end` up to and including that.
    fn statements(&mut self, end: Option<&str>) -> Parsed {
        self.nested(|this| {
            loop {
                this.skip_lines()?;
                if end.map_or(this.rest.is_empty(), |end| this.eat(end)) {
                    return Ok(());
                }
                if this.rest.is_empty() {
                    return Err(UNCLOSED);
                }
                if !this.eat(";") {
                    this.statement()?;
                }
            }
        })
    }

    fn statement(&mut self) -> Parsed {
        let token = self.rest.split(ends_word).next().unwrap_or_default();
        let keyword = token.to_ascii_lowercase();
        if among(UNREAD_KEYWORDS, &keyword) || keyword.starts_with(':') {
            return Err(UNUSUAL);
        }
        if among(BLOCK_KEYWORDS, &keyword) {
            self.eat(token);
            return self.clause(&keyword);
        }
        if among("filter function", &keyword) {
            self.eat(token);
            self.skip_blanks()?;
            self.take_while(|c| c.is_alphanumeric() || "-_".contains(c));
            self.line.intricate = true;
            return self.clause(&keyword);
        }
        if among("break continue exit return throw", &keyword) {
            self.eat(token);
            self.skip_blanks()?;
            if self.is_at_end_of_command() && !self.rest.starts_with('&') {
                return Ok(());
            }
        }
        self.pipeline()
    }

    /// What follows a keyword.
    fn clause(&mut self, keyword: &str) -> Parsed {
        self.skip_lines()?;
        let has_brackets = self.eat("(");
        if has_brackets && keyword == "foreach" {
            self.skip_lines()?;
            self.eat("$").then_some(()).ok_or(UNUSUAL)?;
            self.take_while(|c| c.is_alphanumeric() || c == '_');
            self.skip_lines()?;
            self.take_while(char::is_alphabetic).eq_ignore_ascii_case("in").then_some(()).ok_or(UNUSUAL)?;
        }
        if has_brackets {
            self.statements(Some(")"))?;
        }
        if keyword == "catch" {
            self.take_while(|c| c.is_ascii_alphanumeric() || "[]., ".contains(c));
        }
        self.skip_lines()?;
        if self.eat("{") {
            return self.statements(Some("}"));
        }
        // These end a `do`.
        (has_brackets && among("until while", keyword)).then_some(()).ok_or(UNUSUAL)
    }

    fn pipeline(&mut self) -> Parsed {
        let mut input = Input::Nothing;
        loop {
            let output = self.element(input)?;
            self.skip_blanks()?;
            if self.eat("&&") || self.eat("||") {
                input = Input::Nothing;
            } else if self.eat("|") {
                input = output;
            } else {
                self.eat("&");
                return Ok(());
            }
            self.skip_lines()?;
        }
    }

    /// Reads a command or an expression, and says what it sends down the pipeline.
    fn element(&mut self, input: Input) -> Parsed<Input> {
        let is_sourced = self.rest.strip_prefix('.').is_some_and(|rest| {
            rest.starts_with(|c: char| ends_word(c) || c == '$' || words::is_quote(c)) || rest.is_empty()
        });
        if is_sourced || self.rest.starts_with('&') {
            self.take()?;
            self.skip_blanks()?;
            if self.eat("{") {
                self.statements(Some("}"))?;
                self.arguments()?;
                return Ok(Input::Values);
            }
        } else if self.is_at_expression() {
            self.expression()?;
            return Ok(Input::Values);
        }
        if self.is_at_end_of_command() {
            return Err(UNUSUAL);
        }
        let name = self.word()?;
        let arguments = self.arguments()?;
        self.command(name, arguments, input)
    }

    fn arguments(&mut self) -> Parsed<Vec<Argument>> {
        let mut arguments = Vec::new();
        loop {
            self.skip_blanks()?;
            if self.is_at_end_of_command() {
                return Ok(arguments);
            }
            if self.redirection()? {
                continue;
            }
            let is_parameter = self.rest.starts_with(words::is_dash);
            let mut list = vec![self.word()?];
            self.skip_blanks()?;
            while self.eat(",") {
                self.skip_lines()?;
                list.push(self.word()?);
                self.skip_blanks()?;
            }
            // What follows this is passed on by other rules.
            if list[0].text == "--%" {
                return Err(UNUSUAL);
            }
            arguments.push(Argument { list, is_parameter });
        }
    }

    /// Reads one if it comes next.
    fn redirection(&mut self) -> Parsed<bool> {
        let rest = self.rest.strip_prefix(['*', '1', '2', '3', '4', '5', '6']).unwrap_or(self.rest);
        if rest.starts_with('<') {
            return Err(UNUSUAL);
        }
        let Some(rest) = rest.strip_prefix('>') else { return Ok(false) };
        self.rest = rest;
        if self.eat("&1") || self.eat("&2") {
            return Ok(true);
        }
        let appends = self.eat(">");
        self.skip_blanks()?;
        let target = self.word()?;
        if !among("$null nul /dev/null", &target.text.to_lowercase()) {
            let target = self.path(&target, true)?;
            self.line.redirections.push(Redirection { writes: true, appends, target });
        }
        Ok(true)
    }

    /// Reads `word` as a script, as `Invoke-Expression` does.
    fn evaluate(&mut self, word: &Word) -> Parsed {
        self.parser().script_in(Dialect::PowerShell, &word.text)
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || WORD_ENDS.contains(&c)
}
