//! Programs as PowerShell and cmd start them, and those two shells as other programs start them.

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_shell::Dialect;

use super::syntax::{Parser, UNUSUAL};
use super::windows::{self, unix_command, unix_search};
use super::{Command, Kind, MADE_AT_RUN_TIME, Parsed, Word, among};

/// PowerShell's own options that take no value, each with the fewest letters that name it.
const POWERSHELL_SWITCHES: [(&str, usize); 8] = [
    ("interactive", 1),
    ("login", 1),
    ("mta", 1),
    ("noexit", 3),
    ("nologo", 3),
    ("noninteractive", 4),
    ("noprofile", 3),
    ("sta", 3),
];
/// And those that take one.
const POWERSHELL_VALUED: [(&str, usize); 5] =
    [("ep", 2), ("executionpolicy", 2), ("inputformat", 3), ("outputformat", 1), ("windowstyle", 1)];

impl Parser<'_> {
    /// The command that a program's name and arguments make, as PowerShell or cmd has read them.
    pub fn windows_program(&mut self, written: &[Word]) -> Parsed<Command> {
        let mut command = self.program_of(written)?;
        // Windows PowerShell leaves out an empty argument, and does not protect the quotes within one.
        if written.iter().skip(1).any(|word| word.text.is_empty() || word.text.contains('"')) {
            let mut words = written[..1].to_vec();
            let arguments = windows::split(&windows::joined_in_quotes(&written[1..], "\""));
            let is_of_plain = |text: &str| !written.iter().any(|word| !word.is_plain() && word.text.contains(text));
            let kind = |text: &str| if is_of_plain(text) { Kind::Plain } else { Kind::AnyWords };
            words.extend(arguments.into_iter().map(|text| Word { kind: kind(&text), text }));
            command.also.push(self.program_of(&words)?.written_as(words));
        }
        Ok(command)
    }

    fn program_of(&mut self, written: &[Word]) -> Parsed<Command> {
        let mut words: Vec<_> = written.iter().map(windows::posix_word).collect();
        let name = Command::of(words.iter().take(1).cloned().collect()).name.unwrap_or_default();
        // `D:`, `cd..` and `cd\` are commands of their own.
        let first = written.first().map(|word| word.text.to_lowercase()).unwrap_or_default();
        let is_drive = first.len() == 2 && first.ends_with(':');
        if let Some(folder) = first.strip_prefix("cd").filter(|it| among(r".. \ ~", it)).or(is_drive.then_some(&first))
        {
            return Ok(unix_command("cd", &[windows::posix_word(&Word::plain(folder))]));
        }
        if let Some(twin) = system_program(&name, written, windows::posix_word, |text| text.starts_with('/')) {
            return Ok(Command { may_be_projects: first.contains(['/', '\\']), ..twin });
        }
        for (word, written) in words.iter_mut().zip(written).skip(1) {
            // A cmdlet takes `-Path:a` where a program takes `--path=a`.
            if name.contains('-') && word.is_option() && !word.text.contains('=') {
                word.text = word.text.replacen(':', "=", 1);
            }
            // Its words are a script, or may be one.
            if Self::runs_others(&name) {
                word.clone_from(written);
            }
        }
        let mut command = self.unwrap_program(words)?;
        // Windows has another `sort`, whose `/O` writes.
        command.may_be_projects |= name == "sort" && written.iter().any(|word| word.text.starts_with('/'));
        Ok(command)
    }

    /// Reads what `cmd` is given to run. False if it would take that from its input.
    pub fn run_by_cmd(&mut self, arguments: &[Word]) -> Parsed<bool> {
        let script_start = |word: &Word| {
            let lower = word.text.to_ascii_lowercase();
            let at = ["/c", "/k", "/r"].iter().filter_map(|switch| lower.find(switch)).min()?;
            Some(at + 2).filter(|_| lower.starts_with('/'))
        };
        let Some((at, start)) = arguments.iter().enumerate().find_map(|(at, word)| Some((at, script_start(word)?)))
        else {
            return Ok(arguments.first().is_some_and(|word| word.text == "/?"));
        };
        let delays = arguments[..=at]
            .iter()
            .any(|word| word.text.to_lowercase().contains("/v:on") || among("/v /V", &word.text));
        if !arguments.iter().all(Word::is_plain) || (delays && arguments.iter().any(|it| it.text.contains('!'))) {
            return Err(MADE_AT_RUN_TIME);
        }
        let mut words = arguments[at..].to_vec();
        words[0].text.drain(..start);
        words.retain(|word| !word.text.is_empty());
        // cmd reads its command line itself, so the quotes that its caller adds count, and callers add them differently.
        let mut readings = vec![windows::joined(&words)];
        for quote in ["\"", "\\\""] {
            readings.push(windows::joined_in_quotes(&words, quote));
        }
        for at in 0..readings.len() {
            let outer = readings[at].strip_prefix('"').and_then(|rest| rest.rsplit_once('"'));
            let Some(stripped) = outer.map(|(inside, after)| format!("{inside}{after}")) else { continue };
            // It keeps the first quotes only around the name of a program.
            if words.len() == 1 && at > 0 {
                readings[at] = stripped;
            } else {
                readings.push(stripped);
            }
        }
        readings.sort();
        readings.dedup();
        for reading in readings {
            self.script_in(Dialect::Cmd, &reading)?;
        }
        Ok(true)
    }

    /// The same for `powershell` and `pwsh`. A script's file is not read, as none is.
    pub fn run_by_powershell(&mut self, program: &str, mut arguments: &[Word]) -> Parsed<bool> {
        while let [first, rest @ ..] = arguments {
            if !first.is_plain() {
                return Err(MADE_AT_RUN_TIME);
            }
            let lower = first.text.trim().to_lowercase();
            let name = lower.trim_start_matches(['-', '/', '–', '—', '―']);
            let is = |(option, fewest): &(&str, usize)| name.len() >= *fewest && option.starts_with(name);
            if name.len() == lower.len() || name.contains('/') {
                // Without an option, the old one takes a command and the new one a file.
                return if program == "powershell" { self.powershell_script(arguments) } else { Ok(true) };
            } else if is(&("command", 1)) {
                return self.powershell_script(rest);
            } else if is(&("encodedcommand", 1)) || name == "ec" {
                let script = rest.first().filter(|word| word.is_plain()).and_then(|word| decoded(&word.text));
                return self.powershell_script(&[Word::plain(script.ok_or(MADE_AT_RUN_TIME)?)]);
            } else if is(&("file", 1)) {
                return Ok(rest.first().is_some_and(|file| file.text != "-"));
            } else if (is(&("version", 1)) || is(&("help", 1)) || name == "?") && rest.is_empty() {
                return Ok(true);
            } else if POWERSHELL_SWITCHES.iter().any(is) {
                arguments = rest;
            } else if POWERSHELL_VALUED.iter().any(is) && rest.first().is_some_and(Word::is_plain) {
                arguments = &rest[1..];
            } else {
                return Err(UNUSUAL);
            }
        }
        Ok(false)
    }

    fn powershell_script(&mut self, words: &[Word]) -> Parsed<bool> {
        if !words.iter().all(Word::is_plain) {
            return Err(MADE_AT_RUN_TIME);
        }
        let script = windows::joined(words);
        if ["", "-"].contains(&script.trim()) {
            return Ok(false);
        }
        self.script_in(Dialect::PowerShell, &script).map(|()| true)
    }
}

