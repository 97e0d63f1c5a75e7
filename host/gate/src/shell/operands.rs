//! What well-known programs do to the paths that they are given.

use super::{Command, Effect, Role, Word, among};

/// Programs that change no file, besides those that only read.
const HARMLESS: &str =
    "[ break continue date env exit export kill local printf ps pushd popd read return set shift test unset wait";
/// Each with the ending of what it makes.
const PACKERS: [(&str, &str); 4] = [("gzip", ".gz"), ("bzip2", ".bz2"), ("xz", ".xz"), ("zstd", ".zst")];
const UNPACKERS: &str = "bunzip2 gunzip unxz unzstd";
const GREP_VALUED: &str = "-A -B -C -d -e -f -m --exclude --exclude-dir --file --include --regexp";
const RG_VALUED: &str = "-A -B -C -M -T -d -e -f -g -j -m -r -t --file --glob --iglob --max-depth --regexp --type";

/// From the least harm to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Reads,
    /// It prints the file.
    Shows,
    /// It makes it, or changes a part of it or its permissions.
    Changes,
    /// It overwrites it, or what a link there leads to.
    Overwrites,
    /// It moves or packs it, so that what it holds is not lost.
    Moves,
    /// It removes it, and does not follow a link there.
    Removes,
}

/// Which of the files beneath a folder a program goes to.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    pub skips_ignored: bool,
    pub skips_hidden: bool,
    /// Globs for names. With none, all count.
    pub only: Vec<String>,
    pub except: Vec<String>,
}

#[derive(Debug)]
pub enum Operand {
    /// A path, and with a filter what lies beneath it.
    Path { word: Word, access: Access, beneath: Option<Filter> },
    /// Where `sources` are copied or moved to: the path itself or, if it is a folder, their names in it.
    /// If it `merges`, what they hold goes there.
    Destination { word: Word, sources: Vec<Word>, merges: bool },
    /// Each file that `word` names, with one ending in place of another.
    Renamed { word: Word, strips_ending: bool, adds: &'static str },
    /// Any uncommitted work in the repository that holds `folder`.
    Repository { folder: Word, with_ignored: bool, is_stashed: bool },
}

#[derive(Debug, Default)]
pub struct Operands {
    pub list: Vec<Operand>,
    /// Whether it changes no file but these.
    pub is_complete: bool,
}

/// A command's arguments, sorted.
struct Arguments<'a> {
    /// Each alone, so `-rf` gives two, with its value if it takes one.
    options: Vec<(String, Option<Word>)>,
    operands: Vec<&'a Word>,
}

impl<'a> Arguments<'a> {
    /// `valued` lists the options that take a value.
    fn of(words: &'a [Word], valued: &str) -> Self {
        let mut sorted = Self { options: Vec::new(), operands: Vec::new() };
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            let part = |text: &str| Word { text: text.into(), kind: word.kind };
            if word.text == "--" {
                sorted.operands.extend(rest.by_ref());
            } else if !word.is_option() || word.text == "-" {
                sorted.operands.push(word);
            } else if let Some((name, value)) = word.text.split_once('=')
                && word.text.starts_with("--")
            {
                sorted.options.push((name.into(), Some(part(value))));
            } else if word.text.starts_with("--") {
                let value = if among(valued, &word.text) { rest.next().cloned() } else { None };
                sorted.options.push((word.text.clone(), value));
            } else {
                for (at, letter) in word.text.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    if !among(valued, &name) {
                        sorted.options.push((name, None));
                        continue;
                    }
                    let joined = &word.text[at + letter.len_utf8()..];
                    let value = if joined.is_empty() { rest.next().cloned() } else { Some(part(joined)) };
                    sorted.options.push((name, value));
                    break;
                }
            }
        }
        sorted
    }

    fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| among(names, name))
    }

    fn values(&self, names: &'a str) -> impl Iterator<Item = &Word> {
        self.options.iter().filter(move |(name, _)| among(names, name)).filter_map(|(_, value)| value.as_ref())
    }

    /// The operands after the script or pattern, which is the first unless one of `options` gives it.
    fn after_script(&self, options: &str) -> &[&'a Word] {
        if self.has(options) { &self.operands } else { self.operands.get(1..).unwrap_or_default() }
    }
}

