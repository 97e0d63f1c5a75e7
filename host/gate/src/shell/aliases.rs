//! The many spellings of a command on Windows, brought to one so that a ban on any holds for all.

use super::{Word, among, program_name};

/// Each cmdlet with its other names. cmd's own commands have the same names.
const ALIASES: [(&str, &str); 70] = [
    ("add-content", "ac"),
    ("clear-content", "clc"),
    ("clear-host", "clear cls"),
    ("clear-item", "cli"),
    ("clear-itemproperty", "clp"),
    ("compare-object", "compare diff"),
    ("convert-path", "cvpa"),
    ("copy-item", "copy cp cpi"),
    ("enter-pssession", "etsn"),
    ("export-csv", "epcsv"),
    ("foreach-object", "% foreach"),
    ("format-hex", "fhx"),
    ("format-list", "fl"),
    ("format-table", "ft"),
    ("format-wide", "fw"),
    ("get-childitem", "dir gci ls"),
    ("get-clipboard", "gcb"),
    ("get-command", "gcm"),
    ("get-content", "cat gc type"),
    ("get-item", "gi"),
    ("get-itemproperty", "gp"),
    ("get-location", "gl pwd"),
    ("get-member", "gm"),
    ("get-process", "gps ps"),
    ("get-service", "gsv"),
    ("get-unique", "gu"),
    ("group-object", "group"),
    ("import-alias", "ipal"),
    ("import-csv", "ipcsv"),
    ("import-module", "ipmo"),
    ("invoke-cimmethod", "icim"),
    ("invoke-command", "icm"),
    ("invoke-expression", "iex"),
    ("invoke-history", "ihy r"),
    ("invoke-item", "ii"),
    // The two differ only in how they show the answer.
    ("invoke-webrequest", "curl invoke-restmethod irm iwr wget"),
    ("invoke-wmimethod", "iwmi"),
    ("measure-object", "measure"),
    ("mkdir", "md"),
    ("move-item", "mi move mv"),
    ("new-alias", "nal"),
    ("new-item", "ni"),
    ("new-psdrive", "mount ndr"),
    ("new-pssession", "nsn"),
    ("new-variable", "nv"),
    ("out-host", "oh"),
    ("pop-location", "popd"),
    ("push-location", "pushd"),
    ("remove-item", "del erase rd ri rm rmdir"),
    ("remove-itemproperty", "rp"),
    ("rename-item", "ren rename rni"),
    ("resolve-path", "rvpa"),
    ("select-object", "select"),
    ("select-string", "sls"),
    ("set-alias", "sal"),
    ("set-content", "sc"),
    ("set-item", "si"),
    ("set-itemproperty", "sp"),
    ("set-location", "cd chdir sl"),
    ("set-variable", "set sv"),
    ("sort-object", "sort"),
    ("start-job", "sajb"),
    ("start-process", "saps start"),
    ("start-service", "sasv"),
    ("start-sleep", "sleep"),
    ("stop-process", "kill spps"),
    ("stop-service", "spsv"),
    ("tee-object", "tee"),
    ("where-object", "? where"),
    ("write-output", "echo write"),
];

/// The cmdlet that `name`, in lower case, stands for; or else `name`.
pub fn cmdlet(name: &str) -> &str {
    ALIASES.iter().find(|(_, aliases)| among(aliases, name)).map_or(name, |(cmdlet, _)| cmdlet)
}

/// A command, or a pattern for one, with its aliases resolved, in lower case, and with forward slashes.
/// Each parameter or switch starts with `--`. A program's own short options stay as they are, as their case counts.
pub fn folded(words: &[Word]) -> Vec<Word> {
    let Some((first, arguments)) = words.split_first() else { return Vec::new() };
    let path = folded_path(&first.text);
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let name = program_name(file);
    let name = cmdlet(&name);
    let mut all = vec![Word { text: format!("{folder}{name}"), kind: first.kind }];
    for word in arguments {
        all.extend(folded_argument(name, &word.text).into_iter().map(|text| Word { text, kind: word.kind }));
    }
    all
}

/// A whole line or a pattern for one, whose words are apart, in the same way.
pub fn folded_text(text: &str) -> String {
    let word = |word: &str| cmdlet(&program_name(&word.replace(['`', '^'], ""))).to_owned();
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn folded_argument(program: &str, text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let removes = program == "remove-item";
    let long = |name: &str| match name {
        "s" | "r" if removes => "--recurse".into(),
        "f" | "q" if removes => "--force".into(),
        name => format!("--{name}"),
    };
    // Git's bash needs `//s`, as it would take `/s` for a path.
    let switches: Vec<_> = lower.split('/').filter(|name| !name.is_empty()).collect();
    let is_switch = |name: &&str| (name.len() == 1 || switches.len() == 1) && !name.contains(['*', '.', '\\']);
    if lower.starts_with('/') && !switches.is_empty() && switches.iter().all(is_switch) {
        return switches.into_iter().map(long).collect();
    }
    match lower.strip_prefix('-').filter(|name| !name.is_empty() && !name.starts_with('-')) {
        Some("rf" | "fr") if removes => vec![long("r"), long("f")],
        Some(parameter) if program.contains('-') => {
            let (name, value) = parameter.split_once(':').unwrap_or((parameter, ""));
            let name = Some(long(name)).filter(|_| !among("literalpath path", name));
            name.into_iter().chain(Some(folded_path(value)).filter(|value| !value.is_empty())).collect()
        }
        Some(_) => vec![text.into()],
        None => vec![folded_path(text)],
    }
}

fn folded_path(text: &str) -> String {
    let path = text.to_lowercase().replace('\\', "/");
    match path.as_bytes() {
        [b'/', drive, b'/', ..] if drive.is_ascii_alphabetic() => format!("{}:{}", char::from(*drive), &path[2..]),
        _ => path,
    }
}
