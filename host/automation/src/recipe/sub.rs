//! Sub-recipes: checking them with their parent, and offering them to its model as jobs.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use brant_agent::jobs::{Job, Source};
use brant_agent::{Agent, Options, Scope};
use brant_base::Cancel;
use brant_base::sync::lock;
use brant_config::settings::{ExtensionConfig, Kind, as_text};
use brant_context::App;
use brant_sdk::path::{RealPath, expand_home};
use brant_sdk::{Context, Error, ErrorKind, Result};
use serde::Serialize;
use serde_json::{Map, Value};

use super::fields::Node;
use super::{InputType, Origin, Parameter, Problem, Recipe, Report, Template, Values, describe};

/// Limit: sub-recipes that one recipe leads to. Past it: refused.
const MAX_COUNT: usize = 256;
/// Limit: nesting of sub-recipes, in levels. Past it: refused.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Debug, Default, Serialize)]
pub struct SubRecipe {
    pub name: String,
    pub path: PathBuf,
    /// These beat the model's.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub values: Values,
    pub sequential_when_repeated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The file as it was when its parent was read.
    #[serde(skip)]
    template: Arc<Template>,
    /// What it comes to without the model's values.
    #[serde(skip)]
    preview: Arc<Recipe>,
    #[serde(skip)]
    pub(super) starts: BTreeSet<(&'static str, String)>,
}

impl SubRecipe {
    /// One that the user adds by itself, under its file's name.
    pub fn new(template: Template) -> Result<Self> {
        let path = if template.origin.needs_consent() { None } else { template.path.clone() };
        let path = path.ok_or_else(|| Error::invalid("a sub-recipe must be a file on this machine"))?;
        let name = path.file_stem().unwrap_or_default().display().to_string();
        let preview = template.validate();
        Ok(Self { name, path, ..Self::default() }.with(template, preview.into_recipe()?))
    }

    fn with(self, template: Template, preview: Recipe) -> Self {
        let files = preview.parameters.iter().filter(|parameter| parameter.input_type == InputType::File);
        let reads = files.filter_map(|parameter| Some(("reads", self.values.get(&parameter.key)?.clone())));
        let starts = preview.starts().into_iter().chain(reads).collect();
        Self { starts, template: Arc::new(template), preview: Arc::new(preview), ..self }
    }

    /// Its file and those that it is made of; none if its path depends on a value that is not known yet.
    pub(super) fn parts(&self) -> impl Iterator<Item = PathBuf> {
        // A file that is given by a relative path lies in the working folder, and so is no part of the recipe.
        let files = self.preview.parameters.iter().filter(|parameter| parameter.input_type == InputType::File);
        let given = files.filter_map(|parameter| self.values.get(&parameter.key)).map(PathBuf::from);
        let own = self.template.path.iter().chain(&self.preview.parts).cloned();
        own.chain(given.filter(|path| path.is_absolute() && path.is_file()))
    }

    fn open_parameters(&self) -> impl Iterator<Item = &Parameter> {
        self.preview.parameters.iter().filter(|parameter| !self.values.contains_key(&parameter.key))
    }
}

/// The walk through a recipe's sub-recipes, and theirs.
#[derive(Default)]
pub struct Tree {
    above: Vec<PathBuf>,
    seen: HashMap<(PathBuf, Values), Rc<Report>>,
}

impl Tree {
    pub fn read(&mut self, parent: &Template, list: &Node<'_>) -> Vec<SubRecipe> {
        self.above.push(parent.path.clone().unwrap_or_default());
        let mut all = Vec::<SubRecipe>::new();
        for node in list.items().into_iter().filter_map(|node| node.map("sub_recipe")) {
            let Some(sub) = self.read_one(parent, &node) else { continue };
            if all.iter().any(|other| other.name == sub.name) {
                node.fail(format_args!("two sub-recipes are called `{}`; rename one", sub.name));
            }
            all.push(sub);
        }
        self.above.pop();
        all
    }