/// Base64 of UTF-16.
fn decoded(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let (pairs, []) = bytes.as_chunks::<2>() else { return None };
    String::from_utf16(&Vec::from_iter(pairs.iter().map(|pair| u16::from_le_bytes(*pair)))).ok()
}

/// What one of Windows's own programs does when Git's bash starts it. There `//s` is a switch and `/c/x` a path.
/// `/d` is either, by `MSYS_NO_PATHCONV`, so both readings are given.
pub fn system_program_in_bash(command: &Command) -> Vec<Command> {
    let Some(program) = command.program() else { return Vec::new() };
    let with_one_slash = |text: &str| {
        let name = text.split(':').next().unwrap_or_default();
        name.starts_with('/') && !name.trim_start_matches('/').contains('/')
    };
    let readings: [fn(&str) -> bool; 2] = [with_one_slash, |text| text.starts_with("//")];
    let read = |is_switch| system_program(program, &command.words, Word::clone, is_switch);
    readings.into_iter().filter_map(read).collect()
}

/// What one of Windows's own programs does, as a Unix command.
fn system_program(
    name: &str,
    written: &[Word],
    as_path: fn(&Word) -> Word,
    is_switch: fn(&str) -> bool,
) -> Option<Command> {
    if !among("findstr robocopy taskkill xcopy", name) {
        return None;
    }
    let is_switch = |word: &&Word| is_switch(&word.text) || (name != "xcopy" && word.is_option());
    let with_slash = |word: &Word| format!("/{}", word.text.trim_start_matches(['/', '-']).to_lowercase());
    let switches: Vec<_> = written.iter().skip(1).filter(is_switch).map(with_slash).collect();
    let has = |names: &str| switches.iter().flat_map(|it| it.split('/')).any(|switch| among(names, switch));
    let mut paths: Vec<_> = written.iter().skip(1).filter(|word| !is_switch(word)).map(as_path).collect();
    Some(match name {
        "findstr" => {
            if !switches.iter().any(|switch| switch.starts_with("/c:") || switch.starts_with("/g:"))
                && !paths.is_empty()
            {
                paths.remove(0);
            }
            let is_recursive = switches.iter().any(|switch| !switch.contains(':') && switch.contains('s'));
            let (folders, names): (Vec<_>, Vec<_>) = paths.iter().map(windows::folder_and_name).unzip();
            if is_recursive { unix_search("-r", &names, &folders) } else { unix_search("", &[], &paths) }
        }
        "robocopy" if paths.len() >= 2 => {
            let removes = if has("mir purge") { "--delete" } else { "" };
            let moves = if has("mov move") { "--remove-source-files" } else { "" };
            let contents = windows::within(&paths[0], &Word::plain("."));
            unix_command(
                &format!("rsync {removes} {moves}"),
                &[contents, windows::within(&paths[1], &Word::plain("."))],
            )
        }
        "xcopy" => {
            paths.resize(2, Word::plain("."));
            unix_command("cp -r -T", &paths)
        }
        "taskkill" => unix_command("kill", &[]),
        _ => return None,
    })
}
