//! The platform extensions. Each is small, so they share one library.

mod apps;
mod chatrecall;
mod extensionmanager;
mod files;
mod front_matter;
mod scheduler;
mod skills;
mod summon;
mod todo;

use brant_sdk::mcp::{GetPrompt, Prompt, PromptMessage};
use brant_sdk::{Call, Error, ErrorKind, Extension, Host, Open, Result, Toolbox};

brant_sdk::export!(
    include_str!("../manifest.json"),
    extension "apps": apps::Apps,
    extension "chatrecall": chatrecall::ChatRecall,
    extension "extensionmanager": extensionmanager::ExtensionManager,
    extension "scheduler": scheduler::Scheduler,
    extension "summon": summon::Summon,
    extension: Platform,
    command "skills": skills::Skills,
);

/// A host that lacks a service has nothing of that kind.
fn optional<T: Default>(answer: Result<T>) -> Result<T> {
    answer.or_else(|error| if error.kind == ErrorKind::Unsupported { Ok(T::default()) } else { Err(error) })
}

enum Platform {
    Skills(skills::Skills),
    Todo,
}

impl Extension for Platform {
    fn open(host: &Host, open: Open) -> Result<Self> {
        match open.id.as_str() {
            "skills" => Ok(Self::Skills(skills::Skills::find(host, &open.working_dir)?)),
            "todo" => Ok(Self::Todo),
            other => Err(Error::not_found(format_args!("there is no extension `{other}`"))),
        }
    }

    fn tools(&self) -> Toolbox<Self> {
        match self {
            Self::Skills(skills) if !skills.needs_tool() => Toolbox::new(),
            Self::Skills(_) => Toolbox::new().with::<skills::LoadSkill>(),
            Self::Todo => Toolbox::new().with::<todo::TodoWrite>(),
        }
    }

    fn instructions(&self, _call: &Call) -> Result<String> {
        Ok(match self {
            Self::Skills(skills) => skills.instructions(),
            Self::Todo => todo::INSTRUCTIONS.into(),
        })
    }

    fn prompts(&self, _call: &Call) -> Result<Vec<Prompt>> {
        Ok(if let Self::Skills(skills) = self { skills.prompts() } else { Vec::new() })
    }

    fn get_prompt(&self, _call: &Call, request: GetPrompt) -> Result<Vec<PromptMessage>> {
        skills::LoadSkill::prompt(self, request)
    }

    fn context(&self, call: &Call) -> Result<String> {
        match self {
            Self::Skills(_) => Ok(String::new()),
            Self::Todo => todo::context(call),
        }
    }
}
