//! The platform extensions. Each is small, so they share one library.

mod apps;
mod skills;
mod todo;

use brant_sdk::{Call, Error, Extension, Host, Open, Result, Toolbox};

brant_sdk::export!(include_str!("../manifest.json"), extension "apps": apps::Apps, extension: Platform);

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
            Self::Skills(skills) if skills.is_empty() => Toolbox::new(),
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

    fn context(&self, call: &Call) -> Result<String> {
        match self {
            Self::Skills(_) => Ok(String::new()),
            Self::Todo => todo::context(call),
        }
    }
}
