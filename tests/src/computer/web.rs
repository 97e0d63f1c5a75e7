use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{cached, check};
use crate::limits::{limit, stating};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, symlink};

fn site() -> Server {
    Server::start(|request| {
        let html = |body: &[u8]| Response::new(200, body).header("content-type", "text/html");
        match request.path.as_str() {
            "/page" => html(
                b"<meta charset=ISO-8859-15><title>T</title><style>p{}</style><h1>Caf\xe9 \xa4</h1><script>run()</script>\
                  <ul><li><a href=/next>Next</a><li><img alt=dot src='data:image/png;base64,AAAA'></ul>",
            ),
            "/undeclared" => html(b"<p>\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x83\x79\x81\x5b\x83\x57\x82\xc5\x82\xb7"),
            "/commented" => html("<!-- <meta charset=koi8-r> --><p>Café".as_bytes()),
            "/by-header" => Response::new(200, *b"<meta charset=utf-8>\xe4\xe0")
                .header("content-type", "text/html; Charset=\"windows-1251\""),
            "/moved" => Response::new(302, "").header("location", "/data"),
            "/data" => Response::json(200, json!({"a": 1})),
            "/file.zip?x=1" => Response::new(200, *b"PK\0\xff"),
            "/long" => Response::new(200, "é".repeat(20_000) + "end"),
            "/endless" => html(b"").then(Piece::Repeat(vec![b'a'; 4 << 20])),
            "/deep" => html("<div>".repeat(1_000_000).as_bytes()),
            "/stray" => html(format!("<table><tr>{}", "<div>".repeat(1_000_000)).as_bytes()),
            "/nested" => html(format!("{}end", "<div>".repeat(500)).as_bytes()),
            _ => Response::new(404, ""),
        }
    })
}

#[test]
fn pages_are_fetched_as_markdown_within_limits() {
    let (home, site) = (Home::new().capped(), site());
    let too_long = stating("web::MAX_PAGE_BYTES", "…it is over the limit of {MB} MB");
    let too_deep = stating("web::markdown::MAX_DEPTH", "…nested more than {N} deep…");
    let get = |path, format: Option<&str>, expected| {
        ("web_scrape", json!({"url": site.url() + path, "save_as": format}), expected)
    };
    check(
        &home,
        &[
            get("/page", None, "Saved ….md.\n\n# Café €\n\n- [Next](/next)\n- ![dot](data:)"),
            get("/moved", Some("json"), "Saved ….json.\n\n{\"a\":1}"),
            get("/page", Some("json"), "…/page is not JSON…"),
            get("/file.zip?x=1", Some("binary"), "Saved ….zip (4 bytes)."),
            get("/absent", None, "…HTTP status 404"),
            get("/endless", None, &too_long),
            get("/deep", None, &too_deep),
            get("/stray", None, &too_deep),
            get("/nested", None, "Saved …\n\nend"),
            ("web_scrape", json!({"url": "file:///a.txt"}), "…must start with http:// or https://"),
        ],
    );
    assert_eq!(std::fs::read(&cached(&home, ".zip")[0]).unwrap(), b"PK\0\xff");
}

#[test]
fn the_cache_pages_long_text_and_reaches_nothing_else() {
    let (home, site) = (Home::new().capped(), site());
    let url = site.url() + "/long";
    check(&home, &[("web_scrape", json!({"url": url}), "…é\n[3 more bytes: `cache` view … with offset 40000]")]);
    let (file, outside) = (cached(&home, ".txt").remove(0), home.write("work/own.txt", "own"));
    symlink(&outside, file.with_file_name("link"));
    let refused = "…is not in the cache; `list` it";
    check(
        &home,
        &[
            (
                "cache",
                json!({"command": "view", "path": file, "offset": limit("computercontroller::PAGE_BYTES")}),
                "end",
            ),
            ("cache", json!({"command": "view", "path": "link"}), refused),
            ("cache", json!({"command": "delete", "path": outside}), refused),
            ("cache", json!({"command": "delete", "path": "../".repeat(20) + outside.to_str().unwrap()}), refused),
            ("cache", json!({"command": "delete", "path": file.file_name().unwrap().to_str()}), "Deleted…"),
            ("web_scrape", json!({"url": url}), "Saved…"),
            ("cache", json!({"command": "clear"}), "The cache is empty."),
            ("cache", json!({"command": "list"}), "The cache is empty."),
        ],
    );
    assert_eq!(home.read("work/own.txt"), "own");
}

#[test]
fn a_page_is_read_in_its_own_character_set() {
    let site = site();
    let get = |path, expected| ("web_scrape", json!({"url": site.url() + path}), expected);
    let cases =
        [get("/undeclared", "…\n\n日本語のページです"), get("/commented", "…\n\nCafé"), get("/by-header", "…\n\nда")];
    check(&Home::new(), &cases);
}

#[test]
fn a_redirect_to_an_address_that_needs_approval_asks() {
    use crate::support::model::{call, text};
    let site = Server::start(|request| match request.path.as_str() {
        "/open" => Response::new(302, "").header("location", "/private"),
        _ => Response::new(200, "words"),
    });
    let home = Home::new();
    let rule = format!("computercontroller__web_scrape({}/private*)", site.url());
    home.write(".config/brant/permission.yaml", json!({"user": {"ask_before": [rule]}}).to_string());
    let steps = [call("computercontroller__web_scrape", json!({"url": site.url() + "/open"})), text("Done")];
    let model = crate::support::Model::script(steps);
    home.run(&model, &["--with-builtin", "computercontroller"]).fails(1, "needs approval");
}

#[test]
fn a_ban_on_an_address_binds_every_redirect() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let site = Server::start(move |request| {
        log.lock().unwrap().push(request.path.clone());
        match request.path.strip_prefix("/to") {
            Some(rest) => Response::new(302, "").header("location", rest),
            None => Response::new(200, "words"),
        }
    });
    let target = site.url() + "/private/b";
    let other = Server::start(move |_| Response::new(307, "").header("location", &target));
    let home = Home::new();
    let bans = ["computercontroller__web_scrape", "read_image"].map(|tool| format!("{tool}({}/private*)", site.url()));
    home.write(".config/brant/permission.yaml", json!({"user": {"never_allow": bans}}).to_string());
    let get = |url: String, expected| ("web_scrape", json!({"url": url}), expected);
    check(
        &home,
        &[
            get(site.url() + "/to/to/private/a", "…/private/a is refused: the rule `…"),
            get(other.url(), "…/private/b is refused: the rule `…"),
            ("read_image", json!({"source": site.url() + "/to/private/c"}), "…/private/c is refused: the rule `…"),
            get(site.url() + "/to/open", "Saved …\n\nwords"),
        ],
    );
    assert_eq!(*asked.lock().unwrap(), ["/to/to/private/a", "/to/private/a", "/to/private/c", "/to/open", "/open"]);
}