    fn read_one(&mut self, parent: &Template, node: &Node<'_>) -> Option<SubRecipe> {
        let name = node.required("name").and_then(|it| it.text());
        let at = node.required("path")?;
        let values = node.get("values").entries().into_iter();
        let sub = SubRecipe {
            name: name.unwrap_or_default(),
            path: parent.dir.join(expand_home(Path::new(&at.text()?))),
            values: values.map(|(key, value)| (key, value.text().unwrap_or_default())).collect(),
            sequential_when_repeated: node.get("sequential_when_repeated").of(Kind::Flag).unwrap_or_default(),
            description: node.get("description").text(),
            ..SubRecipe::default()
        };
        // It stands for a value that is not known yet.
        let is_open = |text: &str| text.contains("{{ ");
        if is_open(&sub.path.to_string_lossy()) && !sub.path.exists() {
            return Some(sub);
        }
        let template = at.or_fail(self.open(parent, &sub.path))?;
        let path = template.path.clone()?;
        let parameters = template.parameters();
        let is_file = |key: &str| parameters.iter().any(|it| it.key == key && it.input_type == InputType::File);
        let mut known = sub.values.clone();
        known.retain(|key, value| !is_file(key) && !is_open(value));
        let key = (path.clone(), known);
        let report = self.seen.get(&key).cloned();
        let report = report.unwrap_or_else(|| Rc::new(template.examine(&key.1, Path::new(""), self)));
        self.seen.insert(key, report.clone());
        for problem in &report.problems {
            // One with no line is about the values, which stand here.
            match problem {
                Problem { line: None, file, message, is_warning } if *file == template.name() => {
                    if *is_warning {
                        node.get("values").warn(message)
                    } else {
                        node.get("values").fail(message)
                    }
                }
                _ => node.note(problem.clone()),
            }
        }
        Some(SubRecipe { path, ..sub }.with(template, report.recipe.clone()))
    }

    fn open(&self, parent: &Template, path: &Path) -> Result<Template> {
        let template = Template::open(path).map_err(|error| match error.kind {
            ErrorKind::NotFound => Error::not_found(format_args!(
                "there is no file {}; the path starts from this recipe's folder",
                path.display()
            )),
            _ => error,
        })?;
        let path = template.path.clone().unwrap_or_default();
        if let Some(start) = self.above.iter().position(|above| *above == path) {
            let names = self.above[start..].iter().chain([&path]).filter_map(|path| path.file_name()?.to_str());
            let cycle = names.collect::<Vec<_>>().join(" -> ");
            return Err(Error::invalid(format_args!("this makes a cycle, {cycle}; remove one of its steps")));
        }
        if self.seen.len() >= MAX_COUNT || self.above.len() >= MAX_DEPTH {
            return Err(Error::invalid(format_args!("there may be {MAX_COUNT} sub-recipes in all, {MAX_DEPTH} deep")));
        }
        if let Origin::Repository(copy) = &parent.origin
            && !path.starts_with(copy.path().real_path()?)
        {
            return Err(Error::denied(format_args!("{} is outside the repository", path.display())));
        }
        Ok(Template { origin: parent.origin.clone(), ..template })
    }
}

impl Recipe {
    /// The extensions that it and its sub-recipes name.
    pub fn all_extensions(&self) -> Vec<&ExtensionConfig> {
        let mut all = Vec::new();
        let mut open = vec![self];
        let mut seen = BTreeSet::new();
        while let Some(recipe) = open.pop() {
            all.extend(recipe.extensions.iter().flatten());
            open.extend(
                recipe.sub_recipes.iter().filter(|it| seen.insert((&it.path, &it.values))).map(|it| &*it.preview),
            );
        }
        all
    }

    /// Its sub-recipes, for a session that works in `working_dir`.
    pub(super) fn sources(&self, app: &Arc<App>, working_dir: &Path) -> Vec<Arc<dyn Source>> {
        let offer = |sub: &SubRecipe| {
            let app = app.clone();
            let sub = sub.clone();
            let working_dir = working_dir.into();
            let is_trusted = self.is_trusted;
            Arc::new(Offer { app, sub, working_dir, is_trusted, is_unasked: false, turn: Arc::default() }) as _
        };
        self.sub_recipes.iter().map(offer).collect()
    }
}

pub(super) struct Offer {
    app: Arc<App>,
    sub: SubRecipe,
    working_dir: PathBuf,
    is_trusted: bool,
    /// Whether it was merely found, and not named by the session's recipe or user.
    is_unasked: bool,
    /// Held by the run under way, if they go one at a time.
    turn: Arc<Mutex<()>>,
}

impl std::fmt::Debug for Offer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.sub.name)
    }
}

