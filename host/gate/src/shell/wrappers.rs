//! Programs that run other commands.

use super::syntax::{KEYWORDS, Parser, UNUSUAL};
use super::windows_programs::system_program_in_bash;
use super::{Command, Kind, MADE_AT_RUN_TIME, Parsed, Role, SHELLS, Word, among, is_name, program_name};

/// Each with its options, where `=` marks one that takes a value, and the number of operands before the command.
const WRAPPERS: [(&str, &str, usize); 13] = [
    ("builtin", "", 0),
    ("command", "-p", 0),
    ("doas", "-n -u=", 0),
    ("env", "- -i -u= --ignore-environment --unset=", 0),
    ("exec", "-c", 0),
    ("nice", "-n= --adjustment=", 0),
    ("nohup", "", 0),
    ("setsid", "-f -w", 0),
    ("stdbuf", "-e= -i= -o=", 0),
    ("sudo", "-E -H -S -n -g= -u= --user=", 0),
    ("time", "-p -v -f=", 0),
    ("timeout", "-k= -s= --foreground --kill-after= --preserve-status --signal=", 1),
    ("xargs", "-0 -r -t -I= -L= -P= -d= -n= --no-run-if-empty --null", 0),
];

/// Those whose options are not worth knowing.
const RUNNERS: &str = "bundle bunx busybox bwrap caffeinate chroot chrt conda conhost direnv docker fakeroot fish \
    flock forfiles gdb gsudo ionice kubectl ltrace mise nix-shell noglob npx nsenter parallel perf pipenv pkexec podman \
    poetry runas runuser schtasks screen script ssh start strace su systemd-run taskset tmux unbuffer unshare uv uvx \
    valgrind watch wine winpty wsl wt xvfb-run";
/// Runners whose commands have other files than this machine's.
const REMOTE_RUNNERS: &str = "docker kubectl podman ssh";
/// Builtins that take their arguments for variables or numbers.
const EVALUATORS: &str = "declare export let local read readonly typeset unset wait";
const WINDOWS_SHELLS: &str = "cmd powershell pwsh pwsh-preview";
const SCRIPT_SWITCHES: &str = "/c /k -command -ec -enc -encodedcommand";

