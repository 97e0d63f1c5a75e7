//! The `browser` tool.

mod console;
mod launch;
mod page;
mod tab;

use std::sync::Mutex;

use brant_sdk::{Call, Error, Preview, Result, Tool, ToolResult};
use schemars::JsonSchema;
use serde::Deserialize;
use tab::Tab;

use crate::address::Address;
use crate::{Computer, cache, files, lock, required};

/// A session's browser, which starts on first use.
#[derive(Default)]
pub struct Slot {
    tab: Mutex<Option<Tab>>,
    /// Where it was last seen. Kept apart, so that a preview need not wait for a running call.
    url: Mutex<String>,
}

/// Drive a real browser, which keeps its page between calls. Actions answer with the page's text and controls,
/// its console messages and its failed requests.
#[derive(Deserialize, JsonSchema)]
pub struct Browser {
    action: Action,
    /// To navigate to: a URL or a local path
    url: Option<String>,
    /// CSS, of the element to click, type in, read or scroll to
    selector: Option<String>,
    /// To type in place of the field's text; or the key to press, such as Enter; or JavaScript to evaluate
    text: Option<String>,
    /// Accept a dialog that the action opens
    #[serde(default)]
    confirm: bool,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Navigate,
    Read,
    Click,
    Type,
    Press,
    Screenshot,
    Evaluate,
    Close,
}

impl Tool<Computer> for Browser {
    const NAME: &'static str = "browser";

    fn run(self, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let mut slot = lock(&computer.browser.tab);
        if self.action == Action::Close {
            *slot = None;
            lock(&computer.browser.url).clear();
            return Ok(ToolResult::text("The browser is closed."));
        }
        let destination = (self.action == Action::Navigate).then(|| self.destination(computer)).transpose()?;
        let tab = match &mut *slot {
            Some(tab) => tab,
            none if destination.is_some() => none.insert(Tab::open(call)?),
            None => return Err(Error::invalid("no page is open; `navigate` first")),
        };
        tab.accepts_dialogs = self.confirm;
        let result = self.act(destination, tab, computer, call);
        *lock(&computer.browser.url) = tab.url.clone();
        slot.take_if(|tab| tab.is_lost);
        result
    }

    fn preview(self, computer: &Computer, _call: &Call) -> Result<Preview> {
        if self.action == Action::Navigate {
            return Ok(self.destination(computer)?.preview());
        }
        let url = lock(&computer.browser.url).clone();
        let page = Address::parse(&url, computer).ok().filter(|_| self.action != Action::Close);
        // Without a summary the user is shown the arguments: what would be clicked or typed.
        Ok(Preview { summary: String::new(), ..page.map(Address::preview).unwrap_or_default() })
    }
}

impl Browser {
    fn destination(&self, computer: &Computer) -> Result<Address> {
        let address = Address::parse(required(self.url.as_ref(), "url")?, computer)?;
        if let Address::File(path, _) = &address
            && files::size(path)? > files::MAX_FILE_BYTES
        {
            return Err(files::too_large(path.display(), files::MAX_FILE_BYTES));
        }
        Ok(address)
    }

    fn act(self, destination: Option<Address>, tab: &mut Tab, computer: &Computer, call: &Call) -> Result<ToolResult> {
        let selector = self.selector.as_deref().filter(|selector| !selector.is_empty());
        let (element, text) = (required(selector, "selector"), required(self.text.as_deref(), "text"));
        if destination.is_none() {
            tab.check_address(call)?;
        }
        let mut value = None;
        match (self.action, destination) {
            (_, Some(address)) => tab.navigate(&address.url(), call)?,
            (Action::Click, _) => page::click(tab, element?, call)?,
            (Action::Type, _) => page::fill(tab, element?, text?, call)?,
            (Action::Press, _) => page::press(tab, selector, text?, call)?,
            (Action::Evaluate, _) => value = Some(page::evaluate(tab, text?, call)?),
            (Action::Screenshot, _) => {
                tab.settle(call)?;
                tab.check_address(call)?;
                let png = page::screenshot(tab, selector, call)?;
                let content = cache::show_picture(&png, &computer.cache.keep("page", "png", &png)?)?;
                return Ok(ToolResult { content, ..ToolResult::default() });
            }
            _ => {}
        }
        tab.settle(call)?;
        tab.check_address(call)?;
        let text = value.map_or_else(|| page::read(tab, selector.filter(|_| self.action == Action::Read), call), Ok)?;
        let notes: String = tab.take_notes().iter().map(|note| format!("[{note}]\n")).collect();
        Ok(ToolResult::text(computer.cache.shorten("page", notes + &text)?))
    }
}
