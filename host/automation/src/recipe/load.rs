//! Rendering and validating: first the parameters are found, then the recipe is read with values for them.

use std::cell::RefCell;
use std::path::Path;

use brant_base::Cancel;
use brant_config::settings::as_text;
use brant_context::Frontend;
use brant_sdk::service::AskUser;
use brant_sdk::{Error, Result};
use serde_json::{Map, json};

use super::fields::Node;
use super::jinja::{Context, Engine};
use super::problem::suggest;
use super::skeleton::Skeleton;
use super::sub::Tree;
use super::{Parameter, Problem, Recipe, Report, Requirement, Template, Values, read};

impl Report {
    pub fn is_valid(&self) -> bool {
        self.problems.iter().all(|problem| problem.is_warning)
    }

    /// The recipe with its warnings, or one error that lists the rest.
    pub fn into_recipe(self) -> Result<Recipe> {
        let errors: Vec<_> = self.problems.iter().filter(|it| !it.is_warning).map(Problem::to_string).collect();
        if errors.is_empty() {
            Ok(Recipe { warnings: self.problems, ..self.recipe })
        } else {
            Err(Error::invalid(errors.join("\n")))
        }
    }
}

impl Template {
    /// What it is called in messages.
    pub fn name(&self) -> String {
        self.path.as_ref().map_or_else(|| "the link's recipe".into(), |path| path.display().to_string())
    }

    /// Its parameters; none if it cannot be read that far.
    pub fn parameters(&self) -> Vec<Parameter> {
        // They may come from an include, so the template is run without values. One that computes with its values
        // cannot be, but is then YAML as it stands.
        let parse = |skeleton: Skeleton| Some((skeleton.parse().ok()?, skeleton));
        let rendered = Engine::new(self, Context::default()).render().ok().and_then(parse);
        let found = rendered.or_else(|| parse(Skeleton::verbatim(&self.name(), self.parameters_section())));
        let Some((tree, skeleton)) = found else { return Vec::new() };
        let ignored = RefCell::default();
        read::parameters(&Node::root(&tree, &skeleton, &ignored)).into_iter().map(|(it, _)| it).collect()
    }

    /// Checks it without values. In the report's recipe, a parameter that has none reads `{{ key }}`.
    pub fn validate(&self) -> Report {
        self.examine(&Values::new(), Path::new(""), &mut Tree::default())
    }

    /// As [`validate`](Self::validate), with those values that there are.
    pub fn preview(&self, values: &Values, working_dir: &Path) -> Report {
        self.examine(values, working_dir, &mut Tree::default())
    }

    /// The recipe for these values. The paths of files among them are relative to `working_dir`.
    pub fn render(&self, values: &Values, working_dir: &Path) -> Result<Recipe> {
        let parameters = self.parameters();
        let mut problems = Vec::new();
        let context = self.bind(&parameters, values, working_dir, &mut problems, "");
        for parameter in parameters.iter().filter(|it| it.is_needed() && self.given(values, it).is_none()) {
            let about = Some(parameter.description.trim()).filter(|it| !it.is_empty());
            let about = about.map(|about| format!(": {about}")).unwrap_or_default();
            let message = format!("no value was given for the parameter {}{about}", parameter.signature());
            problems.push(Problem::new(self.name(), None, message));
        }
        let mut report = if problems.iter().all(|problem| problem.is_warning) {
            self.read(&parameters, context, &mut Tree::default())
        } else {
            self.validate()
        };
        report.problems.extend(problems);
        let files = parameters.iter().filter(|it| it.input_type == super::InputType::File);
        let paths = files.filter_map(|it| self.given(values, it)).filter(|path| !path.is_empty());
        report.recipe.reads.extend(paths.map(|path| working_dir.join(brant_sdk::path::expand_home(path))));
        report.into_recipe()
    }

    /// Adds what the user says for each `user_prompt` parameter that has no value.
    pub fn ask(&self, values: &mut Values, frontend: &dyn Frontend, cancel: &Cancel) {
        let is_open = |it: &Parameter| {
            it.requirement == Requirement::UserPrompt && it.is_needed() && self.given(values, it).is_none()
        };
        let fields: Map<_, _> =
            self.parameters().into_iter().filter(is_open).map(|it| (it.key.clone(), it.field())).collect();
        if !fields.is_empty() {
            let schema = json!({"type": "object", "required": Vec::from_iter(fields.keys()), "properties": fields});
            let answer = frontend.ask(&AskUser { message: "The recipe needs to know:".into(), schema }, cancel);
            let answers = answer.content.as_object().into_iter().flatten();
            values.extend(answers.map(|(key, value)| (key.clone(), as_text(value))));
        }
    }