impl Parser<'_> {
    /// The command that `words` make, with what it runs in turn.
    pub fn unwrap(&mut self, mut words: Vec<Word>) -> Parsed<Command> {
        let variables = words.drain(..words.iter().take_while(|word| word.is_assignment()).count()).collect();
        let first = words.first().map_or("", |word| word.text.as_str());
        // `a[x y]=1 b` runs `b`.
        if among(KEYWORDS, first) || names_item(first) {
            return Err(UNUSUAL);
        }
        let mut command = Command { variables, ..Command::of(words) };
        for variable in &command.variables {
            if names_item(&variable.text) {
                self.line.evaluates = true;
                self.subscripts(&variable.text)?;
            }
        }
        command.also.extend(system_program_in_bash(&command));
        self.with_inner(command)
    }

    /// The same where the first word can only be a program.
    pub fn unwrap_program(&mut self, words: Vec<Word>) -> Parsed<Command> {
        self.with_inner(Command::of(words))
    }

    /// Whether some of a program's arguments may be a script.
    pub fn runs_others(program: &str) -> bool {
        [SHELLS, WINDOWS_SHELLS, RUNNERS].iter().any(|list| among(list, program))
    }

    /// Arithmetic evaluates what a variable holds, so `x='a[$(b)]'; ((x))` runs `b`. Any of a line's values may get there.
    pub fn computed_values(&mut self) -> Parsed {
        if !self.line.intricate && !self.line.evaluates {
            return Ok(());
        }
        let assigned = self.line.all_commands().into_iter().flat_map(|command| &command.variables);
        let looped = self.line.loops.iter().flat_map(|(_, words)| words);
        let spelt_out = assigned.chain(looped).chain(&self.line.items).filter(|word| word.kind <= Kind::FileNames);
        let values: Vec<_> = spelt_out.map(|word| word.text.clone()).collect();
        values.iter().try_for_each(|value| self.subscripts(value))
    }

    fn with_inner(&mut self, mut command: Command) -> Parsed<Command> {
        if command.words.is_empty() {
            return Ok(command);
        }
        let program = command.program().unwrap_or_default();
        let arguments = command.arguments();
        let names_variable = among("[ printf test", program) && arguments.iter().any(|it| it.text.starts_with("-v"));
        if names_variable || among(EVALUATORS, program) {
            self.line.evaluates = true;
            for argument in arguments {
                self.subscripts(&argument.text)?;
            }
        }
        let (role, inner) = self.nested(|this| this.inner(program, arguments))?;
        // Under `sudo`, or with a variable set, a command is no longer the one that a rule allows.
        let changes_it = among("doas sudo", program) || !command.is_stock() || inner.is_empty();
        command.role = if role == Role::Transparent && changes_it { Role::Itself } else { role };
        command.inner = inner;
        Ok(command)
    }

    fn inner(&mut self, program: &str, arguments: &[Word]) -> Parsed<(Role, Vec<Command>)> {
        let first = arguments.first().map_or("", |word| word.text.as_str());
        Ok(match program {
            "eval" => (Role::Transparent, self.commands_in(&arguments[usize::from(first == "--")..])?),
            "trap" if arguments.len() > 1 && first != "-" => {
                (Role::Itself, self.commands_in(&arguments[usize::from(first == "--")..][..1])?)
            }
            "alias" if !arguments.is_empty() => self.hidden(),
            "source" | "." if is_stream(first) => self.hidden(),
            "command" if among("-v -V", first) => Default::default(),
            "find" => (Role::Itself, self.run_by_find(arguments)?),
            _ if among(SHELLS, program) => self.of("").for_shell(program).run_by_shell(arguments)?,
            _ if among(WINDOWS_SHELLS, program) => {
                let before = self.line.commands.len();
                if !self.run_by_windows_shell(program, arguments) {
                    self.hidden();
                }
                (Role::Runner, self.line.commands.split_off(before))
            }
            _ if among(RUNNERS, program) => self.guesses(program, arguments),
            _ => match WRAPPERS.iter().find(|(name, ..)| *name == program) {
                Some(wrapper) => self.run_by_wrapper(wrapper, arguments)?,
                None => Default::default(),
            },
        })
    }

    fn hidden(&mut self) -> (Role, Vec<Command>) {
        self.line.unreadable = Some(MADE_AT_RUN_TIME);
        Default::default()
    }

    /// The commands of the script that `words` make together.
    fn commands_in(&mut self, words: &[Word]) -> Parsed<Vec<Command>> {
        if !words.iter().all(Word::is_plain) {
            return Ok(self.hidden().1);
        }
        let script = words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        let before = self.line.commands.len();
        self.of(&script).script()?;
        Ok(self.line.commands.split_off(before))
    }

    fn guesses(&mut self, runner: &str, arguments: &[Word]) -> (Role, Vec<Command>) {
        let commands = self.line.commands.len();
        let marks = (self.line.unreadable, self.line.intricate);
        let mut shell = None;
        for word in arguments.iter().filter(|word| word.is_plain()) {
            if word.text.contains([' ', '\t', '\n', ';']) {
                self.guess_at(&word.text, runner, shell.as_deref());
            } else {
                shell = program_among(SHELLS, word).or(shell);
            }
        }
        (self.line.unreadable, self.line.intricate) = marks;
        let name = |word| program_among(WINDOWS_SHELLS, word);
        if let Some((at, shell)) = arguments.iter().enumerate().find_map(|(at, word)| Some((at, name(word)?))) {
            // It may be no program at all, so its having no script says nothing.
            self.run_by_windows_shell(&shell, &arguments[at + 1..]);
            // Away from Windows, the word is more often a folder or a package, as in `npx eslint src/cmd /repo`.
            let is_script_switch = |word: &Word| among(SCRIPT_SWITCHES, &word.text.to_lowercase());
            let rest = &arguments[at + 1..];
            let has_script = rest.first().is_some_and(|word| word.text == "-c") || rest.iter().any(is_script_switch);
            if !cfg!(windows) && !has_script {
                self.line.unreadable = marks.0;
            }
        }
        (Role::Runner, self.line.commands.split_off(commands))
    }

    /// Reads what may be no script at all. `shell` is the last that the runner's arguments have named.
    fn guess_at(&mut self, text: &str, runner: &str, shell: Option<&str>) {
        let redirections = self.line.redirections.len();
        // A runner that is given no shell uses `sh`, as `watch` does.
        let _ = self.of(text).for_shell(shell.unwrap_or("sh")).script();
        // With none, `a > b` is as likely to be another language's.
        if shell.is_none() || among(REMOTE_RUNNERS, runner) {
            self.line.redirections.truncate(redirections);
        }
    }

    /// False if it is given no script.
    fn run_by_windows_shell(&mut self, shell: &str, arguments: &[Word]) -> bool {
        let read = if shell == "cmd" { self.run_by_cmd(arguments) } else { self.run_by_powershell(shell, arguments) };
        self.line.unreadable = read.err().or(self.line.unreadable);
        read.unwrap_or(true)
    }

    fn run_by_shell(&mut self, arguments: &[Word]) -> Parsed<(Role, Vec<Command>)> {
        let mut rest = arguments;
        let mut letters = String::new();
        while let [option, more @ ..] = rest
            && option.text.starts_with(['-', '+'])
        {
            rest = more;
            match option.text.as_str() {
                _ if !option.is_plain() => return Ok(self.hidden()),
                "--version" | "--help" => return Ok(Default::default()),
                "--login" | "--noprofile" | "--norc" | "--posix" => {}
                "--" | "-" => break,
                long if long.starts_with("--") => return Ok(self.hidden()),
                short => {
                    letters.push_str(short);
                    rest = rest.get(short.matches(['o', 'O']).count()..).unwrap_or_default();
                }
            }
        }
        Ok(match rest.first() {
            Some(_) if letters.contains('c') => {
                let is_ordinary = letters.chars().all(|letter| "-celoux".contains(letter));
                (if is_ordinary { Role::Transparent } else { Role::Itself }, self.commands_in(&rest[..1])?)
            }
            Some(file) if !letters.contains('s') && !is_stream(&file.text) => Default::default(),
            _ => self.hidden(),
        })
    }

    fn run_by_find(&mut self, arguments: &[Word]) -> Parsed<Vec<Command>> {
        let mut inner = Vec::new();
        let mut rest = arguments.iter();
        while let Some(action) = rest.find(|word| among("-exec -execdir -ok -okdir", &word.text)) {
            self.line.wanders |= action.text.ends_with("dir");
            let mut previous = "";
            let words = rest.by_ref().take_while(|&word| {
                let follows_name = std::mem::replace(&mut previous, &word.text) == "{}";
                word.text != ";" && !(word.text == "+" && follows_name)
            });
            let words = words.map(|word| filled_in(word, "{}", Kind::FileNames)).collect();
            inner.push(self.unwrap(words)?);
        }
        Ok(inner)
    }

    fn run_by_wrapper(
        &mut self,
        &(program, options, operands): &(&str, &str, usize),
        arguments: &[Word],
    ) -> Parsed<(Role, Vec<Command>)> {
        let mut rest = arguments;
        let mut placeholder = None;
        while let [option, more @ ..] = rest
            && option.is_option()
        {
            rest = more;
            let text = option.text.as_str();
            if text == "--" {
                break;
            } else if among(options, text) && !text.ends_with('=') {
                continue;
            }
            let mut valued = options.split(' ').filter_map(|listed| listed.strip_suffix('='));
            let Some((name, mut value)) = valued.find_map(|name| Some((name, text.strip_prefix(name)?))) else {
                self.line.intricate = true;
                self.line.wanders = true;
                return Ok(self.guesses(program, arguments));
            };
            if let ("", [next, more @ ..]) = (value, rest) {
                value = &next.text;
                rest = more;
            }
            placeholder = placeholder.or((name == "-I").then_some(value));
        }
        let Some(words) = rest.get(operands..).filter(|words| !words.is_empty()) else { return Ok(Default::default()) };
        self.line.intricate |= !arguments[..arguments.len() - words.len()].iter().all(Word::is_plain);
        let words = match placeholder {
            Some(placeholder) => words.iter().map(|word| filled_in(word, placeholder, Kind::AnyWord)).collect(),
            None if program == "xargs" => [words, &[Word { text: "$@".into(), kind: Kind::AnyWords }]].concat(),
            None => words.to_vec(),
        };
        Ok((Role::Transparent, vec![self.unwrap(words)?]))
    }
}

fn filled_in(word: &Word, placeholder: &str, kind: Kind) -> Word {
    if word.text.contains(placeholder) {
        Word { text: word.text.replace(placeholder, "{}"), kind: word.kind.max(kind) }
    } else {
        word.clone()
    }
}

fn is_stream(file: &str) -> bool {
    ["<(", "/dev/", "/proc/"].iter().any(|start| file.starts_with(start))
}

/// The program in `list` that `word` names.
fn program_among(list: &str, word: &Word) -> Option<String> {
    word.file_name().map(program_name).filter(|name| among(list, name))
}

/// Whether it starts as `a[b]` does.
fn names_item(text: &str) -> bool {
    text.starts_with(is_name) && text.trim_start_matches(is_name).starts_with('[')
}
