//! Scripts, the desktop, and what the gate is told.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::json;

use super::{cached, check, check_with};
use crate::support::server::{Response, Server};
use crate::support::{Home, assert_contains, make_executable};

#[test]
fn scripts_give_their_output_and_status() {
    let home = Home::new();
    let shell = |script, expected| ("automation_script", json!({"language": "shell", "script": script}), expected);
    let batch = if cfg!(windows) { "hello…" } else { "…only on Windows; use `shell`" };
    check(
        &home,
        &[
            shell("basename \"$PWD\"\necho \"key=$OPENAI_API_KEY\"", "work\nkey="),
            shell("echo bad >&2; exit 3", "…bad\nEnded with exit code 3."),
            shell("sleep 1000 &", "Ended with exit code 0."),
            shell("yes", "…its output is over the limit of 16 MB"),
            ("automation_script", json!({"language": "batch", "script": "@echo hello"}), batch),
            (
                "automation_script",
                json!({"language": "shell", "script": "echo kept", "save_output": true}),
                "kept\nSaved…",
            ),
            ("computer_control", json!({}), "…`capture_screenshot`…"),
        ],
    );
    assert_eq!(std::fs::read(&cached(&home, ".txt")[0]).unwrap(), b"kept\n");
}

#[test]
fn the_opener_gets_its_target_as_one_argument() {
    let home = Home::new();
    for name in ["bin/xdg-open", "bin/open"] {
        let opener = home.write(name, "#!/bin/sh\necho \"$#: ${1##*/}\" >>opened\ntest \"${1##*.}\" != odd\n");
        make_executable(opener);
    }
    home.write("work/-a $(b).html", "");
    home.write("work/a.odd", "");
    let open = |target, expected| ("open", json!({"target": target}), expected);
    let cases = [
        open("-a $(b).html", "Opened -a $(b).html."),
        open("http://127.0.0.1/?a&b", "Opened…"),
        open("a.odd", "…ended with exit code 1…"),
        open("absent.html", "…cannot open…"),
        open("javascript:alert(1)", "…is not a path, or an http://, https:// or file:// address"),
    ];
    check_with(&home, &cases, |run| run.env("PATH", home.path("bin")));
    assert_eq!(home.read("work/opened"), "1: -a $(b).html\n1: ?a&b\n1: a.odd\n");
}

#[test]
fn rules_see_each_calls_command_paths_and_address() {
    let (home, site) = (Home::new(), Server::start(|_| Response::new(200, "")));
    let url = site.url() + "/private";
    home.write("work/private.html", "");
    let rules = [
        "automation_script(touch *)",
        "automation_script(ruby *)",
        "computer_control(*touch *)",
        "docx_tool(**/private*)",
        "xlsx_tool(**/private*)",
        "pdf_tool(**/private*)",
        "open(**/private*)",
        "browser(**/private*)",
        &format!("web_scrape({url})"),
    ];
    let rules = rules.map(|rule| format!("computercontroller__{rule}"));
    home.write(".config/brant/permission.yaml", json!({"user": {"never_allow": rules}}).to_string());
    let picture = json!({"mode": "add_image", "image_path": "private.png"});
    let calls = [
        ("automation_script", json!({"language": "shell", "script": "touch a"})),
        ("automation_script", json!({"language": "ruby", "script": "puts 1"})),
        ("computer_control", json!({"script": "touch a"})),
        ("docx_tool", json!({"path": "a.docx", "operation": "update_doc", "params": picture})),
        ("xlsx_tool", json!({"path": "private.xlsx", "operation": "update_cell", "row": 1, "col": 1, "value": 1})),
        ("pdf_tool", json!({"path": "private.pdf", "operation": "extract_text"})),
        ("open", json!({"target": "private.html"})),
        (
            "browser",
            json!({"action": "navigate", "url": format!("file://{}", home.path("work/%70rivate.html").display())}),
        ),
        ("web_scrape", json!({"url": url})),
    ];
    check(&home, &calls.map(|(tool, arguments)| (tool, arguments, "…This call was refused…")));
    assert_eq!(home.path("work").read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
#[ignore = "needs Xvfb, xdotool and scrot"]
fn an_x11_desktop_is_controlled_and_seen() {
    let (home, mut server) = (Home::new(), Command::new("Xvfb"));
    server.args(["-displayfd", "1", "-screen", "0", "640x480x24", "-nolisten", "tcp", "-noreset"]);
    let mut server = server.stdout(Stdio::piped()).spawn().unwrap();
    let display = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let call = json!({"script": "xdotool mousemove 12 34\nxdotool getmouselocation", "capture_screenshot": true});
    let cases = [("computer_control", call, "x:12 y:34…Saved ….png (640x480).…")];
    let checked =
        std::panic::catch_unwind(|| check_with(&home, &cases, |run| run.env("DISPLAY", format!(":{display}"))));
    rustix::process::kill_process(rustix::process::Pid::from_child(&server), rustix::process::Signal::TERM).unwrap();
    server.wait().unwrap();
    assert_contains(&checked.unwrap().last().json().to_string(), "data:image/png;base64,");
}