    pub(super) fn examine(&self, values: &Values, dir: &Path, tree: &mut Tree) -> Report {
        let parameters = self.parameters();
        let mut report = Report::default();
        let is_open = |it: &Parameter| it.is_needed() && self.given(values, it).is_none();
        // A name reads best, but text may also be used where a number must stand.
        for stand_in in ["{{ KEY }}", "1"].into_iter().take(1 + usize::from(parameters.iter().any(is_open))) {
            let mut problems = Vec::new();
            let context = self.bind(&parameters, values, dir, &mut problems, stand_in);
            let mut this = self.read(&parameters, context, tree);
            this.problems.extend(problems);
            let errors = |report: &Report| report.problems.iter().filter(|problem| !problem.is_warning).count();
            if stand_in != "1" || errors(&this) < errors(&report) {
                report = this;
            }
            if report.is_valid() {
                break;
            }
        }
        report
    }

    fn given<'a>(&'a self, values: &'a Values, parameter: &Parameter) -> Option<&'a String> {
        values.get(&parameter.key).or_else(|| self.values.get(&parameter.key))
    }

    fn bind(
        &self,
        parameters: &[Parameter],
        values: &Values,
        dir: &Path,
        problems: &mut Vec<Problem>,
        stand_in: &str,
    ) -> Context {
        let mut context = Context { is_strict: true, ..Context::default() };
        for parameter in parameters {
            let stand_in = || parameter.stand_in(&stand_in.replace("KEY", &parameter.key));
            let value = match self.given(values, parameter) {
                None if parameter.is_needed() => Ok(stand_in()),
                // Reading the recipe reports a file's default, which must not be opened meanwhile.
                None if parameter.input_type == super::InputType::File => parameter.value("", dir),
                text => parameter.value(text.or(parameter.default.as_ref()).map_or("", String::as_str), dir),
            };
            let value = value.unwrap_or_else(|error| {
                problems.push(Problem::new(
                    self.name(),
                    None,
                    format_args!("the parameter `{}`: {error}", parameter.key),
                ));
                stand_in()
            });
            parameter.bind(value, &mut context);
        }
        let keys = || parameters.iter().map(|parameter| parameter.key.as_str());
        for key in values.keys().chain(self.values.keys()).filter(|key| !context.values.contains_key(*key)) {
            let message = format!("there is no parameter `{key}`; {}", suggest(key, keys(), "its value is not used"));
            problems.push(Problem::new(self.name(), None, message).harmless());
        }
        context
    }

    fn read(&self, parameters: &[Parameter], context: Context, tree: &mut Tree) -> Report {
        let keys: Vec<_> = parameters.iter().map(|parameter| parameter.key.as_str()).collect();
        let lenient = Context { values: context.values.clone(), given: context.given.clone(), is_strict: false };
        let engine = Engine::new(self, context);
        let rendered = engine.render();
        let (used, mut problems) = engine.variables(&keys);
        let parsed = match rendered {
            // The variables are reported by name, and the rest of the recipe is still worth checking.
            Err(_) if problems.iter().any(|it| !it.is_warning) => Engine::new(self, lenient).render(),
            rendered => rendered,
        };
        let (values, skeleton) = match parsed.and_then(|skeleton| Ok((skeleton.parse()?, skeleton))) {
            Ok(parsed) => parsed,
            Err(problem) => {
                // With no parameters to be had, every variable would look wrong.
                problems.retain(|_| !parameters.is_empty());
                return Report { problems: [problems, vec![problem]].concat(), ..Report::default() };
            }
        };
        let problems = RefCell::new(problems);
        let root = Node::root(&values, &skeleton, &problems);
        let mut recipe = Recipe { origin: self.origin.clone(), reads: engine.included(), ..read::recipe(&root) };
        for (parameter, node) in read::parameters(&root) {
            if !used.contains(&parameter.key) {
                node.warn(format_args!("`{0}` is never used; write `{{{{ {0} }}}}` where it belongs", parameter.key));
            }
            recipe.parameters.push(parameter);
        }
        recipe.sub_recipes = tree.read(self, &root.get("sub_recipes"));
        recipe.parts =
            engine.included().into_iter().chain(recipe.sub_recipes.iter().flat_map(|it| it.parts())).collect();
        let name = self.name();
        let mut problems = problems.take();
        problems.sort_by(|a, b| (a.file != name, a).cmp(&(b.file != name, b)));
        problems.dedup();
        Report { recipe, problems }
    }

    /// The lines from a top-level `parameters:` to the next key, or else the whole text.
    fn parameters_section(&self) -> &str {
        let start = if self.text.starts_with("parameters:") { Some(0) } else { self.text.find("\nparameters:") };
        let Some(section) = start.map(|start| self.text[start..].trim_start()) else { return &self.text };
        let is_end = |(at, _): &(usize, &str)| section[at + 1..].starts_with(|c: char| c.is_alphabetic() || c == '{');
        &section[..section.match_indices('\n').find(is_end).map_or(section.len(), |(at, _)| at)]
    }
}
