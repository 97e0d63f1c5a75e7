//! An agent with one tool of this program's own. `PLUGINS` names a folder of plugins, with a provider among them.

use std::sync::Arc;

use brant_core::{Agent, Answer, App, Approval, Cancel, Event, Frontend, Function, Message, Result, Setup};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Price {
    item: String,
}

struct Printer;

impl Frontend for Printer {
    fn event(&self, event: Event<'_>) {
        if let Event::Text { text, .. } = event {
            print!("{text}");
        }
    }

    fn approve(&self, request: &Approval<'_>, _: &Cancel) -> Answer {
        if request.action.tool == "shop__price" { Answer::Once } else { Answer::Deny }
    }
}

pub fn main() -> Result<()> {
    let folders = Vec::from_iter(std::env::var_os("PLUGINS").map(Into::into));
    let app = App::load(Setup { folders, ..Setup::default() })?;
    let mut agent = Agent::start(&app, Default::default(), Arc::new(Printer), &Cancel::new())?;
    let price = Function::new("price", "What an item costs", |Price { item }, _| Ok(format!("{item}: 4 euros")));
    agent.add_functions("shop", [price])?;
    agent.prompt(Message::user("What does tea cost?"), &Cancel::new()).map(drop)
}