impl Command {
    pub fn operands(&self) -> Operands {
        let program = self.program().unwrap_or_default();
        let words = self.arguments();
        let mut found = Operands { list: Vec::new(), is_complete: true };
        match program {
            "cat" | "bat" | "less" | "more" | "nl" => {
                found.add(&Arguments::of(words, "").operands, Access::Shows, None)
            }
            "head" | "tail" => found.add(&Arguments::of(words, "-c -n").operands, Access::Shows, None),
            "rm" | "rmdir" | "unlink" => {
                let arguments = Arguments::of(words, "");
                found.add(&arguments.operands, Access::Removes, everything_if(arguments.has("-r -R --recursive")));
            }
            "shred" | "truncate" => found.add(&Arguments::of(words, "-n -r -s").operands, Access::Overwrites, None),
            "mkdir" => found.add(&Arguments::of(words, "-m").operands, Access::Changes, None),
            "touch" => found.add(&Arguments::of(words, "-d -r -t").operands, Access::Changes, None),
            "tee" => {
                let arguments = Arguments::of(words, "");
                let access = if arguments.has("-a --append") { Access::Changes } else { Access::Overwrites };
                found.add(&arguments.operands, access, None);
            }
            "chmod" | "chown" | "chgrp" => {
                let arguments = Arguments::of(words, "");
                // In `chmod -x RULES_FILE` the mode looks like an option.
                let paths = arguments.after_script("-r -w -x --reference");
                found.add(paths, Access::Changes, everything_if(arguments.has("-R --recursive")));
            }
            "cp" | "mv" | "ln" | "install" | "rsync" => found.transfer(program, words),
            "sed" | "perl" => found.edit_in_place(program, words),
            "dd" => {
                let output = |word: &Word| Some(Word { text: word.text.strip_prefix("of=")?.into(), kind: word.kind });
                found.add(&Vec::from_iter(words.iter().filter_map(output)), Access::Overwrites, None);
            }
            "sort" => found.output(words, "-o --output"),
            "curl" | "wget" => {
                found.output(words, if program == "curl" { "-o --output" } else { "-O --output-document" });
                found.is_complete = false;
            }
            "tar" | "zip" => found.archive(program, words),
            "grep" | "egrep" | "fgrep" | "rg" | "ag" | "ack" => found.search(program, words),
            "diff" if Arguments::of(words, "").has("-r --recursive") => {
                found.add(&Arguments::of(words, "-x").operands, Access::Reads, everything_if(true));
            }
            "find" => found.find(self),
            "git" => {
                found.git(words);
                found.is_complete = self.effect() == Effect::Reads;
            }
            _ if among(UNPACKERS, program) => found.pack(words, None),
            _ if let Some((_, ending)) = PACKERS.iter().find(|(name, _)| *name == program) => {
                found.pack(words, Some(ending));
            }
            _ => {
                let only_runs_others = self.role == Role::Transparent || program == "sudo";
                let is_harmless = self.words.is_empty() || among(HARMLESS, program) || self.effect() == Effect::Reads;
                found.is_complete = only_runs_others || is_harmless;
            }
        }
        found
    }
}

impl Operands {
    fn add(&mut self, words: &[impl std::borrow::Borrow<Word>], access: Access, beneath: Option<Filter>) {
        for word in words.iter().map(|word| word.borrow()).filter(|word| word.text != "-") {
            self.list.push(Operand::Path { word: word.clone(), access, beneath: beneath.clone() });
        }
    }

    fn output(&mut self, words: &[Word], options: &'static str) {
        self.add(&Vec::from_iter(Arguments::of(words, options).values(options)), Access::Overwrites, None);
    }

    fn transfer(&mut self, program: &str, words: &[Word]) {
        let valued = match program {
            "rsync" => "-e -f --exclude --include",
            "install" => "-g -m -o -t",
            _ => "-S -t --target-directory",
        };
        let mut arguments = Arguments::of(words, valued);
        let folder = arguments.values("-t --target-directory").next().cloned();
        let Some(word) = folder.or_else(|| arguments.operands.pop().cloned()) else { return };
        match program {
            "mv" => self.add(&arguments.operands, Access::Moves, everything_if(true)),
            "ln" => {}
            _ => self.add(&arguments.operands, Access::Reads, everything_if(true)),
        }
        if arguments.has("--remove-source-files") {
            self.add(&arguments.operands, Access::Moves, everything_if(true));
        }
        // `host:path` is on another machine.
        if program == "rsync" && word.text.split('/').next().is_some_and(|start| start.contains(':')) {
            return;
        }
        if arguments.options.iter().any(|(name, _)| name.starts_with("--del")) {
            self.add(&[&word], Access::Overwrites, everything_if(true));
        }
        let gives_contents = |it: &&Word| it.text.ends_with("/.") || (program == "rsync" && it.text.ends_with('/'));
        let merges = arguments.has("-T --no-target-directory") || arguments.operands.iter().any(gives_contents);
        self.is_complete = !arguments.has("-b --backup --parents --relative") && !arguments.operands.is_empty();
        let sources = arguments.operands.into_iter().cloned().collect();
        self.list.push(Operand::Destination { word, sources, merges });
    }

