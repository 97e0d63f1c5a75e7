//! cmd's lists, blocks, redirections and escapes. What is not understood makes the line unreadable.

mod builtins;

use super::syntax::{Parser, UNCLOSED, UNUSUAL};
use super::{Kind, Line, MADE_AT_RUN_TIME, MAX_DEPTH, Parsed, Redirection, TOO_DEEP, Word, among, is_name, windows};

/// cmd takes these for spaces between its own words.
const SEPARATORS: [char; 8] = [' ', '\t', ',', ';', '=', '\x0b', '\x0c', '\u{a0}'];

pub struct Reader<'a> {
    rest: &'a str,
    line: &'a mut Line,
    depth: usize,
    /// How many blocks are open. Only within one does `)` mean anything.
    blocks: usize,
    has_pipe: bool,
}

impl Reader<'_> {
    pub fn read(text: &str, depth: usize, line: &mut Line) -> Parsed {
        let text = text.replace('\r', "");
        // Variables are filled in before the line is read, so one that it sets or cuts up can hold any code.
        let has_operator =
            |name: &str| name.split_once(':').is_some_and(|(name, _)| name.chars().all(is_name) && name.len() > 1);
        let pieces: Vec<_> = text.split('%').collect();
        let between = pieces.get(1..pieces.len() - 1).unwrap_or_default();
        let has_variable = between.iter().any(|name| !name.is_empty() && !name.contains([' ', '\n']));
        let cuts_up = between.iter().any(|name| name.contains(":~") || (has_operator(name) && name.contains('=')));
        let delays = text.to_lowercase().contains("delayedexpansion") && text.contains('!');
        Reader { rest: &text, line, depth, blocks: 0, has_pipe: text.contains('|') }.list()?;
        if cuts_up || delays || (has_variable && line.sets_environment) { Err(MADE_AT_RUN_TIME) } else { Ok(()) }
    }
}

