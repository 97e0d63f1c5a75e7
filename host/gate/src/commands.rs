//! Patterns for commands. One that allows is read narrowly, and one that forbids widely.

use std::sync::OnceLock;

use brant_config::policy::wildcard;

use crate::matching::Match;
use crate::shell::{Command, Kind, Line, Role, Word, aliases, among, program_name};

/// Stands for a `*` that is no wildcard. No line that can be read holds it, or the NUL that joins words.
const STAR: &str = "\x01";
/// Limit: arguments of `ssh` and its like that are tried as a command. Past it: a ban on the program named applies.
/// Each try reads all the later arguments.
const RUNNER_REACH: usize = 64;

/// Programs whose first operand says what they do, so that `git commit -m push` is no `git push`.
const WITH_VERBS: &str = "apt apt-get brew cargo docker gh git go helm kubectl npm pip pip3 pnpm podman systemctl \
    terraform yarn";

/// Everyday commands whose arguments change from call to call and add little to what they can do.
/// Each is the words that they start with, and what may come next.
const ROUTINE: [(&str, &str); 17] = [
    ("bun", "test"),
    ("cargo", "bench build check clippy doc fmt nextest test"),
    ("deno", "check fmt lint test"),
    ("dotnet", "build format test"),
    ("git", "add commit status"),
    ("go", "build fmt test vet"),
    ("gradle", "build check test"),
    ("./gradlew", "build check test"),
    ("mvn", "compile test verify"),
    ("npm", "test"),
    ("npm run", SCRIPTS),
    ("pnpm", SCRIPTS),
    ("pnpm run", SCRIPTS),
    ("ruff", "check format"),
    ("swift", "build test"),
    ("yarn", SCRIPTS),
    ("yarn run", SCRIPTS),
];
const SCRIPTS: &str = "build check format lint test typecheck";
/// Programs that are routine whatever follows.
const ROUTINE_PROGRAMS: &str =
    "black eslint flake8 jest mypy prettier pyright pytest rspec rubocop tsc unittest vitest";
/// What starts a toolchain's program in a project's own environment.
const LAUNCHERS: [&str; 7] = ["bundle exec", "npx", "pnpm exec", "poetry run", "python -m", "python3 -m", "uv run"];

const OPERATORS: [char; 5] = ['|', ';', '&', '>', '<'];

/// Every rule meets every command of a line, so what depends on the pattern alone is worked out once.
pub struct CommandPattern {
    words: Vec<String>,
    /// The words, joined as a command's are.
    whole: String,
    /// What the first word says before any wildcard.
    head: String,
    /// The first word without its folder, in lower case.
    program: String,
    /// If that is `*` alone, the first word as the end of a path: only its folder says what is meant.
    in_folder: Option<String>,
    /// What a whole line is matched with, if the pattern spans commands or starts anywhere.
    of_line: Option<String>,
    /// As `whole`, with each backslash taken for a path's.
    whole_of_windows: String,
    /// The pattern as it is put to a [folded](aliases::folded) command.
    folded: OnceLock<Box<CommandPattern>>,
    is_folded: bool,
    text: String,
}

impl CommandPattern {
    pub fn new(pattern: &str) -> Self {
        // Other agents write `git push:*`.
        let pattern = pattern.strip_suffix(":*").map_or_else(|| pattern.into(), |start| format!("{start} *"));
        let whole_of_windows = words_of_windows(&pattern.replace("\\*", STAR)).join("\0");
        Self { whole_of_windows, ..Self::of_words(words_of(&pattern.replace("\\*", STAR)), pattern) }
    }

    fn of_words(words: Vec<String>, text: String) -> Self {
        let first = words.first().map_or("", String::as_str);
        let file = first.rsplit('/').next().unwrap_or(first).to_lowercase();
        let line = words.join(" ");
        Self {
            whole: words.join("\0"),
            head: first.chars().take_while(|c| !matches!(c, '*' | '\0' | '\x01')).collect(),
            // Only in a line for Windows is `install.ps1` the same as `install`, and there the pattern is folded.
            program: if file.ends_with(".exe") { program_name(&file) } else { file },
            in_folder: first
                .ends_with("/*")
                .then(|| format!("*{}", first.trim_start_matches(['.', '~']).to_lowercase())),
            of_line: (line.starts_with('*') || line.contains(OPERATORS)).then(|| format!("* {} *", spaced(&line))),
            words,
            whole_of_windows: String::new(),
            folded: OnceLock::new(),
            is_folded: false,
            text,
        }
    }

    fn folded(&self) -> &Self {
        self.folded.get_or_init(|| {
            let words = aliases::folded(&Vec::from_iter(words_of_windows(&self.text).into_iter().map(Word::plain)));
            let words = words.into_iter().map(|word| word.text).collect();
            Box::new(Self { is_folded: true, ..Self::of_words(words, String::new()) })
        })
    }