    fn edit_in_place(&mut self, program: &str, words: &[Word]) {
        // What follows `i` is the ending of a backup, and no further option.
        let in_place = |word: &Word| {
            let letters = word.text.strip_prefix('-').filter(|rest| !rest.starts_with(['-', 'M', 'I']));
            let flags = letters.and_then(|letters| letters.split_once('i'));
            let backup = flags.filter(|(before, _)| !before.contains('e')).map(|(_, backup)| backup);
            backup.or(word.text.strip_prefix("--in-place")).map(|backup| !backup.is_empty())
        };
        let makes_backup = words.iter().find_map(in_place);
        // BSD's `sed -i ''` has its empty ending apart.
        let others: Vec<_> = words.iter().filter(|it| in_place(it).is_none() && !it.text.is_empty()).cloned().collect();
        let scripts = if program == "sed" { "-e -f --expression --file" } else { "-e -E" };
        let arguments = Arguments::of(&others, scripts);
        let access = if makes_backup.is_some() { Access::Overwrites } else { Access::Shows };
        if program == "sed" || makes_backup.is_some() {
            self.add(arguments.after_script(scripts), access, None);
        }
        self.is_complete = program == "sed" && makes_backup != Some(true);
    }

    /// `ending` is that of the packed file, or none if the program unpacks.
    fn pack(&mut self, words: &[Word], ending: Option<&'static str>) {
        let arguments = Arguments::of(words, "-S -T -o");
        if arguments.has("-c -l -t --stdout --list --test") {
            return self.add(&arguments.operands, Access::Reads, None);
        }
        let ending = if arguments.has("-d --decompress") { None } else { ending };
        let is_recursive = arguments.has("-r --recursive");
        let access = if arguments.has("-k --keep") { Access::Reads } else { Access::Moves };
        self.add(&arguments.operands, access, everything_if(is_recursive));
        for word in arguments.operands.iter().copied().cloned() {
            self.list.push(Operand::Renamed { word, strips_ending: ending.is_none(), adds: ending.unwrap_or("") });
        }
        self.is_complete = !arguments.has("-S -o") && !is_recursive;
    }

    fn archive(&mut self, program: &str, words: &[Word]) {
        self.is_complete = false;
        let mut words = words.to_vec();
        if let Some(first) = words.first_mut().filter(|first| program == "tar" && !first.is_option()) {
            first.text.insert(0, '-');
        }
        let arguments = Arguments::of(&words, "-C -f --directory --exclude --file");
        let except = arguments.values("--exclude").map(|word| word.text.clone()).collect();
        let beneath = Some(Filter { except, ..Filter::default() });
        if program == "zip" {
            let Some((archive, sources)) = arguments.operands.split_first() else { return };
            self.add(&[*archive], Access::Changes, None);
            self.add(sources, Access::Reads, beneath);
        } else if arguments.has("-c --create") {
            self.add(&Vec::from_iter(arguments.values("-f --file")), Access::Overwrites, None);
            let access = if arguments.has("--remove-files") { Access::Removes } else { Access::Reads };
            self.add(&arguments.operands, access, beneath);
        } else if arguments.has("-x --extract") {
            self.add(&Vec::from_iter(arguments.values("-f --file")), Access::Reads, None);
            self.add(&Vec::from_iter(arguments.values("-C --directory")), Access::Changes, None);
        }
    }

    fn search(&mut self, program: &str, words: &[Word]) {
        let is_grep = program.ends_with("grep");
        let arguments = Arguments::of(words, if is_grep { GREP_VALUED } else { RG_VALUED });
        let is_recursive = !is_grep || arguments.has("-r -R --recursive --dereference-recursive");
        if !is_recursive || arguments.has("--files") {
            return;
        }
        let mut filter = Filter {
            skips_ignored: among("ag rg", program) && !arguments.has("-u --no-ignore --no-ignore-vcs"),
            skips_hidden: among("ag rg", program) && !arguments.has("-u -. --hidden"),
            only: arguments.values("--include").map(|word| word.text.clone()).collect(),
            except: arguments.values("--exclude --exclude-dir").map(|word| word.text.clone()).collect(),
        };
        for glob in arguments.values("-g --glob --iglob") {
            match glob.text.strip_prefix('!') {
                Some(except) => filter.except.push(except.into()),
                None => filter.only.push(glob.text.clone()),
            }
        }
        match arguments.after_script("-e -f --file --regexp") {
            [] => self.add(&[Word::plain(".")], Access::Reads, Some(filter)),
            paths => self.add(paths, Access::Reads, Some(filter)),
        }
    }

