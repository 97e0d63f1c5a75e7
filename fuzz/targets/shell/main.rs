//! The gate's parser of bash must find every command and redirection that `brush-parser` finds, or give the line up.
#![no_main]

mod oracle;
#[path = "../../../host/gate/src/shell/mod.rs"]
mod shell;

use brant_shell::Shell;

use self::oracle::{Seen, Text};
use self::shell::{Command, Line, Word};

/// The gate judges no redirection to these.
const STREAMS: [&str; 4] = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"];

// Without libFuzzer's hook, which aborts at once, the oracle's own panics can be caught.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |text: &str| check(text));

fn check(text: &str) {
    let line = Line::parse(text, &[Shell::exactly("bash")]);
    let commands = line.all_commands();
    for command in &commands {
        command.effect();
        command.operands();
    }
    if line.unreadable.is_some() {
        return;
    }
    let Some(seen) = Seen::in_line(text) else { return };
    for words in &seen.commands {
        assert!(commands.iter().any(|command| is_command(command, words)), "{text:?} runs {words:?}: {line:?}");
    }
    for (writes, target) in &seen.redirections {
        let is_stream = target.as_deref().is_some_and(|target| STREAMS.contains(&target));
        let is_judged = line.redirections.iter().any(|it| it.writes >= *writes && is_word(&it.target, target));
        assert!(is_stream || is_judged, "{text:?} opens {target:?}: {line:?}");
    }
}

fn is_command(command: &Command, words: &[Text]) -> bool {
    command.words.len() == words.len() && command.words.iter().zip(words).all(|(ours, theirs)| is_word(ours, theirs))
}

/// A word that the gate does not call plain is judged as whatever it may become.
fn is_word(word: &Word, text: &Text) -> bool {
    !word.is_plain() || text.as_ref() == Some(&word.text)
}
