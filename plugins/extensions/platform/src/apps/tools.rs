//! The four tools. Their doc comments are sent to the model.

use std::path::PathBuf;

use brant_sdk::{Call, Content, Context, Error, Extension, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Apps, BRIEF, PAGE, PREVIOUS, author, read, save};

/// Make a small offline web app, such as a timer or a game, that the user can open now and in later sessions.
#[derive(Deserialize, JsonSchema)]
pub struct CreateApp {
    /// All that it should do. Its author sees nothing else.
    prd: String,
}

impl Tool<Apps> for CreateApp {
    const NAME: &'static str = "create_app";

    fn run(self, apps: &Apps, call: &Call) -> Result<ToolResult> {
        let page = author::create(call, given("prd", &self.prd)?)?;
        let name = apps.claim(&author::title(&page).unwrap_or_default())?;
        save(&apps.dir.join(&name).join(BRIEF), &self.prd)?;
        save(&apps.dir.join(&name).join(PAGE), &page)?;
        apps.show(call, "Made", &name)
    }

    fn preview(self, apps: &Apps, _call: &Call) -> Result<Preview> {
        Ok(changes(apps.dir.clone()))
    }
}

/// Change an app.
#[derive(Deserialize, JsonSchema)]
pub struct IterateApp {
    name: String,
    feedback: String,
}

impl Tool<Apps> for IterateApp {
    const NAME: &'static str = "iterate_app";

    fn run(self, apps: &Apps, call: &Call) -> Result<ToolResult> {
        let (dir, feedback) = (apps.find(&self.name)?, given("feedback", &self.feedback)?);
        let (brief, old) = (read(&dir.join(BRIEF)).unwrap_or_else(|_| self.name.clone()), read(&dir.join(PAGE))?);
        let new = author::revise(call, &brief, &old, feedback)?;
        if read(&dir.join(PAGE))? != old {
            return Err(Error::other("someone else changed the app meanwhile, so nothing was saved; try again"));
        }
        brant_save::save(&dir.join(PREVIOUS), &std::fs::read(dir.join(PAGE))?)?;
        save(&dir.join(PAGE), &new)?;
        save(&dir.join(BRIEF), &format!("{brief}\n\n{feedback}"))?;
        apps.show(call, "Changed", &self.name)
    }

    fn preview(self, apps: &Apps, _call: &Call) -> Result<Preview> {
        apps.find(&self.name).map(changes)
    }
}

/// Delete an app for good.
#[derive(Deserialize, JsonSchema)]
pub struct DeleteApp {
    name: String,
}

impl Tool<Apps> for DeleteApp {
    const NAME: &'static str = "delete_app";

    fn run(self, apps: &Apps, _call: &Call) -> Result<ToolResult> {
        let dir = apps.find(&self.name)?;
        std::fs::remove_dir_all(&dir).context(dir.display())?;
        Ok(ToolResult::text(format!("Deleted the app `{}`.", self.name)))
    }

    fn preview(self, apps: &Apps, _call: &Call) -> Result<Preview> {
        apps.find(&self.name).map(changes)
    }
}

/// List the apps.
#[derive(Deserialize, JsonSchema)]
pub struct ListApps {}

impl Tool<Apps> for ListApps {
    const NAME: &'static str = "list_apps";
    const READ_ONLY: bool = true;

    fn run(self, apps: &Apps, call: &Call) -> Result<ToolResult> {
        let (mut lines, mut links) = (Vec::new(), Vec::<Content>::new());
        for app in apps.resources(call)? {
            lines.push(format!("{}: {}", app.name, app.description.unwrap_or_default()));
            links.push(apps.link(&app.name));
        }
        let mut result =
            ToolResult::text(if lines.is_empty() { "There are no apps.".into() } else { lines.join("\n") });
        // The host keeps no more than this in one result.
        result.content.extend(links.into_iter().take(20));
        Ok(result)
    }
}

fn given<'a>(argument: &str, text: &'a str) -> Result<&'a str> {
    match text.trim() {
        "" => Err(Error::invalid(format_args!("`{argument}` is empty; say what the user wants"))),
        text => Ok(text),
    }
}

fn changes(path: PathBuf) -> Preview {
    Preview { writes: vec![path], ..Preview::default() }
}
