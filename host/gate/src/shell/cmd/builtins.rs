//! What cmd's own commands do, said as the Unix commands that do the same. The rest of the gate knows those.

use super::{Reader, SEPARATORS, own_words, word};
use crate::shell::syntax::UNUSUAL;
use crate::shell::windows::{self, unix_command};
use crate::shell::{Command, Kind, MAX_DEPTH, Parsed, REDEFINES, TOO_DEEP, Word, among};

const BUILTINS: &str = "assoc call cd chdir cls copy del dir echo endlocal erase exit for ftype goto if md mkdir mklink \
    move path pause popd pushd rd ren rename rmdir set setlocal start title type ver";
/// A builtin's name needs no space before these, as in `cd..` and `del/q`.
const NAME_ENDS: [char; 8] = ['.', '/', '\\', ':', '+', '[', ']', '('];

impl Reader<'_> {
    /// Adds the command that `text` is to the line.
    pub(super) fn run(&mut self, text: &str) -> Parsed {
        let command = self.simple_command(text, self.depth)?;
        self.line.commands.extend(command);
        Ok(())
    }

    fn simple_command(&mut self, text: &str, depth: usize) -> Parsed<Option<Command>> {
        if depth >= MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        let text = text.trim_start_matches(|c| SEPARATORS.contains(&c) || c == '@');
        let mut is_quoted = false;
        let ends_name = |c| {
            is_quoted ^= c == '"';
            !is_quoted && (SEPARATORS.contains(&c) || c == '/')
        };
        let (name, rest) = text.split_at(text.find(ends_name).unwrap_or(text.len()));
        if text.is_empty() {
            return Ok(None);
        }
        let start = name.split(NAME_ENDS).next().unwrap_or(name);
        let builtin = start.replace('"', "").to_lowercase();
        if among(BUILTINS, &builtin) {
            let rest = &text[start.len()..];
            let arguments = own_words(rest);
            let mut command = match builtin.as_str() {
                "call" | "start" => self.starter(&builtin, rest, depth)?,
                _ => self.builtin(&builtin, &arguments)?,
            };
            // A file of the name that was written is run if there is one, as `type.bat` would be.
            command.may_be_projects =
                start.len() < name.len() && name.contains(char::is_alphabetic) && name.contains('.');
            return Ok(Some(command.written_as([vec![Word::plain(start)], arguments].concat())));
        }
        // Versions disagree on whether `bin/tool` is a path, or `bin` with a switch.
        if name.is_empty() || rest.starts_with('/') || name.starts_with('(') {
            return Err(UNUSUAL);
        }
        let mut written = vec![word(name.replace('"', ""))];
        written.extend(windows::split(rest.trim_start_matches(SEPARATORS)).into_iter().map(word));
        for _ in &written {
            self.line.count_word()?;
        }
        // cmd looks in the working folder first.
        let command = Command { may_be_projects: true, ..self.parser().windows_program(&written)? };
        Ok(Some(command.written_as(written)))
    }

    /// `call` or `start`, with the command that follows.
    fn starter(&mut self, name: &str, rest: &str, depth: usize) -> Parsed<Command> {
        // Both have their words read once more.
        if rest.contains(['^', '%', '&', '|', '<', '>']) {
            return Err(UNUSUAL);
        }
        let rest = if name == "start" { after_options_of_start(rest)? } else { rest };
        let inner = Vec::from_iter(self.simple_command(rest, depth + 1)?);
        Ok(Command { inner, ..unix_command(name, &[]) })
    }

    fn builtin(&mut self, name: &str, arguments: &[Word]) -> Parsed<Command> {
        let mut switches = String::new();
        let mut paths = Vec::new();
        for word in arguments {
            self.line.count_word()?;
            // In `build/s` a switch follows a path. But in quotes, that slash was the path's.
            let is_switch = |it: &&str| it.len() == 1 || it.starts_with('-') || it.get(1..2) == Some(":");
            let mut pieces: Vec<_> = word.text.split('/').collect();
            let own = pieces.iter().skip(1).rev().take_while(|piece| is_switch(piece)).count();
            switches.extend(pieces.drain(pieces.len() - own..).filter_map(|it| it.to_lowercase().chars().next()));
            for text in [
                pieces.join("/"),
                if own > 0 && !word.text.starts_with('/') { word.text.clone() } else { String::new() },
            ] {
                paths.extend((!text.is_empty()).then(|| windows::posix_word(&Word { text, kind: word.kind })));
            }
        }
        let flag = |letters: &str, flag| if switches.contains(|c| letters.contains(c)) { flag } else { "" };
        let removal = format!("rm {} {}", flag("s", "-r"), flag("fq", "-f"));
        Ok(match name {
            "assoc" | "ftype" => return Err(REDEFINES),
            "for" | "if" => return Err(UNUSUAL),
            "set" | "path" | "setlocal" | "endlocal" | "goto" => {
                self.line.sets_environment |= among("path set", name);
                self.line.intricate = true;
                self.line.mentions.extend(paths);
                unix_command("set", &[])
            }
            "cd" | "chdir" | "pushd" if paths.is_empty() => unix_command("pwd", &[]),
            "cd" | "chdir" | "pushd" => {
                let kind = paths.iter().map(|path| path.kind).max().unwrap_or_default();
                unix_command("cd", &[Word { text: windows::joined(&paths), kind }])
            }
            "popd" => unix_command("popd", &[]),
            "dir" => unix_command("ls", &paths),
            "type" => unix_command("cat", &paths),
            "md" | "mkdir" => unix_command("mkdir", &paths),
            "rd" | "rmdir" => unix_command(&removal, &paths),
            "del" | "erase" => {
                let also = paths.iter().map(|path| deleted_with(path, switches.contains('s'))).collect();
                Command { also, ..unix_command(&removal, &paths) }
            }
            "copy" | "move" => {
                let joins = paths.iter().any(|path| path.text.contains('+'));
                let parts = |path: &Word| {
                    Vec::from_iter(path.text.split('+').map(|it| Word { text: it.into(), kind: path.kind }))
                };
                let mut paths: Vec<_> = paths.iter().flat_map(parts).filter(|path| !path.text.is_empty()).collect();
                // With no destination, joined files go into the first.
                let also = if joins { vec![unix_command("tee -a", &paths[..paths.len().min(1)])] } else { Vec::new() };
                paths.resize(paths.len().max(2), Word::plain("."));
                Command { also, ..unix_command(if name == "copy" { "cp" } else { "mv" }, &paths) }
            }
            "ren" | "rename" => match &paths[..] {
                [old, new] => unix_command("mv", &[old.clone(), windows::beside(old, new)]),
                _ => return Err(UNUSUAL),
            },
            "mklink" => unix_command("ln -s", &Vec::from_iter(paths.into_iter().rev())),
            _ => unix_command("true", &[]),
        })
    }
}

