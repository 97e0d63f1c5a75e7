//! What well-known programs do.

use super::{Command, Kind, Role, Word, among};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Reads,
    Unknown,
    Changes,
}

/// No argument makes these write or run anything.
const READERS: &str = ": basename cat cd cmp column comm cut df diff dirname du echo egrep false fgrep grep head id jq \
    ls md5sum nl nproc od paste pwd readlink realpath rev seq sha1sum sha256sum sleep stat tac tail tr true type uname \
    wc which whoami";

/// These only read, but for the options beside them.
const READERS_UNLESS: [(&str, &str); 7] = [
    ("[", "-v -R"),
    ("test", "-v -R"),
    ("file", "-C --compile"),
    ("find", "-delete -exec -execdir -fls -fprint -fprint0 -fprintf -ok -okdir"),
    ("rg", "--hostname-bin --pre"),
    ("sort", "-o --compress-program --output"),
    ("tree", "-o -R"),
];

const GIT_READERS: &str =
    "blame describe diff grep log ls-files ls-tree merge-base rev-list rev-parse shortlog show status";
const GIT_UNLESS: &str = "-O --ext-diff --open-files-in-pager --output";
const GIT_CHANGERS: &str = "add am apply checkout cherry-pick clean clone commit fetch init merge mv pull push rebase \
    reset restore revert rm switch";

/// No model is asked about these: they change things, or reach other machines.
const CHANGERS: &str = "chgrp chmod chown cp curl dd doas install kill killall ln mkdir mv nc pkill rm rmdir rsync scp \
    shred ssh su sudo tee touch truncate unlink wget";

impl Command {
    /// What it does by itself, apart from the commands that it runs.
    pub fn effect(&self) -> Effect {
        self.also.iter().map(Self::effect).fold(self.own_effect(), Effect::max)
    }

    fn own_effect(&self) -> Effect {
        let program = self.program().unwrap_or_default();
        let arguments = self.arguments();
        let only_if = |reads: bool| if reads { Effect::Reads } else { Effect::Unknown };
        match program {
            _ if among(CHANGERS, program) => Effect::Changes,
            _ if !self.is_stock() => Effect::Unknown,
            _ if self.role == Role::Transparent || among(READERS, program) => Effect::Reads,
            "git" => git(arguments),
            "sed" => only_if(prints_lines(arguments)),
            "uniq" => only_if(arguments.iter().all(|word| word.is_plain() && among("-c -d -i -u", &word.text))),
            "command" => only_if(arguments.first().is_some_and(|word| word.text == "-v")),
            _ => match READERS_UNLESS.iter().find(|(name, _)| *name == program) {
                Some((_, options)) => unless(options, arguments),
                None => Effect::Unknown,
            },
        }
    }
}

fn unless(options: &str, arguments: &[Word]) -> Effect {
    let gives = |given: &str, option: &str| match option.as_bytes() {
        // A long option may be shortened, and short ones joined.
        [b'-', b'-', ..] => given.len() > 2 && option.starts_with(given.split('=').next().unwrap_or(given)),
        [b'-', letter] => given.starts_with('-') && !given.starts_with("--") && given.as_bytes().contains(letter),
        _ => given == option,
    };
    // A file's name can look like an option.
    let is_known = |word: &Word| {
        word.is_plain() || (word.kind == Kind::FileNames && !word.text.starts_with(['*', '?', '[', '-', '{']))
    };
    if arguments.iter().any(|word| options.split(' ').any(|option| gives(&word.text, option))) {
        Effect::Changes
    } else if arguments.iter().all(is_known) {
        Effect::Reads
    } else {
        Effect::Unknown
    }
}

fn git(arguments: &[Word]) -> Effect {
    let mut rest = arguments;
    loop {
        rest = match rest {
            [option, more @ ..] if option.text == "--no-pager" => more,
            [option, folder, more @ ..] if option.text == "-C" && folder.is_plain() => more,
            _ => break,
        };
    }
    let Some((verb, rest)) = rest.split_first() else { return Effect::Unknown };
    let only_lists = rest.iter().all(|word| among("-a -r -v -vv --all --list --show-current", &word.text));
    match verb.text.as_str() {
        "branch" | "remote" | "tag" if only_lists => Effect::Reads,
        verb if among(GIT_READERS, verb) => unless(GIT_UNLESS, rest),
        verb if among(GIT_CHANGERS, verb) => Effect::Changes,
        _ => Effect::Unknown,
    }
}

/// `sed -n 10,20p RULES_FILE`.
fn prints_lines(arguments: &[Word]) -> bool {
    let [quiet, script, files @ ..] = arguments else { return false };
    let is_range = |range: &str| range.chars().all(|c| c.is_ascii_digit() || c == ',' || c == '$');
    arguments.iter().all(Word::is_plain)
        && quiet.text == "-n"
        && script.text.strip_suffix('p').is_some_and(is_range)
        && !files.iter().any(Word::is_option)
}
