//! Running a recipe's templates, within limits, and finding the variables that they use.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use brant_base::files;
use brant_base::panics::contain_template;
use brant_base::sync::lock;
use brant_sdk::path::RealPath;
use minijinja::value::Kwargs;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::problem::suggest;
use super::skeleton::{Marks, Skeleton};
use super::{Origin, Problem, Template, Values, numbers, operands, tags};

/// Limit: the work of a recipe's template, with more for long values, in steps. Past it: refused.
/// Each step is also worth 64 bytes of memory.
const FUEL: u64 = 100_000;
/// A value may be gone over, or written out, this many times without the cost counting against the template.
const PASSES: u64 = 8;
/// Limit: nesting of calls in a recipe's template, in levels. Past it: refused.
const MAX_RECURSION: usize = 120;
const BUILTIN_NAMES: [&str; 7] = ["recipe_dir", "loop", "self", "super", "caller", "varargs", "kwargs"];

/// What the templates are given.
#[derive(Default)]
pub struct Context {
    pub values: BTreeMap<String, Value>,
    /// The text of those that are numbers or booleans.
    pub given: Values,
    /// Whether a variable with no value is an error.
    pub is_strict: bool,
}

pub struct Engine {
    environment: Environment<'static>,
    name: String,
    /// The text of each file that has been loaded.
    sources: Arc<Mutex<BTreeMap<String, String>>>,
    values: BTreeMap<String, Value>,
    marks: Marks,
}

impl Engine {
    pub fn new(template: &Template, Context { mut values, given, is_strict }: Context) -> Self {
        values.insert("recipe_dir".into(), template.dir.to_string_lossy().as_ref().into());
        let texts: Vec<_> = values.values().filter_map(Value::as_str).chain([template.text.as_str()]).collect();
        let marks = Marks::absent_from(&texts);
        let mut environment = Environment::new();
        environment.set_debug(false);
        environment.set_fuel(Some(FUEL + texts.iter().map(|text| text.len() as u64).sum::<u64>() * PASSES / 64));
        environment.set_recursion_limit(MAX_RECURSION);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_undefined_behavior(if is_strict {
            UndefinedBehavior::SemiStrict
        } else {
            UndefinedBehavior::Chainable
        });
        environment.set_formatter(move |output, state, value| {
            if value.is_undefined() || value.as_str() == Some("") {
                Ok(write!(output, "{}", marks.empty)?)
            } else {
                minijinja::escape_formatter(output, state, value)
            }
        });
        environment.add_filter("indent", indent(marks.pad));
        numbers::add_filters(&mut environment);
        let has_spelled_numbers = values.values().any(numbers::is_spelled);

        let name = template.name();
        let sources = Arc::<Mutex<BTreeMap<_, _>>>::default();
        let typed = Vec::from_iter(given.keys().cloned());
        let own = template.clone();
        let loaded = sources.clone();
        environment.set_loader(move |name| {
            let text = if name == own.name() { Some(own.text.clone()) } else { include(&own, name)? };
            let Some(text) = text.map(|text| text.replace("\r\n", "\n")) else { return Ok(None) };
            let prepared = tags::prepare(&text, &typed);
            if let Some(line) = tags::long_chain(&prepared) {
                let most = tags::MAX_CHAIN;
                let message = format!("line {line} of {name} chains over {most} operators or `elif`s; use fewer");
                return Err(Error::new(ErrorKind::InvalidOperation, message));
            }
            lock(&loaded).insert(name.to_owned(), text);
            Ok(Some(if has_spelled_numbers { operands::convert(&prepared) } else { prepared }))
        });
        let dir = template.dir.clone();
        environment.set_path_join_callback(move |name, _| dir.join(name).to_string_lossy().into_owned().into());
        let parameters = values.clone();
        environment.add_filter(tags::AS_GIVEN, move |value: Value, key: &str| match given.get(key) {
            Some(text) if parameters.get(key) == Some(&value) => text.as_str().into(),
            _ => value,
        });
        Self { environment, name, sources, values, marks }
    }

    pub fn included(&self) -> Vec<PathBuf> {
        lock(&self.sources).keys().filter(|name| **name != self.name).map(PathBuf::from).collect()
    }

    pub fn render(&self) -> Result<Skeleton, Problem> {
        let values = Value::from_pairs(self.values.clone());
        let rendered = self.contain(|| self.environment.get_template(&self.name)?.render_with_spans(values))?;
        let (output, spans) = rendered.map_err(|error| self.explain(&error))?;
        Ok(Skeleton::new(&self.name, &output, &spans, self.marks))
    }

    /// The variables that the files loaded so far use, and the problems with them.
    pub fn variables(&self, declared: &[&str]) -> (BTreeSet<String>, Vec<Problem>) {
        self.contain(|| self.find_variables(declared)).unwrap_or_else(|problem| (BTreeSet::new(), vec![problem]))
    }

