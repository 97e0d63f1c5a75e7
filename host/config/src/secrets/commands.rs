//! Credentials that are known by their place in a command, whatever they look like.

use std::ops::Range;

use super::masks::MASK;
use super::secrecy::{looks_generated, suggests_secret, surely_names_secret};
use super::words::{self, Word};

/// How deep quoted text is read as a command of its own, as in `ssh db 'mysql -pX'`.
const MAX_DEPTH: usize = 4;
/// What comes before the credential in an `Authorization` header.
const SCHEMES: [&str; 3] = ["basic", "bearer", "token"];

/// An option whose name does not say that it takes a credential.
struct SecretOption {
    /// It counts after any of these words.
    programs: &'static str,
    letter: char,
    long: Option<&'static str>,
    takes: Takes,
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Password,
    /// Only within its own word: by itself it asks for one.
    JoinedPassword,
    /// `USER:PASSWORD`
    Login,
}

const OPTIONS: &[SecretOption] = &[
    option("curl", 'u', Some("--user"), Takes::Login),
    option("curl", 'U', Some("--proxy-user"), Takes::Login),
    option("curl", 'b', None, Takes::Password),
    option("http https xh", 'a', None, Takes::Login),
    option("mysql mysqladmin mysqldump mariadb mariadb-dump 7z 7za rar unrar", 'p', None, Takes::JoinedPassword),
    option("login sshpass mongo mongosh mongodump mongorestore", 'p', None, Takes::Password),
    option("sqlcmd bcp zip unzip mosquitto_pub mosquitto_sub", 'P', None, Takes::Password),
    option("redis-cli valkey-cli", 'a', None, Takes::Password),
    option("ldapadd ldapdelete ldapmodify ldapsearch ldapwhoami", 'w', None, Takes::Password),
];

const fn option(programs: &'static str, letter: char, long: Option<&'static str>, takes: Takes) -> SecretOption {
    SecretOption { programs, letter, long, takes }
}

/// A shell line with a mask for each credential, and otherwise as it is written.
pub(super) fn masked_line(line: &str) -> String {
    with_masks(line, in_line(line, 0))
}

/// The same for a program and its arguments.
pub fn masked_arguments<'a>(arguments: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let words: Vec<_> = arguments.into_iter().map(Word::literal).collect();
    words.iter().zip(in_command(&words, 0)).map(|(word, places)| with_masks(&word.text, places)).collect()
}

fn with_masks(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|place| place.start);
    let mut masked = String::new();
    let mut copied = 0;
    for place in places {
        if place.start >= copied {
            masked += &text[copied..place.start];
            masked += MASK;
        }
        copied = copied.max(place.end);
    }
    masked + &text[copied..]
}

fn in_line(line: &str, depth: usize) -> Vec<Range<usize>> {
    let mut found = in_json(line);
    for command in words::commands(line) {
        for (word, places) in command.iter().zip(in_command(&command, depth)) {
            found.extend(places.into_iter().map(|place| word.place_in_line(place)));
        }
    }
    found
}

/// The places of the credentials within each word.
fn in_command(words: &[Word], depth: usize) -> Vec<Vec<Range<usize>>> {
    let mut options: Vec<&SecretOption> = Vec::new();
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let text = word.text.as_str();
        let back = |count: usize| index.checked_sub(count).map_or("", |at| words[at].text.as_str());
        let mut starts = Vec::from_iter(options.iter().filter_map(|option| option.credential_in(text, back(1))));
        starts.extend(after_own_name(word, back(1)));

        // After a stray quote, the lines that follow are still commands.
        let to_end_of_line = |start: usize| start..text[start..].find('\n').map_or(text.len(), |end| start + end);
        let mut places: Vec<_> = starts.into_iter().map(to_end_of_line).collect();
        if is_announced(text, back(1), back(2)) {
            // In JSON, the word goes on after its closing quote.
            let value = if word.starts_quoted { text.trim_end_matches([',', '}']) } else { text };
            places.push(0..value.find('\n').unwrap_or(value.len()));
        }
        if !text.contains(char::is_whitespace) {
            places.extend(in_addresses(text));
            places.extend(in_fields(text));
        }
        places.retain(|place| is_worth_masking(&text[place.clone()], word));
        if depth < MAX_DEPTH && text.contains(|c: char| c.is_whitespace() || c == '"') {
            places.extend(in_line(text, depth + 1));
        }
        found.push(places);

        let program = text.rsplit('/').next().unwrap_or_default();
        for option in OPTIONS.iter().filter(|option| option.programs.split(' ').any(|name| name == program)) {
            if !options.iter().any(|known| std::ptr::eq(*known, option)) {
                options.push(option);
            }
        }
    }
    found
}

impl SecretOption {
    /// Where its credential starts in `word`, which comes after `previous`.
    fn credential_in(&self, word: &str, previous: &str) -> Option<usize> {
        let is_value = self.takes != Takes::JoinedPassword && self.is_last_in(previous) && !word.starts_with("--");
        let short = word.strip_prefix('-').and_then(|rest| rest.strip_prefix(self.letter));
        let long = self.long.and_then(|long| word.strip_prefix(long)?.strip_prefix('='));
        let value = if is_value { word } else { short.or(long)? };
        let start = word.len() - value.len();
        match self.takes {
            Takes::Password | Takes::JoinedPassword => Some(start),
            Takes::Login => match value.split_once(':') {
                Some((user, password)) if !password.is_empty() => Some(start + user.len() + 1),
                // With no password, the name is often a key.
                _ => looks_generated(value).then_some(start),
            },
        }
    }

