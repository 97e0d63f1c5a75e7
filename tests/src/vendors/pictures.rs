//! The check that every picture passes.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::suite::PNG;
use super::vendor::Vendor;
use super::wires::{CHAT, CONVERSE, KEY, MESSAGES};
use crate::support::Home;
use crate::support::assert_contains;

/// The test picture, with other sides in its header.
pub fn png_of(width: u32, height: u32) -> String {
    let mut bytes = BASE64_STANDARD.decode(PNG).unwrap();
    bytes.splice(16..24, [width.to_be_bytes(), height.to_be_bytes()].concat());
    BASE64_STANDARD.encode(bytes)
}

pub fn picture(data: &str) -> Value {
    json!({"type": "image", "data": data, "mimeType": "image/png"})
}

/// A call with this id, and its result, as goose stores them.
pub fn exchange(id: &str, content: Value, is_error: bool) -> [Value; 2] {
    let call = json!({"status": "success", "value": {"name": "shell", "arguments": {"command": "true"}}});
    let result = json!({"status": "success", "value": {"content": content, "isError": is_error}});
    [
        json!({"role": "assistant", "created": 1, "content": [{"type": "toolRequest", "id": id, "toolCall": call}]}),
        json!({"role": "user", "created": 1, "content": [{"type": "toolResponse", "id": id, "toolResult": result}]}),
    ]
}

/// A home whose latest session starts with `first` from the user, and goes on with `rest`.
pub fn home_with(first: Value, rest: &[Value]) -> Home {
    let home = Home::new();
    let opening = json!({"role": "user", "created": 1, "content": [{"type": "text", "text": "Look."}, first]});
    let conversation = [&[opening], rest].concat();
    let session = json!({"id": "20260101_1", "working_dir": home.path("work"), "conversation": conversation});
    home.write("work/session.json", session.to_string());
    home.brant(&["session", "import", "session.json"]).ok();
    home
}

#[test]
fn a_picture_is_sent_under_its_true_type_or_not_at_all() {
    let good = format!("data:image/png;base64,{PNG}");
    let in_lines = format!("{}\r\n{}", &PNG[..40], PNG[40..].trim_end_matches('='));
    for (data, claimed, expected) in [
        (PNG.to_owned(), "image/jpeg", good.as_str()),
        (PNG.into(), "image/PNG", &good),
        (in_lines, "image/png", &good),
        (good.clone(), "image/png", &good),
        (BASE64_STANDARD.encode("<html>Not found</html>"), "image/png", "it is no PNG, JPEG, GIF or WebP picture"),
        ("%%%".into(), "image/png", "it is not base64"),
        (png_of(0, 9), "image/png", "it is damaged"),
        (png_of(9, 8001), "image/png", "it has 9x8001 pixels"),
    ] {
        let block = json!({"type": "image", "data": data, "mimeType": claimed});
        let home = home_with(block.clone(), &exchange("a", json!([block]), false));
        let vendor = Vendor::script(&CHAT, [CHAT.says("Done.")]);
        vendor.run_model(&home, "unheard-of", &["--resume"]).ok();
        let body = vendor.last().text();
        let pictures = if expected == good { 2 } else { 0 };
        assert_eq!((body.matches(expected).count(), body.matches(";base64,").count()), (2, pictures), "{body}");
    }
}

#[test]
fn claude_gets_a_failed_calls_picture_after_the_result() {
    for (wire, result) in [(&MESSAGES, "/content/0/content"), (&CONVERSE, "/content/0/toolResult/content")] {
        let home = home_with(json!({"type": "text", "text": "Go."}), &exchange("a", json!([picture(PNG)]), true));
        let vendor = Vendor::script(wire, [wire.says("Done.")]);
        vendor.run(&home, &["--resume"]).ok();
        let message = &vendor.last().json()["messages"][2];
        assert!(!message.pointer(result).unwrap().to_string().contains(PNG), "{message}");
        assert_contains(&message.to_string(), PNG);
    }
}

#[test]
fn a_model_that_is_known_to_take_no_pictures_is_sent_none() {
    let (home, vendor) = (home_with(picture(PNG), &[]), Vendor::script(&CHAT, [CHAT.says("Done.")]));
    let run = home.brant(&["run", "-t", "go", "--resume", "--provider", "openai", "--model", "o3-mini"]);
    let run = run.env("OPENAI_HOST", vendor.url() + "/v1/chat/completions").env("OPENAI_API_KEY", KEY);
    assert_contains(&run.ok().stderr, "pictures are left out, as o3-mini takes none");
    assert!(!vendor.last().text().contains(PNG));
}
