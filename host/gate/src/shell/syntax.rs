//! Lists, compound commands, redirections and here-documents.

use super::{Kind, Line, MAX_DEPTH, Parsed, Redirection, TOO_DEEP, Word, among, is_name};

pub const UNCLOSED: &str = "a quote, bracket or block is not closed";
pub const UNUSUAL: &str = "its syntax is wrong or unusual";
pub const KEYWORDS: &str = "! { } [[ case coproc do done elif else esac fi for function if in select then until while";
pub const WORD_ENDS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];

pub struct Parser<'a> {
    pub rest: &'a str,
    pub line: &'a mut Line,
    pub depth: usize,
    /// The last word, with a `"` in the place of each quote or expansion.
    pub bare: String,
    /// The shell may lack `((`, `[[`, `a[b]=` and `a+=`, and run them as subshells and commands.
    may_be_dash: bool,
    /// Those whose text starts after the next newline.
    documents: Vec<Document>,
}

struct Document {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Text,
    Bracket,
    CaseArm,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, depth: usize, line: &'a mut Line) -> Self {
        Self { rest: text, line, depth, bare: String::new(), may_be_dash: false, documents: Vec::new() }
    }

    /// A parser for text that this line holds in another form, such as the argument of `sh -c`.
    pub fn of<'b>(&'b mut self, text: &'b str) -> Parser<'b> {
        Parser { may_be_dash: self.may_be_dash, ..Parser::new(text, self.depth, self.line) }
    }

    /// The same parser, for what the shell of this name will run.
    pub fn for_shell(self, name: &str) -> Self {
        Self { may_be_dash: among("ash dash sh", name), ..self }
    }

    pub fn script(&mut self) -> Parsed {
        self.list(End::Text)?;
        self.documents.is_empty().then_some(()).ok_or(UNCLOSED)
    }

    /// The commands of a substitution, and its closing bracket.
    pub fn substitution(&mut self) -> Parsed {
        let outer = std::mem::take(&mut self.documents);
        self.list(End::Bracket)?;
        std::mem::replace(&mut self.documents, outer).is_empty().then_some(()).ok_or(UNUSUAL)
    }

    /// Every recursion goes through here.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).inspect(|rest| self.rest = rest).is_some()
    }

    fn token(&self) -> &'a str {
        self.rest.split(WORD_ENDS).next().unwrap_or_default()
    }

    fn eat_token(&mut self, token: &str) -> bool {
        self.token() == token && self.eat(token)
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
    }

    /// Says whether there were any.
    fn skip_newlines(&mut self) -> Parsed<bool> {
        let mut any = false;
        self.skip_blanks();
        while self.eat("\n") {
            for document in &std::mem::take(&mut self.documents) {
                self.document(document)?;
            }
            self.skip_blanks();
            any = true;
        }
        Ok(any)
    }

    fn next_word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        self.word()
    }

    fn list(&mut self, end: End) -> Parsed {
        self.nested(|this| {
            let mut closers = Vec::new();
            let mut after_command = false;
            let mut awaits_command = false;
            loop {
                after_command &= !this.skip_newlines()?;
                let has_ended = match end {
                    End::Text => this.rest.is_empty(),
                    End::Bracket => this.eat(")"),
                    End::CaseArm => this.eat(";;&") || this.eat(";;") || this.eat(";&") || this.token() == "esac",
                };
                if has_ended || this.rest.is_empty() {
                    return (has_ended && closers.is_empty() && !awaits_command).then_some(()).ok_or(UNCLOSED);
                }
                let redirects = this.rest.starts_with("&>");
                match ["&&", "||", "|&", "|", ";", "&"].into_iter().find(|it| !redirects && this.eat(it)) {
                    Some(_) if !after_command => return Err(UNUSUAL),
                    Some(operator) => (after_command, awaits_command) = (false, !matches!(operator, ";" | "&")),
                    None => (after_command, awaits_command) = (this.command(&mut closers)?, false),
                }
            }
        })
    }

    /// A failure only marks the line, as bash would go on to the commands that follow.
    fn read_again_as_dash(&mut self, text: &str) {
        // Each second reading within another doubles the work.
        let read = if self.depth > MAX_DEPTH / 3 { Err(TOO_DEEP) } else { self.of(text).script() };
        self.line.unreadable = self.line.unreadable.or(read.err());
    }

    /// What dash makes of `((text))`.
    fn as_two_subshells(&mut self, text: &str) {
        if self.may_be_dash {
            return self.read_again_as_dash(text);
        }
        // Elsewhere only commands with a name count, or bash's `(($a > b))` could be any command, and a write.
        let commands_before = self.line.commands.len();
        let redirections_before = self.line.redirections.len();
        let _ = self.of(text).script();
        let mut commands = self.line.commands.split_off(commands_before);
        commands.retain(|command| command.program().is_some());
        self.line.commands.append(&mut commands);
        self.line.redirections.truncate(redirections_before);
    }

    /// Reads a command, or else a keyword that one must follow, and says which. Every branch counts as taken.
    fn command(&mut self, closers: &mut Vec<&'static str>) -> Parsed<bool> {
        if self.eat("((") {
            // Its text is read twice, so each one within another doubles the work.
            if self.depth > MAX_DEPTH / 2 {
                return Err(TOO_DEEP);
            }
            let start = self.rest;
            self.arithmetic()?;
            self.as_two_subshells(&start[..start.len() - self.rest.len() - 2]);
            return Ok(true);
        }
        if self.eat("(") {
            return self.list(End::Bracket).map(|()| true);
        }
        let keyword = self.token();
        let is_timed = keyword == "time" && !self.rest[keyword.len()..].trim_start().starts_with(['-', '\\']);
        if !is_timed && !among(KEYWORDS, keyword) {
            return self.simple_command();
        }
        self.eat(keyword);
        match keyword {
            "if" => closers.push("fi"),
            "do" => closers.push("done"),
            "{" => closers.push("}"),
            "!" | "time" | "while" | "until" => {}
            "then" | "elif" | "else" if closers.last() == Some(&"fi") => {}
            "fi" | "done" | "}" if closers.pop() == Some(keyword) => return Ok(true),
            "for" | "select" => return self.loop_head().map(|()| true),
            "case" => return self.case().map(|()| true),
            "[[" => return self.condition().map(|()| true),
            "function" => {
                self.next_word()?.ok_or(UNUSUAL)?;
                self.skip_blanks();
                self.eat("()");
                self.line.intricate = true;
            }
            _ => return Err(UNUSUAL),
        }
        Ok(false)
    }

    fn loop_head(&mut self) -> Parsed {
        self.skip_blanks();
        if self.eat("((") {
            return self.arithmetic();
        }
        // A loop over `PATH` changes what its commands are.
        let name = self.word()?.ok_or(UNUSUAL)?.text;
        self.line.intricate |= name == "path" || !name.chars().all(|c| c.is_ascii_lowercase());
        self.skip_blanks();
        if self.eat_token("in") {
            let mut words = Vec::new();
            while let Some(word) = self.next_word()? {
                words.push(word);
            }
            self.line.loops.push((name, words));
        }
        Ok(())
    }

    fn case(&mut self) -> Parsed {
        self.next_word()?.ok_or(UNUSUAL)?;
        self.skip_newlines()?;
        self.eat_token("in").then_some(()).ok_or(UNUSUAL)?;
        loop {
            self.skip_newlines()?;
            if self.eat_token("esac") {
                return Ok(());
            }
            self.eat("(");
            while self.next_word()?.is_some() || self.eat("|") {}
            self.eat(")").then_some(()).ok_or(UNCLOSED)?;
            self.list(End::CaseArm)?;
        }
    }

    fn condition(&mut self) -> Parsed {
        self.line.intricate = true;
        let start = self.rest;
        while !self.eat_token("]]") {
            if self.rest.starts_with('#') {
                return Err(UNUSUAL);
            }
            if let Some(word) = self.word()? {
                self.subscripts(&word.text)?;
            } else {
                self.rest = self.rest.strip_prefix([' ', '\t', '&', '|', '(', ')', '<', '>']).ok_or(UNCLOSED)?;
            }
        }
        if self.may_be_dash {
            self.read_again_as_dash(&format!("[{}", &start[..start.len() - self.rest.len()]));
        }
        Ok(())
    }

    fn simple_command(&mut self) -> Parsed<bool> {
        let start = self.rest.len();
        let mut words = Vec::new();
        let mut may_go_on = true;
        // Only variables have come so far.
        let mut is_first = true;
        loop {
            self.skip_blanks();
            if let Some(operator) = self.redirection()? {
                // To dash, `a &>file b` is two commands.
                may_go_on &= !operator.starts_with('&');
                continue;
            }
            let before = self.rest;
            let Some(mut word) = self.word()? else { break };
            let written = &before[..before.len() - self.rest.len()];
            if is_first && word.is_assignment() && !sets_variable(written, &self.bare) {
                return Err(UNUSUAL);
            }
            is_first &= word.is_assignment();
            // To dash, `a+=/../b` is the path of a program.
            let is_bashs_own = !written.trim_start_matches(is_name).starts_with('=');
            let may_be_path = word.text.contains('/') || word.kind > Kind::FileNames;
            if self.may_be_dash && is_first && is_bashs_own && may_be_path {
                self.line.unreadable = Some(UNUSUAL);
            }
            // Once its lines are joined, a number may belong to the redirection.
            let is_number = written.replace("\\\n", "").chars().all(|c| c.is_ascii_digit());
            if !may_go_on || ((is_number || word.text.starts_with('{')) && self.rest.starts_with(['<', '>'])) {
                return Err(UNUSUAL);
            }
            if word.is_assignment() && word.text.ends_with('=') && self.eat("(") {
                self.array()?;
                // Its text lacks the items, which `eval` would run.
                word.kind = Kind::AnyWord;
            }
            words.push(word);
        }
        if words.len() == 1 && self.eat("()") {
            self.line.intricate = true;
            return Ok(false);
        }
        if self.rest.len() == start || self.rest.starts_with('(') {
            return Err(UNUSUAL);
        }
        if !words.is_empty() {
            let command = self.unwrap(words)?;
            self.line.commands.push(command);
        }
        Ok(true)
    }

    /// What follows `a=(`.
    fn array(&mut self) -> Parsed {
        self.line.intricate = true;
        loop {
            self.skip_newlines()?;
            let has_subscript = self.rest.starts_with('[');
            let Some(item) = self.word()? else { break };
            if has_subscript {
                // bash reads on to the bracket, past any blank or `#`.
                after_subscript(&self.bare).ok_or(UNUSUAL)?;
                self.subscripts(&format!("a{}", item.text))?;
            }
            self.line.items.push(item);
        }
        self.eat(")").then_some(()).ok_or(UNCLOSED)?;
        // To bash, `a=(b)c d` runs `d`.
        self.word()?.is_none().then_some(()).ok_or(UNUSUAL)
    }

    /// Reads one if it comes next, and gives its operator.
    fn redirection(&mut self) -> Parsed<Option<&'static str>> {
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let operator = REDIRECTIONS.into_iter().find(|operator| rest.starts_with(operator));
        let is_word =
            rest.starts_with("<(") || rest.starts_with(">(") || (rest.starts_with('&') && rest.len() < self.rest.len());
        let Some(operator) = operator else { return Ok(None) };
        if is_word {
            return Ok(None);
        }
        self.rest = &rest[operator.len()..];
        self.skip_blanks();
        if operator.ends_with('&') && self.eat("-") {
            return Ok(Some(operator));
        }
        let start = self.rest;
        let target = self.word()?.ok_or(UNUSUAL)?;
        let written = &start[..start.len() - self.rest.len()];
        match operator {
            "<<<" => {}
            "<<" | "<<-" if !target.is_plain() || written.contains('\n') => return Err(UNUSUAL),
            "<<" | "<<-" => self.documents.push(Document {
                expands: written == target.text,
                delimiter: target.text,
                strips_tabs: operator == "<<-",
            }),
            "<&" | ">&" if written.chars().all(|c| c.is_ascii_digit()) => {}
            _ if written.starts_with(['<', '>']) && written.ends_with(')') => {}
            _ if among("/dev/null /dev/stdin /dev/stdout /dev/stderr", &target.text) => {}
            _ => {
                // To bash, `/dev/tcp/HOST/PORT` is a connection.
                let may_connect = target.text.starts_with("/dev/") || target.kind > Kind::FileNames;
                self.line.intricate |= operator == "<" && may_connect;
                self.line.redirections.push(Redirection {
                    writes: operator != "<",
                    appends: operator.ends_with(">>"),
                    target,
                });
            }
        }
        Ok(Some(operator))
    }

    fn document(&mut self, Document { delimiter, expands, strips_tabs }: &Document) -> Parsed {
        let start = self.rest;
        let mut body = String::new();
        loop {
            let written = &start[..start.len() - self.rest.len()];
            let (row, is_joined) = self.row(*expands)?;
            let row = row.trim_start_matches(|c| *strips_tabs && c == '\t');
            match row.strip_prefix(delimiter) {
                // This ends it for bash, and not for dash.
                Some("") if is_joined => return Err(UNUSUAL),
                Some("") if *expands => return self.expand_document(&body, written),
                Some("") => return Ok(()),
                // Within a substitution, bash ends the document here too.
                Some(more) if self.depth > 1 && more.contains(')') => return Err(UNUSUAL),
                _ => body.extend([row, "\n"]),
            }
        }
    }

    /// The next line of a here-document, and whether it was joined from several.
    fn row(&mut self, joins: bool) -> Parsed<(String, bool)> {
        let mut row = String::new();
        let mut is_joined = false;
        while !self.rest.is_empty() {
            let (piece, rest) = self.rest.split_once('\n').unwrap_or((self.rest, ""));
            self.rest = rest;
            row.push_str(piece);
            if !joins || (piece.len() - piece.trim_end_matches('\\').len()).is_multiple_of(2) {
                return Ok((row, is_joined));
            }
            row.pop();
            is_joined = true;
        }
        Err(UNCLOSED)
    }

    /// bash joins the lines and strips their tabs before it reads a substitution, and dash reads one as it is written.
    fn expand_document(&mut self, body: &str, written: &str) -> Parsed {
        self.of(body).quoted(&mut Word::default(), None)?;
        if body != written {
            self.of(written).quoted(&mut Word::default(), None)?;
        }
        Ok(())
    }
}

/// `"a=b"/c` is a program, and after `a[b[c]=` bash reads on to the closing bracket.
fn sets_variable(written: &str, bare: &str) -> bool {
    let rest = written.trim_start_matches(is_name);
    let rest = if rest.starts_with('[') { after_subscript(bare) } else { Some(rest) };
    written.starts_with(is_name) && rest.is_some_and(|rest| rest.starts_with('=') || rest.starts_with("+="))
}

/// What follows the bracket that closes the first.
fn after_subscript(bare: &str) -> Option<&str> {
    let mut open = 0;
    for (at, bracket) in bare.match_indices(['[', ']']) {
        open += if bracket == "[" { 1 } else { -1 };
        if open == 0 {
            return Some(&bare[at + 1..]);
        }
    }
    None
}