impl Source for Offer {
    fn about(&self) -> brant_sdk::agent::Source {
        let Self { sub, .. } = self;
        let mut description = sub.description.as_ref().unwrap_or(&sub.preview.description).trim().to_owned();
        for (index, parameter) in sub.open_parameters().enumerate() {
            let lead = if index == 0 { " Parameters:" } else { ";" };
            description += &format!("{lead} {} {}", parameter.signature(), parameter.description.trim());
        }
        let text = [&sub.preview.instructions, &sub.preview.prompt].into_iter().flatten().cloned();
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        brant_sdk::agent::Source { name: sub.name.clone(), description, text: text.collect::<Vec<_>>().join("\n\n") }
    }

    fn job(&self, parent: &Scope, parameters: Map<String, Value>, more: &str) -> Result<Job> {
        let Self { sub, working_dir, .. } = self;
        let given = parameters.iter().filter(|(_, value)| !value.is_null());
        let mut values: Values = given.map(|(key, value)| (key.clone(), as_text(value))).collect();
        self.check_files(&values)?;
        values.extend(sub.values.clone());
        let mut recipe = Recipe { is_trusted: self.is_trusted, ..sub.template.render(&values, working_dir)? };
        recipe.permit_reads(parent)?;
        if self.is_unasked {
            check_adds_nothing(&recipe, parent)?;
        }
        // Its files are read anew, and a tool may have changed them. A server is reached from outside the sandbox.
        let is_new = |start: &(_, _)| matches!(start.0, "server" | "command") && !sub.starts.contains(start);
        if let Some((_, line)) = recipe.starts().into_iter().find(is_new)
            && parent.sandbox().is_some()
        {
            return Err(Error::denied(format_args!(
                "`{line}` was not in the recipe at the start, as the sandbox requires"
            )));
        }
        if recipe.origin.needs_consent() && !self.is_trusted {
            let unseen = recipe.starts().into_iter().find(|start| !sub.starts.contains(start));
            if let Some((_, line)) = unseen {
                return Err(Error::denied(format_args!("the user was not shown `{line}`; only --yes would allow it")));
            }
        }
        let task = [recipe.prompt.as_deref().unwrap_or_default(), more].into_iter().filter(|it| !it.trim().is_empty());
        let task = task.collect::<Vec<_>>().join("\n\n");
        recipe.prompt = Some(if task.is_empty() { "Carry out your instructions.".into() } else { task });

        let most_turns = recipe.max_turns();
        let turn = sub.sequential_when_repeated.then(|| self.turn.clone());
        let options = Options { working_dir: Some(working_dir.clone()), ..Options::default() };
        let Job { name, options, work } = recipe.job(&self.app, &sub.name, options)?;
        let work = move |agent: &mut Agent, cancel: &Cancel| {
            let _turn = turn.as_deref().map(lock);
            cancel.check()?;
            // The model may ask for fewer turns than the recipe allows, never for more.
            agent.within_turns(most_turns, |agent| work(agent, cancel))
        };
        Ok(Job { name, options, work: Box::new(work) })
    }
}

impl Offer {
    pub(super) fn unasked(scope: &Scope, sub: SubRecipe) -> Self {
        let app = scope.app.clone();
        let working_dir = scope.working_dir.clone();
        Self { app, sub, working_dir, is_trusted: false, is_unasked: true, turn: Arc::default() }
    }

    /// The host reads these on the model's word, so they must lie in the working folder.
    fn check_files(&self, values: &Values) -> Result<()> {
        let files = self.sub.open_parameters().filter(|parameter| parameter.input_type == InputType::File);
        let check = |name: &String| {
            let path = self.working_dir.join(expand_home(name)).real_path().context(name)?;
            if path.starts_with(self.working_dir.real_path()?) && path.is_file() {
                Ok(())
            } else {
                Err(Error::denied(format_args!("{name} is not a file in the working folder")))
            }
        };
        files.filter_map(|parameter| values.get(&parameter.key)).filter(|name| !name.is_empty()).try_for_each(check)
    }
}

/// Nobody chose such a recipe for this session, so it may bring nothing that the session lacks.
fn check_adds_nothing(recipe: &Recipe, parent: &Scope) -> Result<()> {
    let running: Vec<_> = parent.extensions.running().iter().map(|it| describe(&it.config)).collect();
    let sub_recipes = recipe.sub_recipes.iter().map(|sub| ("sub-recipe", sub.name.clone()));
    match sub_recipes.chain(recipe.starts()).find(|start| !running.contains(start)) {
        None => Ok(()),
        Some((kind, line)) => Err(Error::denied(format_args!(
            "the recipe needs more than this session has ({kind}: {line}); the user can run it with --recipe"
        ))),
    }
}
