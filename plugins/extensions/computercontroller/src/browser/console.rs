//! What a developer would see in the browser's console: messages, and requests that failed.

use std::collections::HashMap;

use serde_json::Value;

/// The most requests under way whose addresses are kept.
const MAX_REQUESTS: usize = 1000;

#[derive(Default)]
pub struct Console {
    /// The method and address of each request under way, by its id.
    requests: HashMap<String, String>,
}

impl Console {
    /// The line that an event of the DevTools protocol adds, if any.
    pub fn observe(&mut self, event: &str, params: &Value) -> Option<String> {
        let text = |pointer| params.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let id = text("/requestId");
        match event {
            "Runtime.consoleAPICalled" => {
                let words: Vec<_> = params["args"].as_array()?.iter().map(describe).collect();
                Some(format!("Console {}: {}", text("/type"), words.join(" ")))
            }
            // The browser asks for an icon by itself, and most pages have none.
            "Network.requestWillBeSent"
                if self.requests.len() < MAX_REQUESTS && !text("/request/url").ends_with("/favicon.ico") =>
            {
                self.requests.insert(id.into(), format!("{} {:.300}", text("/request/method"), text("/request/url")));
                None
            }
            "Network.responseReceived" => {
                let status = params["response"]["status"].as_u64().filter(|status| *status >= 400)?;
                Some(format!("Request failed: {} gave status {status}", self.requests.remove(id)?))
            }
            "Network.loadingFailed" => {
                let request = self.requests.remove(id).filter(|_| params["canceled"] != true)?;
                let cause = format!("{} {}", text("/errorText"), text("/corsErrorStatus/corsError"));
                Some(format!("Request failed: {request}: {}", cause.trim_end()))
            }
            "Network.loadingFinished" => self.requests.remove(id).and(None),
            _ => None,
        }
    }
}

/// A value in the page, as the protocol gives it.
pub fn describe(object: &Value) -> String {
    let field = |field: &Value| {
        format!("{}: {}", field["name"].as_str().unwrap_or_default(), field["value"].as_str().unwrap_or("…"))
    };
    match (object.get("value"), object["preview"]["properties"].as_array()) {
        (Some(Value::String(text)), _) => text.clone(),
        (Some(value), _) => value.to_string(),
        (None, Some(fields)) if !matches!(object["subtype"].as_str(), Some("error" | "node" | "date")) => {
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        _ => object["description"].as_str().or(object["type"].as_str()).unwrap_or_default().into(),
    }
}
