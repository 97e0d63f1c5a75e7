//! The limits, as the source defines them. Each is a constant under a line such as
//! `/// Limit: a task, in bytes. Past it: refused.` The unit is left out where the limit is a count.

use std::path::Path;
use std::sync::LazyLock;

use crate::support::plugins::repository;

pub struct Limit {
    /// From the repository's root, with slashes.
    pub file: String,
    pub constant: String,
    pub figure: usize,
    pub thing: String,
    pub unit: Option<String>,
    pub outcome: String,
}

/// Limits that a library sets, so that no constant of ours has them: where they act, a name, the figure and the line.
const OF_LIBRARIES: [(&str, &str, usize, &str); 2] = [
    ("host/base/src/files/mod.rs", "NESTING", 128, "nesting in YAML and JSON, in levels. Past it: refused."),
    (
        "host/tools/src/mcp/transport.rs",
        "DEFAULT_MAX_LINE_LENGTH",
        16 << 20,
        "a message from an MCP server, in bytes. Past it: the call fails.",
    ),
];

pub static LIMITS: LazyLock<Vec<Limit>> = LazyLock::new(|| {
    let mut limits = Vec::new();
    for (file, source) in ["host", "sdk", "shared", "plugins"].into_iter().flat_map(sources_in) {
        for (at, _) in source.match_indices("// Limit: ") {
            let (line, below) = source[at + "// Limit: ".len()..].split_once('\n').unwrap();
            let definition = below.lines().find(|line| !line.trim_start().starts_with("//")).unwrap();
            let (_, rest) = definition.split_once("const ").unwrap_or_else(|| panic!("no constant follows: {line}"));
            let constant = rest.split([':', ' ']).next().unwrap();
            limits.push(Limit::new(&file, constant, value_of(constant, &source), line.trim_end()));
        }
    }
    limits.extend(OF_LIBRARIES.map(|(file, name, figure, line)| Limit::new(file, name, figure, line)));
    limits.sort_by(|one, other| one.file.cmp(&other.file));
    limits
});

impl Limit {
    fn new(file: &str, constant: &str, figure: usize, line: &str) -> Self {
        let (subject, outcome) = line.split_once(". Past it: ").unwrap_or_else(|| panic!("no outcome in: {line}"));
        let (thing, unit) = match subject.rsplit_once(", in ") {
            Some((thing, unit)) => (thing, Some(unit.into())),
            None => (subject, None),
        };
        let outcome = outcome.trim_end_matches('.').into();
        Self { file: file.into(), constant: constant.into(), figure, thing: thing.into(), unit, outcome }
    }

    /// Such as `host::cli::commands::secret::MAX_BYTES`.
    pub fn name(&self) -> String {
        let (path, _) = self.file.rsplit_once('.').unwrap();
        let modules = path.split('/').filter(|part| !["src", "mod", "lib"].contains(part));
        modules.chain([self.constant.as_str()]).collect::<Vec<_>>().join("::")
    }
}

/// The one limit whose name ends in `name`.
#[track_caller]
pub fn named(name: &str) -> &'static Limit {
    let found: Vec<_> = LIMITS.iter().filter(|it| format!("::{}", it.name()).ends_with(&format!("::{name}"))).collect();
    assert_eq!(found.len(), 1, "`{name}` must name one limit");
    found[0]
}

/// The path and the text of each source file below a folder of the repository.
pub fn sources_in(folder: &str) -> Vec<(String, String)> {
    let mut sources = Vec::new();
    for entry in std::fs::read_dir(repository().join(folder)).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let path = format!("{folder}/{name}");
        if entry.file_type().unwrap().is_dir() {
            if !["target", "node_modules", "dist"].contains(&name.as_str()) || folder == "host" {
                sources.extend(sources_in(&path));
            }
        } else if Path::new(&name).extension().is_some_and(|it| it == "rs" || it == "ts" || it == "js") {
            sources.push((path, std::fs::read_to_string(entry.path()).unwrap()));
        }
    }
    sources
}

fn value_of(constant: &str, source: &str) -> usize {
    let starts = [format!("const {constant}: "), format!("const {constant} ")];
    let found = starts.iter().find_map(|start| source.split_once(start));
    let (_, rest) = found.unwrap_or_else(|| panic!("`{constant}` is no number, and no constant of its file"));
    evaluate(rest.split(['=', ';']).nth(1).unwrap(), source)
}

/// Sums of shifts and products, of numbers and of the file's other constants.
fn evaluate(expression: &str, source: &str) -> usize {
    type Operation = fn(usize, usize) -> usize;
    let operations: [(&str, Operation); 4] =
        [("+", |a, b| a + b), ("-", |a, b| a - b), ("<<", |a, b| a << b), ("*", |a, b| a * b)];
    for (sign, operation) in operations {
        if let Some((left, right)) = expression.rsplit_once(sign) {
            return operation(evaluate(left, source), evaluate(right, source));
        }
    }
    let term = expression.trim_matches([' ', '(', ')']);
    term.replace('_', "").parse().unwrap_or_else(|_| value_of(term, source))
}