    /// Whether the command, with its variables, is the pattern from end to end.
    pub fn allows(&self, command: &Command) -> bool {
        let is_of_windows = !command.written.is_empty();
        if !is_of_windows && !command.texts().next().unwrap_or_default().starts_with(&self.head) {
            return false;
        }
        let text = joined(command.texts());
        let fits = |pattern: &str| {
            wildcard(pattern, &text) || pattern.strip_suffix("\0*").is_some_and(|start| wildcard(start, &text))
        };
        (command.words.is_empty() || command.program().is_some())
            && (fits(&self.whole) || (is_of_windows && fits(&self.whole_of_windows)))
    }

    /// Whether it also spells out what the command runs, as `sudo apt *` does and `sudo *` does not.
    pub fn allows_inner(&self, command: &Command) -> bool {
        let is_named = |inner: &Command| {
            let is_it = |word: &String| inner.texts().next() == Some(word);
            inner.inner.is_empty() && self.words.iter().skip(1).any(is_it)
        };
        !self.words.iter().any(|word| word.contains('*')) || matches!(&command.inner[..], [inner] if is_named(inner))
    }

    pub fn forbids(&self, command: &Command, line: &Line) -> Match {
        let mut found = Match::from(self.allows(command));
        let reach = if command.role == Role::Runner { RUNNER_REACH } else { 1 };
        let starts = |words: &'_ [Word]| {
            Vec::from_iter((0..words.len().min(reach)).filter(|at| *at == 0 || words[*at].is_plain()))
        };
        for words in [&command.words, &command.written] {
            for at in starts(words) {
                found = found.max(self.forbids_words(&words[at], &words[at + 1..]));
                if line.is_for_windows()
                    && let [program, arguments @ ..] = &aliases::folded(&words[at..])[..]
                {
                    found = found.max(self.folded().forbids_words(program, arguments));
                }
            }
            if command.role == Role::Runner && words.iter().skip(reach).any(|word| self.may_start_at(word, line)) {
                found = found.max(Match::Maybe);
            }
        }
        found
    }

    fn may_start_at(&self, word: &Word, line: &Line) -> bool {
        let fits_on_windows = || {
            let folded = aliases::folded(std::slice::from_ref(word));
            folded.first().is_some_and(|program| self.folded().forbids_program(program) != Match::No)
        };
        // A pattern for any program has been tried on the runner itself, with all of its arguments.
        let names_program = self.program != "*" || self.in_folder.is_some();
        let is_named = || names_program && self.forbids_program(word) != Match::No;
        word.is_plain() && (is_named() || (line.is_for_windows() && fits_on_windows()))
    }

    /// For a pattern that spans commands, such as `curl * | sh`, or that starts anywhere.
    pub fn forbids_line(&self, text: &str, line: &Line) -> bool {
        let Some(pattern) = &self.of_line else { return false };
        let fits_on_windows = |script: &str| {
            let script = format!(" {} ", spaced(script));
            let pattern = format!("* {} *", spaced(&self.text));
            wildcard(&aliases::folded_text(&pattern), &aliases::folded_text(&script))
                || wildcard(&pattern.to_lowercase(), &script.to_lowercase().replace(['`', '^'], ""))
        };
        let mut scripts = line.windows_scripts.iter().map(String::as_str).chain([text]);
        wildcard(pattern, &format!(" {} ", spaced(text))) || (line.is_for_windows() && scripts.any(fits_on_windows))
    }

    /// The program may be in any folder.
    fn forbids_program(&self, program: &Word) -> Match {
        let wanted = &self.program;
        match program.file_name() {
            Some(_) if let Some(path) = &self.in_folder => {
                if program.is_plain() {
                    wildcard(path, &format!("/{}", program.text.to_lowercase())).into()
                } else {
                    Match::Maybe
                }
            }
            Some(name) if fits(wanted, &program_name(name)) || fits(wanted, &name.to_lowercase()) => Match::Yes,
            Some(_) => Match::No,
            None => Match::Maybe,
        }
    }

    /// The options may be in any order, and other arguments may come between.
    fn forbids_words(&self, program: &Word, arguments: &[Word]) -> Match {
        let (wanted, [_, rest @ ..]) = (&self.program, self.words.as_slice()) else { return Match::No };
        let mut found = self.forbids_program(program);
        let may_hold_arguments = program.kind == Kind::AnyWords && program.file_name().is_none();
        if found == Match::No || may_hold_arguments {
            return found;
        }
        let (options, operands): (Vec<_>, Vec<_>) =
            rest.iter().filter(|word| *word != "*").partition(|word| word.starts_with('-'));
        let starts_with_verb =
            among(WITH_VERBS, wanted) && rest.first().is_some_and(|word| !word.starts_with(['*', '-']));
        if starts_with_verb {
            let verb = |word: &Word| if word.is_plain() { fits(operands[0], &word.text).into() } else { Match::Maybe };
            found = found.min(verbs(arguments).map(verb).max().unwrap_or(Match::No));
        }
        let mut unseen = operands.iter().peekable();
        for word in arguments {
            unseen.next_if(|operand| fits(operand, &word.text));
        }
        // A cmdlet's parameter may be cut short, in the pattern too.
        let is_cmdlets = |option: &str| self.is_folded && wanted.contains('-') && option.starts_with("--");
        let is_given = |option: &str| {
            let is_alike = |text: &str| {
                is_cmdlets(text) && text.len() > 2 && (option.starts_with(text) || text.starts_with(option))
            };
            has_option(option, arguments) || (is_cmdlets(option) && arguments.iter().any(|word| is_alike(&word.text)))
        };
        let missing = unseen.count() + options.iter().filter(|option| !is_given(option)).count();
        let unknown = arguments.iter().map(|word| match word.kind {
            Kind::Plain => 0,
            Kind::FileNames => usize::from(starts_with_verb),
            Kind::AnyWord => 1,
            Kind::AnyWords => missing,
        });
        found.min(match missing {
            0 => Match::Yes,
            _ if missing <= unknown.sum() => Match::Maybe,
            _ => Match::No,
        })
    }
}

