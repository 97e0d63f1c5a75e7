//! The grammars of shells, and how each spells a word.

/// PowerShell takes each of these for `'`.
const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
/// And each of these for `"`.
const DOUBLE_QUOTES: [char; 4] = ['"', '“', '”', '„'];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// That of `sh` and `bash`.
    #[default]
    Posix,
    PowerShell,
    Cmd,
    /// That of another shell that takes `-c`, such as fish.
    Other,
}

impl Dialect {
    /// `program` is a shell's name or path.
    pub fn of(program: &str) -> Self {
        match name_of(program).as_str() {
            "ash" | "bash" | "dash" | "ksh" | "sh" | "zsh" => Self::Posix,
            "powershell" | "pwsh" | "pwsh-preview" => Self::PowerShell,
            "cmd" => Self::Cmd,
            _ => Self::Other,
        }
    }

    pub fn is_single_quote(self, c: char) -> bool {
        match self {
            Self::PowerShell => SINGLE_QUOTES.contains(&c),
            Self::Cmd => false,
            Self::Posix | Self::Other => c == '\'',
        }
    }

    pub fn is_double_quote(self, c: char) -> bool {
        if self == Self::PowerShell { DOUBLE_QUOTES.contains(&c) } else { c == '"' }
    }

    /// The character that makes the next one plain.
    pub fn escape_sign(self) -> char {
        match self {
            Self::PowerShell => '`',
            Self::Cmd => '^',
            Self::Posix | Self::Other => '\\',
        }
    }

    /// `text` as one word. cmd has no way to quote `"` or `%`.
    pub fn quote(self, text: &str) -> String {
        match self {
            Self::PowerShell => {
                let doubled = SINGLE_QUOTES.iter().fold(text.to_owned(), |it, c| it.replace(*c, &format!("{c}{c}")));
                format!("'{doubled}'")
            }
            Self::Cmd => format!("\"{text}\""),
            Self::Posix | Self::Other => format!("'{}'", text.replace('\'', r"'\''")),
        }
    }

    /// `text` as it must stand within double quotes.
    pub fn escape(self, text: &str) -> String {
        let mut escaped = String::new();
        for c in text.chars() {
            if self != Self::Cmd && (self.is_double_quote(c) || ['$', '`', self.escape_sign()].contains(&c)) {
                escaped.push(self.escape_sign());
            }
            escaped.push(c);
        }
        escaped
    }

    /// What stands for a variable of the environment.
    pub fn variable(self, name: &str) -> String {
        match self {
            Self::PowerShell => format!("${{env:{name}}}"),
            Self::Cmd => format!("%{name}%"),
            Self::Posix | Self::Other => format!("${{{name}}}"),
        }
    }

    pub fn quoted_variable(self, name: &str) -> String {
        format!("\"{}\"", self.variable(name))
    }

    /// `line` such that its first word is run, where PowerShell would print one that is in quotes.
    pub fn as_command(self, line: &str) -> String {
        let is_quoted = line.trim_start().starts_with(|c| self.is_single_quote(c) || self.is_double_quote(c));
        if self == Self::PowerShell && is_quoted { format!("& {line}") } else { line.into() }
    }
}

/// The name of a program in lower case, without its folder or ending, whichever system the path is of.
pub fn name_of(program: &str) -> String {
    let file = program.rsplit(['/', '\\']).next().unwrap_or(program);
    file.rsplit_once('.').map_or(file, |(name, _)| name).to_lowercase()
}