    /// What `-exec` does to `{}`, or `-delete` to what is found, is done to what lies beneath the starting points.
    fn find(&mut self, command: &Command) {
        let words = command.arguments();
        let mut access = words.iter().any(|word| word.text == "-delete").then_some(Access::Removes);
        for inner in &command.inner {
            let of_operands = inner.operands().list.into_iter().filter_map(|operand| match operand {
                Operand::Path { word, access, .. } if word.text.contains("{}") => Some(access),
                _ => None,
            });
            let reads = inner.program().is_some_and(|name| name.ends_with("grep")).then_some(Access::Reads);
            access = access.max(of_operands.max()).max(reads);
        }
        let Some(access) = access else { return };
        let words = &words[words.iter().take_while(|word| among("-H -L -P", &word.text)).count()..];
        let (starts, tests) =
            words.split_at(words.iter().take_while(|it| !it.text.starts_with(['-', '(', '!'])).count());
        let names = tests.windows(2).filter(|pair| among("-name -iname", &pair[0].text) && pair[1].is_plain());
        let mut only: Vec<_> = names.map(|pair| pair[1].text.clone()).collect();
        let count = |listed: &str| tests.iter().filter(|word| among(listed, &word.text)).count();
        let negates_name =
            tests.windows(2).any(|it| among("! -not", &it[0].text) && among("-name -iname (", &it[1].text));
        if negates_name || count("-prune") > 0 || count("-o -or") >= only.len() {
            only.clear();
        }
        if count("-o -or -prune ! -not") == 0 {
            if count("-empty") > 0 {
                self.is_complete = false;
                return;
            }
            let paths = tests.windows(2).filter(|pair| pair[0].text == "-path" && pair[1].is_plain());
            only.extend(paths.map(|pair| pair[1].text.clone()).filter(|path| path.starts_with("*/")));
        }
        let access = if access == Access::Shows { Access::Reads } else { access };
        let here = [Word::plain(".")];
        self.add(if starts.is_empty() { &here } else { starts }, access, Some(Filter { only, ..Filter::default() }));
    }

    fn git(&mut self, mut words: &[Word]) {
        let mut folder = Word::plain(".");
        while let [option, rest @ ..] = words
            && option.is_option()
        {
            words = rest;
            if let ([value, rest @ ..], "-C" | "-c") = (rest, option.text.as_str()) {
                words = rest;
                if option.text == "-C" {
                    folder = value.clone();
                }
            }
        }
        let Some((verb, rest)) = words.split_first() else { return };
        let arguments = Arguments::of(rest, "-B -b -e -m -s --source");
        let within =
            |word: &&Word| Word { text: format!("{}/{}", folder.text, word.text), kind: word.kind.max(folder.kind) };
        let is_named = |word: &&&Word| word.text != "." && !word.text.starts_with(':');
        let paths: Vec<_> = arguments.operands.iter().filter(is_named).map(within).collect();
        let names_all = paths.len() < arguments.operands.len();
        let tracked = Some(Filter { skips_ignored: true, ..Filter::default() });
        let first = arguments.operands.first().map_or("", |word| word.text.as_str());
        let discards = match verb.text.as_str() {
            _ if arguments.has("-n --dry-run --cached") && verb.text != "grep" => false,
            "grep" => {
                let paths: Vec<_> = arguments.after_script("-e").iter().map(within).collect();
                self.add(if paths.is_empty() { std::slice::from_ref(&folder) } else { &paths }, Access::Reads, tracked);
                false
            }
            "restore" if arguments.has("-S --staged") && !arguments.has("-W --worktree") => false,
            "checkout" | "restore" | "rm" | "mv" => {
                // A branch's name is no path that exists, so it comes to nothing.
                self.add(&paths, Access::Overwrites, tracked);
                names_all || arguments.has("-f --force")
            }
            "switch" => arguments.has("-f --force --discard-changes"),
            "reset" => arguments.has("--hard"),
            "stash" => !among("list show", first),
            "clean" => true,
            _ => false,
        };
        if discards {
            // What `clean` spares depends on a `.gitignore` that the same line may remove.
            self.list.push(Operand::Repository {
                folder,
                with_ignored: verb.text == "clean",
                is_stashed: verb.text == "stash",
            });
        }
    }
}

fn everything_if(is_recursive: bool) -> Option<Filter> {
    is_recursive.then(Filter::default)
}