fn words_of(pattern: &str) -> Vec<String> {
    shlex::split(pattern).unwrap_or_else(|| pattern.split_whitespace().map(Into::into).collect())
}

fn words_of_windows(pattern: &str) -> Vec<String> {
    words_of(&pattern.replace('\\', "\0")).into_iter().map(|word| word.replace('\0', "\\")).collect()
}

fn joined<'a>(texts: impl Iterator<Item = &'a str>) -> String {
    texts.collect::<Vec<_>>().join("\0").replace('*', STAR)
}

/// `text` without its quotes, and with one space between its words and operators.
fn spaced(text: &str) -> String {
    let text = text.replace(['\'', '"', '\\'], "");
    let text = OPERATORS.iter().fold(text, |text, sign| text.replace(*sign, &format!(" {sign} ")));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn fits(pattern: &str, text: &str) -> bool {
    if !pattern.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'\x01')) {
        return pattern == text || (text.starts_with("./") && pattern == text.trim_start_matches("./"));
    }
    wildcard(&pattern.replace('?', "*"), &text.trim_start_matches("./").replace('*', STAR)) || pattern == text
}

/// The words that may be the first operand: one that follows an option may as well be its value.
fn verbs(arguments: &[Word]) -> impl Iterator<Item = &Word> {
    let is_option = |word: &Word| word.text.starts_with(['-', '+']);
    let is_operand = |at: &usize| {
        let may_be_value = arguments[..*at].last().is_some_and(|word| word.is_option() && !word.text.contains('='));
        !is_option(&arguments[*at]) && !may_be_value
    };
    let end = (0..arguments.len()).find(is_operand).map_or(arguments.len(), |at| at + 1);
    let is_folder = |at: usize| arguments[..at].last().is_some_and(|word| word.text == "-C");
    let may_be_verb =
        move |(at, word): &(usize, &Word)| word.kind == Kind::AnyWords || !(is_option(word) || is_folder(*at));
    arguments[..end].iter().enumerate().filter(may_be_verb).map(|(_, word)| word)
}

/// `-rf` is also in `-fr` and in `-r -f`.
fn has_option(option: &str, arguments: &[Word]) -> bool {
    let is_short = |text: &str| text.starts_with('-') && !text.starts_with("--");
    let has_letter = |letter| arguments.iter().any(|word| is_short(&word.text) && word.text.contains(letter));
    arguments
        .iter()
        .any(|word| fits(option, &word.text) || fits(option, word.text.split('=').next().unwrap_or_default()))
        || (is_short(option) && option.trim_end_matches('*').chars().all(has_letter))
}

/// The narrowest pattern that is likely to be of use again. None if it could not be shown on one line.
pub fn pattern_for(command: &Command) -> Option<String> {
    let plain: Vec<_> = command.own_words().iter().take_while(|word| word.is_plain()).map(|word| &*word.text).collect();
    let routine = routine_length(&plain);
    let kept = command.variables.len() + routine.unwrap_or(command.own_words().len());
    let words: Vec<_> = command.texts().take(kept).map(quote).chain(routine.map(|_| "*".into())).collect();
    Some(words.join(" ")).filter(|it| !it.contains('\n') && (command.words.is_empty() || command.program().is_some()))
}

/// How many of the first words make it a routine command, if it is one.
fn routine_length(words: &[&str]) -> Option<usize> {
    let after = |at: usize, start: &str| {
        let start: Vec<_> = start.split(' ').collect();
        words[at..].starts_with(&start).then_some(at + start.len())
    };
    let mut program = 0;
    while let Some(next) = LAUNCHERS.into_iter().find_map(|launcher| after(program, launcher)) {
        program = next;
    }
    if among(ROUTINE_PROGRAMS, words.get(program)?) {
        return Some(program + 1);
    }
    ROUTINE.into_iter().find_map(|(start, verbs)| {
        let verb = after(program, start)?;
        among(verbs, words.get(verb)?).then_some(verb + 1)
    })
}

fn quote(text: &str) -> String {
    let is_bare = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "'\"\\#;&|<>()`".contains(c));
    let text = text.replace('*', "\\*");
    if is_bare { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
