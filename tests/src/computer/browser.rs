use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Case, cached, check_with};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};

const GAME: &str = r#"<!doctype html><title>Tic-tac-toe</title>
<style>
  body { font: 24px sans-serif; display: grid; justify-items: center }
  #board { display: grid; grid-template: repeat(3, 120px) / repeat(3, 120px); gap: 6px }
  #board div { background: #def; font-size: 80px; display: grid; place-items: center; cursor: pointer }
</style>
<h1 id="turn">X to play</h1><div id="board"></div>
<script>
  let player = "X";
  for (let count = 0; count < 9; count++) {
    board.appendChild(document.createElement("div")).addEventListener("click", ({ target, isTrusted }) => {
      if (!isTrusted || target.textContent) return;
      [target.textContent, player] = [player, player === "X" ? "O" : "X"];
      turn.textContent = `${player} to play`;
    });
  }
</script>"#;

const FORM: &str = r#"<title>Form</title><form action="/sent"><input name="q" value="old">
<select name="size"><option value="s">Small<option value="l">Large</select></form>
<button onclick="this.textContent = confirm('Sure?')">Ask</button><p hidden>unseen</p><script>missing()</script>"#;

fn act<'a>(action: &str, mut more: Value, expected: &'a str) -> Case<'a> {
    more["action"] = action.into();
    ("browser", more, expected)
}

