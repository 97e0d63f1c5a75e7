//! What can be done to a page. Clicks and keys go through the browser's input, as a user's do.

use base64::prelude::{BASE64_STANDARD, Engine};
use brant_sdk::{Call, Context, Error, Result};
use serde_json::{Value, json};

use super::console;
use super::tab::Tab;

/// A script that runs for longer is stopped.
const SCRIPT_MILLISECONDS: u32 = 30_000;

/// Names as the DOM has them, and Windows' key codes, by which Chromium edits and scrolls on every system.
const KEYS: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];

pub fn read(tab: &mut Tab, selector: Option<&str>, call: &Call) -> Result<String> {
    Ok(run(tab, "read", json!([selector]), call)?.as_str().unwrap_or_default().into())
}

pub fn click(tab: &mut Tab, selector: &str, call: &Call) -> Result<()> {
    let point = run(tab, "aim", json!([selector]), call)?;
    for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
        let event = json!({"type": kind, "x": point["x"], "y": point["y"], "button": button, "clickCount": 1});
        tab.ask("Input.dispatchMouseEvent", event, call)?;
    }
    Ok(())
}

pub fn fill(tab: &mut Tab, selector: &str, text: &str, call: &Call) -> Result<()> {
    if run(tab, "prepare", json!([selector, text]), call)? == true {
        tab.ask("Input.insertText", json!({"text": text}), call)?;
    }
    Ok(())
}

pub fn press(tab: &mut Tab, selector: Option<&str>, name: &str, call: &Call) -> Result<()> {
    let named = KEYS.into_iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    let (key, code, number, text) = match (named, name.parse::<char>()) {
        (Some(("Enter", number)), _) => ("Enter", "Enter".into(), number, "\r"),
        (Some(("Space", _)), _) | (_, Ok(' ')) => (" ", "Space".into(), 32, " "),
        (Some((key, number)), _) => (key, key.into(), number, ""),
        (_, Ok(digit @ '0'..='9')) => (name, format!("Digit{digit}"), digit.into(), name),
        (_, Ok(letter @ ('a'..='z' | 'A'..='Z'))) => {
            let capital = letter.to_ascii_uppercase();
            (name, format!("Key{capital}"), capital.into(), name)
        }
        (_, Ok(_)) => (name, String::new(), 0, name),
        (None, Err(_)) => {
            let keys = KEYS.map(|(key, _)| key).join(", ");
            return Err(Error::invalid(format_args!("`{name}` is not a key; give one character, or one of {keys}")));
        }
    };
    if selector.is_some() {
        run(tab, "focus", json!([selector]), call)?;
    }
    for kind in ["keyDown", "keyUp"] {
        let event = json!({"type": kind, "key": key, "code": code, "windowsVirtualKeyCode": number, "text": text});
        tab.ask("Input.dispatchKeyEvent", event, call)?;
    }
    Ok(())
}

pub fn screenshot(tab: &mut Tab, selector: Option<&str>, call: &Call) -> Result<Vec<u8>> {
    if selector.is_some() {
        run(tab, "reveal", json!([selector]), call)?;
    }
    tab.ask("Page.bringToFront", json!({}), call)?;
    let reply = tab.ask("Page.captureScreenshot", json!({"format": "png"}), call)?;
    BASE64_STANDARD.decode(reply["data"].as_str().unwrap_or_default()).context("the browser sent no picture")
}

/// Runs the model's script as the browser's console would, and gives its value as JSON.
pub fn evaluate(tab: &mut Tab, script: &str, call: &Call) -> Result<String> {
    let request = json!({"expression": script, "replMode": true, "awaitPromise": true, "timeout": SCRIPT_MILLISECONDS});
    let mut reply = tab.ask("Runtime.evaluate", request, call)?;
    if reply["result"]["subtype"] == "promise" {
        reply = tab.ask("Runtime.awaitPromise", json!({"promiseObjectId": reply["result"]["objectId"]}), call)?;
    }
    if let Some(thrown) = reply["exceptionDetails"].get("exception") {
        return Err(Error::invalid(format_args!("the script threw {}", console::describe(thrown))));
    }
    let result = &reply["result"];
    if result["type"] != "object" || !matches!(result["subtype"].as_str(), None | Some("array")) {
        return Ok(result.get("value").map_or_else(|| console::describe(result), Value::to_string));
    }
    let as_json =
        json!({"objectId": result["objectId"], "functionDeclaration": "function () { return JSON.stringify(this) }"});
    let json = tab.ask("Runtime.callFunctionOn", as_json, call)?;
    // An object that holds itself has no JSON.
    Ok(json["result"]["value"].as_str().map_or_else(|| console::describe(result), Into::into))
}

/// Calls a function of `page.js`. The arguments go as JSON, so that they stay data.
fn run(tab: &mut Tab, function: &str, arguments: Value, call: &Call) -> Result<Value> {
    let expression = format!("{}.{function}(...{arguments})", include_str!("page.js").trim_end());
    let mut reply = tab.ask("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}), call)?;
    let thrown = &reply["exceptionDetails"]["exception"];
    match thrown["value"].as_str().or(thrown["description"].as_str()) {
        Some(error) => Err(Error::invalid(error.lines().next().unwrap_or_default())),
        None => Ok(reply["result"]["value"].take()),
    }
}