/// What follows its switches and its window's title.
fn after_options_of_start(mut rest: &str) -> Parsed<&str> {
    let mut has_title = false;
    loop {
        rest = rest.trim_start_matches(SEPARATORS);
        if let Some(switch) = rest.strip_prefix('/') {
            let (switch, after) = switch.split_once(' ').unwrap_or((switch, ""));
            among("b i max min wait", &switch.to_lowercase()).then_some(()).ok_or(UNUSUAL)?;
            rest = after;
        } else if let Some(title) = rest.strip_prefix('"').filter(|_| !has_title) {
            rest = title.split_once('"').ok_or(UNUSUAL)?.1;
            has_title = true;
        } else {
            return Ok(rest);
        }
    }
}

/// What else `del` removes: the files in a folder that it is given, and with `/s` those of that name further down.
fn deleted_with(path: &Word, is_recursive: bool) -> Command {
    let (folder, name) = windows::folder_and_name(path);
    let mut command = unix_command("rm", &[windows::within(path, &Word { text: "*".into(), kind: Kind::FileNames })]);
    if is_recursive {
        let mut find = unix_command("find", &[folder]);
        find.words.extend([Word::plain("-name"), Word::plain(name.text), Word::plain("-delete")]);
        command.also.push(find);
    }
    command
}