    /// Whether `word` is this option, alone or after other letters, as in `-su`.
    fn is_last_in(&self, word: &str) -> bool {
        let letters = word.strip_prefix('-').filter(|letters| letters.chars().all(|c| c.is_ascii_alphabetic()));
        self.long == Some(word) || letters.is_some_and(|letters| letters.ends_with(self.letter))
    }
}

/// Where the value starts in `--password=X`, `PASSWORD=X` or `Authorization: Bearer X`.
fn after_own_name(word: &Word, previous: &str) -> Option<usize> {
    let text = word.text.strip_prefix("--header=").unwrap_or(&word.text);
    let is_header = text.len() < word.text.len() || ["-H", "--header"].contains(&previous);
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c))?);
    // `sh -c 'TOKEN=x make'` has more than a value after the name.
    let is_line = word.starts_quoted && text.contains(char::is_whitespace) && !name.starts_with('-') && !is_header;
    let value = match rest.strip_prefix(':') {
        Some(value) if !name.contains('.') && !value.starts_with(':') => without_scheme(value.trim_start()),
        _ => rest.strip_prefix('=')?,
    };
    (!is_line && suggests_secret(name)).then_some(word.text.len() - value.len())
}

/// Whether the words before `word` say that it is a credential.
fn is_announced(word: &str, previous: &str, before_that: &str) -> bool {
    if is_scheme(previous.rsplit(':').next().unwrap_or_default()) {
        let follows_header = previous.contains(':') || before_that.ends_with(':');
        if follows_header || (previous.eq_ignore_ascii_case("bearer") && looks_generated(word)) {
            return true;
        }
    }
    if let Some(name) = previous.strip_suffix(':') {
        let is_sure = surely_names_secret(&name.to_uppercase().replace('-', "_"));
        return !is_scheme(word) && (is_sure || (suggests_secret(name) && looks_generated(word)));
    }
    let is_switch = previous.starts_with("--no-") || previous.ends_with("-stdin");
    let is_option = previous.starts_with('-') && previous.chars().all(is_in_name) && !is_switch;
    // As in `aws configure set aws_secret_access_key X`.
    let is_setting = before_that == "set" && !previous.contains('=');
    (is_option || is_setting) && !word.starts_with("--") && suggests_secret(previous)
}

/// The password of each address in `word`, or a token in its user's place.
fn in_addresses(word: &str) -> impl Iterator<Item = Range<usize>> {
    word.match_indices("://").filter_map(|(at, separator)| {
        let start = at + separator.len();
        let (login, _) = word[start..].split('/').next()?.rsplit_once('@')?;
        let end = start + login.len();
        match login.split_once(':') {
            _ if is_masked(login) => None,
            Some((_, password)) if !password.is_empty() => Some(end - password.len()..end),
            _ => looks_generated(login).then_some(start..end),
        }
    })
}

/// The secret ones among the `NAME=VALUE` of a query, a form or a connection string.
fn in_fields(word: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut start = 0;
    for field in word.split(['&', ';', '?']) {
        let names_secret = |at: &usize| {
            let name = field[..*at].rsplit(|c| !is_in_name(c)).next().unwrap_or_default();
            suggests_secret(name) || ["pwd", "sig", "signature"].iter().any(|it| is_last_word(it, name))
        };
        if let Some(at) = field.match_indices('=').map(|(at, _)| at).find(names_secret) {
            found.push(start + at + 1..start + field.len());
        }
        start += field.len() + 1;
    }
    found
}

/// The value of each `"NAME": "VALUE"` whose name is a secret's.
fn in_json(text: &str) -> Vec<Range<usize>> {
    let value_after = |(at, separator): (usize, &str)| {
        let name = text[..at].rsplit(|c| !is_in_name(c)).next()?;
        let rest = text[at + separator.len()..].trim_start().strip_prefix('"').filter(|_| suggests_secret(name))?;
        let (length, _) = rest.match_indices(['"', '\n']).find(|(end, _)| !rest[..*end].ends_with('\\'))?;
        let start = text.len() - rest.len();
        (length > 0 && !is_masked(&rest[..length])).then_some(start..start + length)
    };
    text.match_indices("\":").filter_map(value_after).collect()
}

/// A variable or a file only says where the credential is, and a command that yields one must stay in sight.
fn is_worth_masking(value: &str, word: &Word) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| name.trim_matches(['{', '}']).chars().all(is_in_name));
    let is_filled_in = word.expands && (is_variable || value.contains("$(") || value.contains('`'));
    let is_file = ["./", "../", "~/"].iter().any(|start| value.starts_with(start));
    !(value.is_empty() || is_masked(value) || is_filled_in || is_file)
}

fn is_masked(value: &str) -> bool {
    value.starts_with(MASK) || (value.starts_with("[redacted:") && value.find(']') == Some(value.len() - 1))
}

fn without_scheme(value: &str) -> &str {
    value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map_or(value, |(_, credential)| credential)
}

fn is_scheme(word: &str) -> bool {
    SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word))
}

fn is_last_word(word: &str, name: &str) -> bool {
    name.rsplit(['-', '_']).next().is_some_and(|last| last.eq_ignore_ascii_case(word))
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}
