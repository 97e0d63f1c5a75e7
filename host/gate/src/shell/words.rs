//! Quotes and expansions. The commands of a substitution join the line's.

use super::syntax::{Parser, UNCLOSED, UNUSUAL, WORD_ENDS};
use super::{Kind, Parsed, Word, is_name};

impl Parser<'_> {
    /// The word that comes next, if one does.
    pub fn word(&mut self) -> Parsed<Option<Word>> {
        let start = self.rest.len();
        let mut word = Word::default();
        let mut bare = String::new();
        loop {
            let before = self.rest;
            if self.eat("<(") || self.eat(">(") {
                self.substitution()?;
                self.keep(&mut word, before, Kind::AnyWord);
            } else if self.rest.is_empty() || self.rest.starts_with(WORD_ENDS) {
                break;
            } else if self.eat("\\\n") {
                continue;
            } else if !self.expansion(&mut word, false)? {
                match self.take()? {
                    '\\' => word.text.push(self.take()?),
                    '\'' => word.text.push_str(self.until_quote()?),
                    '"' => self.quoted(&mut word, Some('"'))?,
                    other => {
                        word.text.push(other);
                        bare.push(other);
                        continue;
                    }
                }
            }
            // What stands on either side of a quote must not join, or `a[b]"c"=d` would set a variable.
            bare.push('"');
        }
        if self.rest.len() == start {
            return Ok(None);
        }
        self.line.count_word()?;
        let between = |open, close| Some(bare.split_once(open)?.1.rsplit_once(close)?.0);
        word.kind = word.kind.max(if between('{', '}').is_some_and(|it| it.contains(',') || it.contains("..")) {
            Kind::AnyWords
        } else if bare.starts_with('~') && word.text != "~" && !word.text.starts_with("~/") {
            Kind::AnyWord
        } else if bare.contains(['*', '?']) || between('[', ']').is_some() {
            Kind::FileNames
        } else {
            Kind::Plain
        });
        self.bare = bare;
        Ok(Some(word))
    }

    /// Text in double quotes, or with no `end` that of a here-document.
    pub fn quoted(&mut self, word: &mut Word, end: Option<char>) -> Parsed {
        while end.is_some() || !self.rest.is_empty() {
            if !self.expansion(word, true)? {
                match self.take()? {
                    c if Some(c) == end => break,
                    '\\' if self.eat("\n") => {}
                    '\\' if self.rest.starts_with(['$', '`', '"', '\\']) => word.text.push(self.take()?),
                    other => word.text.push(other),
                }
            }
        }
        Ok(())
    }

    /// Where bash takes `text` for a variable or a number, it runs the substitutions in `a[..]` or `a=(..)`, quoted or not.
    pub fn subscripts(&mut self, text: &str) -> Parsed {
        let subscript = text.match_indices('[').map(|(at, _)| at).find(|at| text[..*at].ends_with(is_name));
        let array = text.trim_start_matches(is_name).trim_start_matches('+').starts_with("=(").then_some(0);
        let Some(start) = array.or(subscript) else { return Ok(()) };
        let end = text.rfind(if array.is_some() { ')' } else { ']' });
        let Some(inner) = end.and_then(|end| text.get(start..end)) else { return Ok(()) };
        self.nested(|this| this.of(inner).quoted(&mut Word::default(), None))
    }

    /// What follows `((`.
    pub fn arithmetic(&mut self) -> Parsed {
        self.enclosed(')')?;
        self.eat(")").then_some(()).ok_or(UNUSUAL)
    }

    fn take(&mut self) -> Parsed<char> {
        let next = self.rest.chars().next().ok_or(UNCLOSED)?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn until_quote(&mut self) -> Parsed<&str> {
        let (text, rest) = self.rest.split_once('\'').ok_or(UNCLOSED)?;
        self.rest = rest;
        Ok(text)
    }

    /// Adds what has been read since `before`, as it was written.
    fn keep(&self, word: &mut Word, before: &str, kind: Kind) {
        word.text.push_str(&before[..before.len() - self.rest.len()]);
        word.kind = word.kind.max(kind);
    }

    /// Reads one if it comes next.
    fn expansion(&mut self, word: &mut Word, is_quoted: bool) -> Parsed<bool> {
        let before = self.rest;
        let mut splits = !is_quoted;
        if self.eat("`") {
            self.backquotes(is_quoted)?;
        } else if !self.eat("$") {
            return Ok(false);
        } else if self.eat("((") {
            self.arithmetic()?;
        } else if self.eat("(") {
            self.substitution()?;
        } else if self.eat("{") {
            self.parameter()?;
            splits |= before[..before.len() - self.rest.len()].contains('@');
        } else if self.rest.starts_with('[') || self.rest.starts_with("\\\n") {
            return Err(UNUSUAL);
        } else if !is_quoted && self.eat("'") {
            // Shells disagree on whether `\'` ends it.
            (!self.until_quote()?.ends_with('\\')).then_some(()).ok_or(UNUSUAL)?;
            splits = false;
        } else if self.rest.starts_with(is_name) {
            self.rest = self.rest.trim_start_matches(is_name);
        } else if self.rest.starts_with(['@', '*', '#', '?', '-', '$', '!']) {
            splits |= self.take()? == '@';
        } else if is_quoted || !self.rest.starts_with('"') {
            self.rest = before;
            return Ok(false);
        }
        self.keep(word, before, if splits { Kind::AnyWords } else { Kind::AnyWord });
        Ok(true)
    }

    fn backquotes(&mut self, is_quoted: bool) -> Parsed {
        let mut script = String::new();
        loop {
            match self.take()? {
                '`' => return self.of(&script).script(),
                // What this means depends on the shell, and on what the quotes lie in.
                '\\' if is_quoted && self.rest.starts_with('"') => return Err(UNUSUAL),
                // Lines are joined before the script is read, and so also in its quotes and comments.
                '\\' if self.eat("\n") => {}
                '\\' if self.rest.starts_with(['$', '`', '\\']) => script.push(self.take()?),
                other => script.push(other),
            }
        }
    }

    /// What follows `${`.
    fn parameter(&mut self) -> Parsed {
        if let Some(rest) = self.rest.trim_start_matches(is_name).strip_prefix('}') {
            self.rest = rest;
            return Ok(());
        }
        // Newer shells run commands from here.
        if self.rest.starts_with([' ', '\t', '\n', '|', '(', '\\']) { Err(UNUSUAL) } else { self.enclosed('}') }
    }

    /// Arithmetic or a parameter's operators. Both can set variables, and evaluate what those hold.
    fn enclosed(&mut self, end: char) -> Parsed {
        self.line.intricate = true;
        self.nested(|this| {
            let mut open = 0;
            let mut ignored = Word::default();
            loop {
                if !this.expansion(&mut ignored, true)? {
                    match this.take()? {
                        c if c == end && open == 0 => return Ok(()),
                        '(' if end == ')' => open += 1,
                        ')' if end == ')' => open -= 1,
                        '\\' => drop(this.take()?),
                        '"' => this.quoted(&mut ignored, Some('"'))?,
                        '\'' => return Err(UNUSUAL),
                        '<' | '>' if end == '}' && this.rest.starts_with(['(', '\\']) => return Err(UNUSUAL),
                        _ => {}
                    }
                }
            }
        })
    }
}