/// Runs behind a proxy that takes all but loopback's requests, and must be sent none.
#[track_caller]
fn browse(home: &Home, cases: &[Case<'_>]) -> Model {
    let strays = Arc::new(Mutex::new(Vec::new()));
    let log = strays.clone();
    let proxy = Server::start(move |request| {
        log.lock().unwrap().push(request.path);
        Response::new(403, "")
    });
    let model = check_with(home, cases, |run| run.env("all_proxy", proxy.url()).env("no_proxy", "127.0.0.1"));
    assert_eq!(*strays.lock().unwrap(), [""; 0]);
    assert_eq!(home.path("tmp").read_dir().unwrap().count(), 0, "the profile is left");
    model
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_plays_tic_tac_toe() {
    let home = Home::new();
    let model = browse(
        &home,
        &[
            ("write", json!({"path": "my game #1.html", "content": GAME}), "Created…"),
            act(
                "navigate",
                json!({"url": "my game #1.html"}),
                "Tic-tac-toe (file://…)\n\nX to play\n\nControls:…\ndiv:nth-of-type(5) | div \"\"\n…",
            ),
            act(
                "click",
                json!({"selector": "div:nth-of-type(5)"}),
                "…\n\nO to play\nX\n\n…div:nth-of-type(5) | div \"X\"\n…",
            ),
            act("screenshot", json!({}), "Saved ….png (1280x800).…"),
        ],
    );
    assert_contains(&model.last().json().to_string(), "data:image/png;base64,");
    let kept = concat!(env!("CARGO_TARGET_TMPDIR"), "/tic-tac-toe.png");
    std::fs::copy(&cached(&home, ".png")[0], kept).unwrap();
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_fills_forms_answers_dialogs_and_keeps_to_the_file_it_was_given() {
    let home = Home::new();
    let site = Server::start(|request| {
        let page = if request.path == "/" { FORM.into() } else { format!("<title>Sent</title>{}", request.path) };
        Response::new(200, page).header("content-type", "text/html")
    });
    home.write("work/private.txt", "private words");
    home.write("work/a.html", "<iframe src=private.txt></iframe><a href=private.txt>Go</a>");
    let refusal = "[A page may not open a local file; `navigate` to file://…/private.txt]\n…a.html)\n\nGo\n…";
    browse(
        &home,
        &[
            act("read", json!({}), "…no page is open; `navigate` first"),
            act(
                "navigate",
                json!({"url": site.url()}),
                "[Script error: ReferenceError: missing…Form (…input | text \"q\" = \"old\"…",
            ),
            act("click", json!({"selector": "p"}), "…`p` is hidden"),
            act("click", json!({"selector": "\"); alert(1); (\""}), "…is not a valid selector…"),
            act(
                "click",
                json!({"selector": "button"}),
                "[Without `confirm`, dismissed a dialog: Sure?]…button \"false\"",
            ),
            act("click", json!({"selector": "button", "confirm": true}), "[Accepted a dialog: Sure?]…button \"true\""),
            act("type", json!({"selector": "input", "text": ""}), "…\"q\" = \"\"…"),
            act("type", json!({"selector": "input", "text": "é\""}), "…\"q\" = \"é\\\"\"…"),
            act("type", json!({"selector": "select", "text": "Large"}), "…\"size\" = \"l\"…"),
            act("press", json!({"selector": "input", "text": "Enter"}), "Sent (…/sent?q=%E9%22&size=l)…"),
            act("close", json!({}), "The browser is closed."),
            act("navigate", json!({"url": "a.html"}), refusal),
            act("click", json!({"selector": "a"}), refusal),
            act("navigate", json!({"url": "private.txt"}), "…private words"),
        ],
    );
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_keeps_from_a_banned_address_however_it_is_led_there() {
    const PAGE: &str = r#"<a href=/private/link>Link</a>
        <button id=fetch onclick="fetch('/private/data').then(() => out.append('got'), () => out.append('not'))">F</button>
        <button id=push onclick="history.pushState(0, '', '/private/view'); out.append('private words')">P</button>
        <p id=out></p>"#;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let site = Server::start(move |request| {
        log.lock().unwrap().push(request.path.clone());
        match request.path.as_str() {
            "/moved" => Response::new(302, "").header("location", "/private/page"),
            _ => Response::new(200, PAGE).header("content-type", "text/html"),
        }
    });
    let home = Home::new();
    let ban = format!("computercontroller__browser({}/private*)", site.url());
    home.write(".config/brant/permission.yaml", json!({"user": {"never_allow": [ban]}}).to_string());
    browse(
        &home,
        &[
            act("navigate", json!({"url": site.url() + "/moved"}), "…/private/page is refused: the rule `…"),
            act("navigate", json!({"url": site.url()}), "…Link…"),
            act("click", json!({"selector": "a"}), "[…/private/link is refused: the rule `…Link…"),
            act("click", json!({"selector": "#fetch"}), "[…/private/data is refused: the rule `…\nnot\n…"),
            act("click", json!({"selector": "#push"}), "…/private/view is refused: the rule `…permission.yaml"),
            act("read", json!({}), "…This call was refused: the rule `…"),
        ],
    );
    assert!(!asked.lock().unwrap().concat().contains("private"), "{asked:?}");
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_waits_for_what_a_click_fetches() {
    const PAGE: &str = "<button onclick=\"fetch('/slow').then(r => r.text()).then(t => this.after(t))\">Go</button>";
    let site = Server::start(|request| {
        if request.path == "/slow" {
            std::thread::sleep(std::time::Duration::from_millis(700));
            return Response::new(200, "42 results");
        }
        Response::new(200, PAGE).header("content-type", "text/html")
    });
    let click = act("click", json!({"selector": "button"}), "…42 results…");
    browse(&Home::new(), &[act("navigate", json!({"url": site.url()}), "…Go…"), click]);
}

#[test]
fn a_browser_that_fails_to_start_is_explained() {
    let (home, page) = (Home::new(), json!({"url": "a.html"}));
    home.write("work/a.html", "");
    let missing = act("navigate", page.clone(), "…no browser was found…CHROME_PATH");
    if cfg!(target_os = "linux") {
        check_with(&home, &[missing], |run| run.env("PATH", home.path("bin")));
    }
    let ended = act("navigate", page, "…the browser ended with exit code 1…");
    check_with(&home, &[ended], |run| run.env("CHROME_PATH", "false"));
}

#[test]
#[ignore = "needs Chromium"]
fn chromium_reports_the_console_and_failed_requests_and_evaluates_scripts() {
    let page =
        "<title>Log</title><script>console.warn('low', {left: 2}); fetch('/gone'); var stock = [1, {a: 2}]</script>";
    let site = Server::start(move |request| match request.path.as_str() {
        "/" => Response::new(200, page).header("content-type", "text/html"),
        _ => Response::new(404, "no"),
    });
    let evaluate = |script: &str, expected| act("evaluate", json!({"text": script}), expected);
    let loaded = "…[Console warning: low {left: 2}]\n[Request failed: GET http://…/gone gave status 404]\nLog…";
    browse(
        &Home::new(),
        &[
            act("navigate", json!({"url": site.url()}), loaded),
            evaluate("stock", r#"[1,{"a":2}]"#),
            evaluate("console.log('hi'); Promise.resolve(document.title)", "[Console log: hi]\n\"Log\""),
            evaluate("await Promise.resolve(6 * 7)", "42"),
            evaluate("missing()", "the script threw ReferenceError: missing is not defined…"),
        ],
    );
}
