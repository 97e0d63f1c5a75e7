use std::sync::Mutex;

use brant_sdk::Content;
use brant_sdk::chat::Part;
use brant_sdk::mcp::ReadResource;
use brant_sdk::provider::{ChatReply, Finish};
use brant_sdk::service::AskModel;
use brant_sdk::testing::{TestHost, TestInstance};
use serde_json::{Value, json};

const TIMER: &str = "Here:\n```html\n<!doctype html>\n<HTML><title>Egg Timer</title>3 minutes</HTML>\n```\nEnjoy!";

fn open(replies: &'static [(&str, Finish)]) -> TestInstance {
    let replies = Mutex::new(replies.iter());
    let answer = move |_: AskModel| {
        let (text, finish) = replies.lock().unwrap().next().unwrap();
        Ok(ChatReply { parts: vec![Part::text(*text)], finish: *finish, usage: None })
    };
    TestHost::new(crate::PLUGIN).id("apps").service(answer).open().unwrap()
}

fn said(apps: &TestInstance, tool: &str, arguments: Value) -> String {
    apps.tool(tool, arguments).map_or_else(|error| error.message, |result| Content::join_text(&result.content))
}

fn page(apps: &TestInstance) -> String {
    apps.call(&ReadResource { uri: "ui://apps/egg-timer".into() }).unwrap().contents.remove(0).text.unwrap()
}

#[test]
fn apps_are_made_changed_listed_and_deleted() {
    let apps =
        open(&[(TIMER, Finish::Stop), (TIMER, Finish::Stop), ("<html><title>Eggs</title></html>", Finish::Stop)]);
    assert_eq!(said(&apps, "create_app", json!({"prd": "A timer"})), "Made the app `egg-timer`.");
    assert_eq!(said(&apps, "create_app", json!({"prd": "Another"})), "Made the app `egg-timer-2`.");
    let first = page(&apps);
    assert!(
        first.contains("default-src 'none'") && first.ends_with("\n<HTML><title>Egg Timer</title>3 minutes</html>\n")
    );

    let change = json!({"name": "egg-timer", "feedback": "Shorter"});
    let dir = apps.preview("iterate_app", change.clone()).unwrap().writes.remove(0);
    assert_eq!(said(&apps, "iterate_app", change), "Changed the app `egg-timer`.");
    let sent: Vec<_> = apps.asked::<AskModel>()[2].messages.iter().map(|message| message.text()).collect();
    assert!(sent[0] == "A timer" && sent[1].contains("3 minutes") && sent[2].ends_with("Shorter"), "{sent:?}");
    assert_eq!(std::fs::read_to_string(dir.join("previous.html")).unwrap(), first);
    assert_eq!(said(&apps, "list_apps", json!({})), "egg-timer: Eggs\negg-timer-2: Egg Timer");

    said(&apps, "delete_app", json!({"name": "egg-timer"}));
    assert_eq!(said(&apps, "list_apps", json!({})), "egg-timer-2: Egg Timer");
}

#[test]
fn a_bad_reply_or_name_loses_nothing() {
    let apps = open(&[(TIMER, Finish::Stop), ("<html>Half", Finish::Length), ("I cannot.", Finish::Stop)]);
    said(&apps, "create_app", json!({"prd": "A timer"}));
    let before = page(&apps);
    for (feedback, expected) in [("More", "too long"), ("More", "no page came back: I cannot."), (" ", "is empty")] {
        assert!(said(&apps, "iterate_app", json!({"name": "egg-timer", "feedback": feedback})).contains(expected));
    }
    for name in ["", ".", "..", "egg-timer/..", "../apps/egg-timer"] {
        assert!(said(&apps, "delete_app", json!({"name": name})).starts_with("there is no app"));
    }
    assert_eq!(page(&apps), before);
}