impl<'a> Reader<'a> {
    fn parser(&mut self) -> Parser<'_> {
        Parser::new("", self.depth, self.line)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self) -> Parsed<char> {
        let next = self.rest.chars().next().ok_or(UNCLOSED)?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn skip_separators(&mut self) {
        self.rest = self.rest.trim_start_matches(SEPARATORS);
    }

    /// Takes the next word if it is `keyword`, in any letter case.
    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_separators();
        let token = self.rest.split(|c| SEPARATORS.contains(&c) || c == '(').next().unwrap_or_default();
        token.eq_ignore_ascii_case(keyword) && self.eat(token)
    }

    /// Reads up to the end of the text, or of the block.
    fn list(&mut self) -> Parsed {
        loop {
            self.rest = self.rest.trim_start_matches(|c| SEPARATORS.contains(&c) || "&|\n".contains(c));
            if self.rest.is_empty() {
                return (self.blocks == 0).then_some(()).ok_or(UNCLOSED);
            }
            if self.eat(")") {
                return (self.blocks > 0).then_some(()).ok_or(UNUSUAL);
            }
            self.command()?;
        }
    }

    /// Every recursion goes through here. Every branch counts as taken.
    fn command(&mut self) -> Parsed {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        self.rest = self.rest.trim_start_matches(|c| SEPARATORS.contains(&c) || c == '@');
        if self.eat("(") {
            self.blocks += 1;
            self.list()?;
            self.blocks -= 1;
            if self.eat_keyword("else") {
                self.command()?;
            }
        } else if self.eat_keyword("if") {
            self.condition()?;
            self.command()?;
        } else if self.eat_keyword("for") {
            self.loop_head()?;
            self.command()?;
        } else if self.eat_keyword("rem") || self.rest.starts_with(':') {
            // Where such a line ends depends on what is around it.
            let remark = self.rest.split('\n').next().unwrap_or_default();
            (!remark.contains(['&', '|', '^', '>', ')'])).then_some(()).ok_or(UNUSUAL)?;
            self.eat(remark);
        } else {
            let text = self.command_text()?;
            self.run(&text)?;
        }
        self.depth -= 1;
        Ok(())
    }

    fn condition(&mut self) -> Parsed {
        self.eat_keyword("/i");
        self.eat_keyword("not");
        let is_test = ["exist", "defined", "errorlevel"].into_iter().any(|test| self.eat_keyword(test));
        if !is_test {
            self.token()?;
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            let operators = ["equ", "neq", "lss", "leq", "gtr", "geq"];
            (self.eat("==") || operators.into_iter().any(|it| self.eat_keyword(it))).then_some(()).ok_or(UNUSUAL)?;
        }
        self.token().map(drop)
    }

    /// Only a loop over names or numbers is read. `for /f` runs what stands in its brackets.
    fn loop_head(&mut self) -> Parsed {
        self.line.intricate = true;
        let _ = self.eat_keyword("/d") || self.eat_keyword("/l") || self.eat_keyword("/r");
        self.token()?.starts_with('%').then_some(()).ok_or(UNUSUAL)?;
        self.eat_keyword("in").then_some(()).ok_or(UNUSUAL)?;
        self.skip_separators();
        let (items, rest) = self.rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).ok_or(UNUSUAL)?;
        self.rest = rest;
        let is_plain = !items.contains(['^', '&', '|', '<', '>']) && items.matches('"').count().is_multiple_of(2);
        self.line.mentions.extend(own_words(items).iter().map(windows::posix_word));
        (is_plain && self.eat_keyword("do")).then_some(()).ok_or(UNUSUAL)
    }

    /// One of cmd's own words, without its quotes and escapes.
    fn token(&mut self) -> Parsed<String> {
        self.skip_separators();
        let mut text = String::new();
        while !self.is_at_end_of_command() && !self.rest.starts_with(|c| SEPARATORS.contains(&c) || "<>".contains(c)) {
            self.piece(&mut text)?;
        }
        if text.is_empty() { Err(UNUSUAL) } else { Ok(text.replace('"', "")) }
    }

    fn is_at_end_of_command(&self) -> bool {
        self.rest.is_empty()
            || self.rest.starts_with(['&', '|', '\n'])
            || (self.blocks > 0 && self.rest.starts_with(')'))
    }

    /// Adds a character, an escaped one, or a quotation with its quotes.
    fn piece(&mut self, text: &mut String) -> Parsed {
        match self.take()? {
            '^' if self.rest.starts_with(['\n', '%']) => return Err(UNUSUAL),
            // Each side of a pipe is read once more, by a cmd of its own.
            '^' if self.rest.starts_with(['&', '|', '<', '>', '^', '"']) && self.has_pipe => return Err(UNUSUAL),
            '^' => text.push(self.take()?),
            '"' => {
                let end = self.rest.find(['"', '\n']).unwrap_or(self.rest.len());
                let (quoted, rest) = self.rest.split_at(end);
                self.rest = rest.strip_prefix('"').unwrap_or(rest);
                text.extend(["\"", quoted, "\""]);
            }
            other => text.push(other),
        }
        Ok(())
    }

    /// A simple command without its redirections, which join the line's.
    fn command_text(&mut self) -> Parsed<String> {
        self.line.count_word()?;
        let mut text = String::new();
        while !self.is_at_end_of_command() {
            if !self.rest.starts_with(['<', '>']) {
                self.piece(&mut text)?;
                continue;
            }
            let before_digit = text.strip_suffix(|c: char| c.is_ascii_digit());
            if before_digit.is_some_and(|before| before.is_empty() || before.ends_with(SEPARATORS)) {
                text.pop();
            }
            let writes = self.take()? == '>';
            let appends = writes && self.eat(">");
            if self.eat("&") {
                self.take()?.is_ascii_digit().then_some(()).ok_or(UNUSUAL)?;
                continue;
            }
            let target = word(self.token()?);
            if !among("nul nul: con", &target.text.to_lowercase()) {
                self.line.redirections.push(Redirection { writes, appends, target: windows::posix_word(&target) });
            }
        }
        Ok(text)
    }
}

/// With a `%` in it, it may be a variable or a loop's, and so any words.
fn word(text: String) -> Word {
    let has_variable = text.split('%').skip(1).any(|after| after.starts_with(|c| is_name(c) || "~*".contains(c)));
    Word { kind: if has_variable { Kind::AnyWords } else { Kind::Plain }, text }
}

/// `text` as cmd's own commands split it.
fn own_words(text: &str) -> Vec<Word> {
    let mut is_quoted = false;
    let ends_word = |c| {
        is_quoted ^= c == '"';
        !is_quoted && SEPARATORS.contains(&c)
    };
    text.split(ends_word).filter(|it| !it.is_empty()).map(|it| word(it.replace('"', ""))).collect()
}
