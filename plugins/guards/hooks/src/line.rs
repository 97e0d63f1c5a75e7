//! A hook's command, as a line for the shell that runs it.

use brant_sdk::{Error, Result};
use brant_shell::Dialect;

/// The variables that a command may hold in any quotes. The shell fills them in, so that a path never becomes code.
const VARIABLES: [&str; 3] = ["PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT", "CLAUDE_PROJECT_DIR"];

/// With `args`, `command` is a program, and each of them is one word.
pub fn of(command: &str, args: Option<&[String]>, dialect: Dialect) -> Result<String> {
    let mut line = command.to_owned();
    if let Some(args) = args {
        let words = [command].into_iter().chain(args.iter().map(String::as_str));
        line = words.map(|word| dialect.quote(word)).collect::<Vec<_>>().join(" ");
    }
    if dialect == Dialect::Posix {
        return Ok(VARIABLES.iter().fold(line, |line, name| quote_variable(&line, &dialect.variable(name))));
    }
    let words = words(&line, dialect);
    // Windows would open the script in an editor, and the hook would seem to have passed.
    if words.iter().find(|word| !word.trim().is_empty()).is_some_and(|it| it.trim_matches(['"', '\'']).ends_with(".sh"))
    {
        return Err(Error::other("it is a script for `sh`, which is not installed; on Windows, install Git"));
    }
    let line: String = words.into_iter().map(|word| in_double_quotes(word, dialect)).collect();
    Ok(if args.is_some() || line.trim_start() != command.trim_start() { dialect.as_command(&line) } else { line })
}

/// Has `sh` expand `variable` to one word wherever it stands.
fn quote_variable(command: &str, variable: &str) -> String {
    let mut quoted = String::new();
    let mut quote = None;
    let mut is_escaped = false;
    for (index, piece) in command.split(variable).enumerate() {
        if index > 0 {
            let (open, close) = match quote {
                Some('\'') => ("'\"", "\"'"),
                Some(_) => ("", ""),
                None => ("\"", "\""),
            };
            quoted.extend([open, variable, close]);
        }
        for c in piece.chars() {
            match c {
                '"' | '\'' if !is_escaped && quote.is_none_or(|open| open == c) => quote = quote.xor(Some(c)),
                _ => {}
            }
            is_escaped = c == '\\' && !is_escaped && quote != Some('\'');
        }
        quoted += piece;
    }
    quoted
}

/// The words of a line for PowerShell or cmd, and the signs between them, each as it is written.
fn words(line: &str, dialect: Dialect) -> Vec<&str> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut quote = None;
    for (at, c) in line.char_indices() {
        if (c == '"' || (c == '\'' && dialect == Dialect::PowerShell)) && quote.is_none_or(|open| open == c) {
            quote = quote.xor(Some(c));
        } else if quote.is_none() && " \t\n;&|<>(),".contains(c) {
            words.extend([&line[start..at], &line[at..=at]]);
            start = at + 1;
        }
    }
    words.push(&line[start..]);
    words
}

/// A word that holds a variable, quoted from end to end: these shells do not join a quoted part to a bare one.
fn in_double_quotes(word: &str, dialect: Dialect) -> String {
    let written = |name| Dialect::Posix.variable(name);
    if !VARIABLES.iter().any(|name| word.contains(&written(name))) {
        return word.into();
    }
    let literal = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
    let mut text = match literal {
        Some(literal) => dialect.escape(&literal.replace("''", "'")),
        None => word.replace('"', ""),
    };
    for name in VARIABLES {
        text = text.replace(&dialect.escape(&written(name)), &written(name));
        text = text.replace(&written(name), &dialect.variable(name));
    }
    format!("\"{text}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(command: &str, dialect: Dialect) -> String {
        let line = of(&command.replace('@', "${PLUGIN_ROOT}"), None, dialect).unwrap();
        line.replace(&dialect.variable("PLUGIN_ROOT"), "@")
    }

    #[test]
    fn the_root_is_one_word_in_any_quotes() {
        let quoted = line(r#"@/a "@/b" '@/c' \"@ "it's @""#, Dialect::Posix);
        assert_eq!(quoted, r#""@"/a "@/b" ''"@"'/c' \""@" "it's @""#);
        assert_eq!(line(r#"@/a "@"/b '@/$c d';e"#, Dialect::PowerShell), r#"& "@/a" "@/b" "@/`$c d";e"#);
        assert_eq!(line(r#"@\a.cmd "@/b c">@\log"#, Dialect::Cmd), r#""@\a.cmd" "@/b c">"@\log""#);
    }
}