    fn contain<T>(&self, work: impl FnOnce() -> T) -> Result<T, Problem> {
        contain_template(work).map_err(|error| Problem::new(&self.name, None, error))
    }

    fn find_variables(&self, declared: &[&str]) -> (BTreeSet<String>, Vec<Problem>) {
        let sources = lock(&self.sources).clone();
        let free = |name: &str| self.environment.get_template(name).map(|it| it.undeclared_variables(false));
        let files = sources.iter().map(|(name, text)| (name, text, tags::find(text), free(name).unwrap_or_default()));
        let files: Vec<_> = files.collect();
        // One file may set what another uses.
        let is_set = |word: &str| {
            files
                .iter()
                .any(|(_, text, tags, free)| !free.contains(word) && tags::line_of(text, tags, "{%", word).is_some())
        };
        let is_known = |word: &str| {
            declared.contains(&word)
                || BUILTIN_NAMES.contains(&word)
                || self.environment.globals().any(|(name, _)| name == word)
        };
        let mut problems = Vec::new();
        for (file, text, tags, free) in &files {
            let unknown = free.iter().filter(|word| !is_known(word)).collect::<BTreeSet<_>>();
            for word in unknown.into_iter().take(100).filter(|word| !is_set(word)) {
                let fix = "add it under `parameters`, or put the text between `{% raw %}` and `{% endraw %}`";
                let message = format!("`{word}` is no parameter; {}", suggest(word, declared.iter().copied(), fix));
                problems.push(Problem::new(file, tags::line_of(text, tags, "{", word), message));
            }
            for tag in tags.iter().filter(|tag| tag.is_literal).take(100) {
                let message = format!("`{:.80}` is no expression, so it stays as it is", &text[tag.range.clone()]);
                problems.push(Problem::new(file, Some(tag.line(text)), message).harmless());
            }
        }
        (files.into_iter().flat_map(|(_, _, _, free)| free).collect(), problems)
    }

    fn explain(&self, outer: &Error) -> Problem {
        // The error of an include wraps the one that tells the cause.
        let chain = std::iter::successors(Some(outer), |error| std::error::Error::source(*error)?.downcast_ref());
        let error = chain.last().unwrap_or(outer);
        let detail = error.detail().unwrap_or_default();
        let message = match error.kind() {
            ErrorKind::OutOfFuel => {
                "the template does too much work; look for a very long loop, or a file that extends itself".into()
            }
            _ if detail.contains("recursion limit") => {
                "the template goes too deep; look for a file that includes itself, or a macro that calls itself".into()
            }
            ErrorKind::SyntaxError => {
                format!("{detail}; if this is plain text, put it between `{{% raw %}}` and `{{% endraw %}}`")
            }
            kind if detail.is_empty() => kind.to_string(),
            kind => format!("{kind}: {detail}"),
        };
        Problem::new(error.name().unwrap_or(&self.name), error.line(), message)
    }
}

/// The text of an included file. A recipe that is not the user's own reads only what came with it.
fn include(template: &Template, name: &str) -> Result<Option<String>, Error> {
    let refuse = |message: String| Error::new(ErrorKind::InvalidOperation, message);
    let is_within = |folder: &Path| {
        let real = |path: &Path| path.real_path().ok();
        real(Path::new(name)).zip(real(folder)).is_none_or(|(file, folder)| file.starts_with(folder))
    };
    match &template.origin {
        Origin::Link => Err(refuse("a recipe in a link cannot include files".into())),
        Origin::Repository(copy) if !is_within(copy.path()) => Err(refuse(format!("{name} is outside the repository"))),
        _ if !Path::new(name).is_file() => Ok(None),
        _ => files::read_text(&PathBuf::from(name)).map(Some).map_err(|error| refuse(error.message)),
    }
}

/// Jinja's `indent`, with `pad` for each space, so that [`Skeleton`] can tell them from the value's own.
fn indent(pad: char) -> impl Fn(&State, Value, Option<usize>, Option<bool>, Kwargs) -> Result<String, Error> {
    move |state, value, width, first, named| {
        let width = width.or(named.get("width")?).unwrap_or(4);
        let first = first.or(named.get("first")?).unwrap_or_default();
        let blank = named.get::<Option<bool>>("blank")?.unwrap_or_default();
        named.assert_all_used()?;
        let text = value.to_string();
        let lines = text.strip_suffix('\n').unwrap_or(&text).split('\n');
        state.consume_fuel((width.saturating_mul(lines.clone().count() * pad.len_utf8()) / 64) as u64)?;
        let padding = pad.to_string().repeat(width);
        let indented = lines.enumerate().map(|(index, line)| match index {
            0 if !first => line.into(),
            1.. if !blank && matches!(line, "" | "\r") => line.into(),
            _ => format!("{padding}{line}"),
        });
        Ok(indented.collect::<Vec<_>>().join("\n"))
    }
}
