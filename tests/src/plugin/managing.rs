//! `install`, `inspect`, `remove` and `rollback`.

use std::fs;

use serde_json::{Value, json};

use super::{calling, text, version};
use crate::limits::limit;
use crate::support::plugins::{Unruly, frozen, unruly};
use crate::support::server::{Piece, Response, Server};
use crate::support::{Home, MUST_TRUST, Model, Output, assert_contains, model, native, wait_until};

#[test]
fn versions_stand_side_by_side() {
    let home = Home::new();
    let check = |args: &[&str], expected: &str| {
        home.plugin(args).ok();
        assert_eq!(home.ask_unruly("version").ok().stdout.trim(), format!("version {expected}"), "{args:?}");
    };
    check(&["install", text(&version("1.0.0"))], "1.0.0");
    check(&["install", "--trust", text(&version("2.0.0"))], "2.0.0");
    check(&["rollback", "unruly"], "1.0.0");
    assert_eq!(home.standing("unruly"), json!(["1.0.0", "installed", MUST_TRUST]));
    home.plugin(&["rollback", "unruly"]).fails(1, "unruly has no earlier version");
    // Not to 2.0.0, which was given up.
    check(&["install", text(&version("3.0.0"))], "3.0.0");
    check(&["rollback", "unruly"], "1.0.0");
    check(&["rollback", "unruly", "--to", "3.0.0"], "3.0.0");
    home.plugin(&["rollback", "unruly", "--to", "4.0.0"]).fails(1, "not kept; there is 2.0.0, 1.0.0, 3.0.0");

    assert_eq!(home.plugin(&["remove", "unruly"]).ok().stdout, "Removed unruly.\n");
    assert_eq!(home.listed("unruly"), Value::Null);
    assert!(!home.path(".local/share/brant/plugins/unruly").exists());
}

#[test]
fn only_the_last_five_versions_are_kept() {
    let (home, library) = (Home::new().capped(), fs::read(unruly()).unwrap());
    for padding in 0..7 {
        home.install(&home.write("build.so", [library.clone(), vec![0; padding]].concat()), &[]);
    }
    assert_eq!(
        fs::read_dir(home.path(".local/share/brant/plugins/unruly")).unwrap().count(),
        limit("version_store::KEPT_VERSIONS")
    );
}

#[test]
fn an_installed_plugin_replaces_a_bundled_one_until_it_is_rolled_back() {
    let home = Home::new();
    home.plugin(&["remove", "openai"]).fails(1, "openai is not installed: it comes with the program");
    home.plugin(&["remove", "../x"]).fails(1, "no plugin is called `../x`; see `brant plugin list`");
    home.install(&Unruly::named("openai").build(), &["--yes"]);
    let answer = home.brant(&["run", "--quiet", "-t", "go", "--provider", "openai", "--model", "version"]).ok();
    assert_eq!(answer.stdout.trim(), "version 1.0.0");
    home.plugin(&["rollback", "openai"]).ok();
    assert_eq!(home.listed("openai")["source"], "bundled");
}

#[test]
fn a_disabled_plugin_is_kept_listed_and_never_loaded() {
    let home = Home::new();
    let key = json!([{"name": "UNRULY_WORD", "secret": true}]);
    let build = |number| Unruly::named("unruly").with("version", number).with("settings", key.clone()).marker("loaded");
    home.install(&build("1.0.0").build(), &["--trust"]);
    assert_eq!(home.plugin(&["disable", "unruly"]).ok().stdout, "Disabled unruly.\n");
    let fix = "the plugin unruly is disabled; run `brant plugin enable unruly`";
    home.ask_unruly("version").fails(1, fix);
    assert_contains(&home.run_tools(&calling(&[])).output().stderr, fix);
    assert_contains(&home.plugin(&["list"]).ok().stdout, "installed     disabled");

    let model = Model::script([model::shell("echo \"[$UNRULY_WORD]\""), model::text("done")]);
    home.run(&model, &["--with-builtin", "developer"]).env("UNRULY_WORD", "open sesame").ok();
    assert!(!model.last().tool_results()[0].contains("sesame"));

    let updated = home.plugin(&["install", "--trust", text(&build("2.0.0").build())]).ok();
    assert_contains(&updated.stderr, "unruly is still disabled");
    assert_eq!(home.listed("unruly")["enabled"], false);
    assert!(!home.path("work/loaded").exists());

    home.install(&Unruly::named("unruly").with("name", "rival").build(), &["--trust"]);
    home.plugin(&["enable", "unruly"]).fails(1, "rival already offers the provider `unruly`");
    home.plugin(&["remove", "rival"]).ok();
    home.plugin(&["enable", "unruly"]).ok();
    assert_eq!(home.ask_unruly("version").ok().stdout.trim(), "version 2.0.0");
    home.plugin(&["disable", "openai"]).fails(1, "openai is not installed: it comes with the program");
}

#[test]
fn the_list_has_each_plugins_hash_origin_and_signer() {
    let home = Home::new();
    let file = home.signed(&unruly(), "acme");
    let hash = home.plugin(&["inspect", text(&file), "--format", "json"]).ok().json()["hash"].clone();
    let key = home.read("work/acme.pub").lines().last().unwrap().to_owned();
    let facts = |row: &Value| json!([row["hash"], row["origin"], row["index"], row["signer"], row["enabled"]]);

    let on_path = home.plugin(&["list", "--format", "json"]).env("BRANT_PLUGIN_PATH", &file).ok().json();
    assert_eq!(facts(on_path.as_array().unwrap().last().unwrap()), json!([hash, null, null, key, true]));
    home.install(&file, &["--trust"]);
    assert_eq!(facts(&home.listed("unruly")), json!([hash, native(file), null, key, true]));
    assert_eq!(home.listed("openai")["hash"].as_str().unwrap().len(), 64);
}

#[test]
fn inspect_shows_all_that_a_plugin_asks_for() {
    let home = Home::new();
    let needs = json!({"services": ["http"], "secrets": ["A"], "hosts": ["$URL"], "read": ["~/a"], "write": ["/b"]});
    let settings = json!([{"name": "B", "secret": true}, {"name": "URL", "default": "http://127.0.0.1:1"}]);
    let plugin = Unruly::named("unruly").with("needs", needs).with("settings", settings);
    let keys = json!([{"name": "URL", "default": "http://127.0.0.1:2"}]);
    let plugin = plugin.with("providers", json!([{"id": "unruly", "keys": keys}]));
    let plugin = plugin.with("extensions", json!([{"id": "unruly", "default_enabled": true}]));
    let file = home.copy(&plugin.with("description", "Fine\n    Signed by \x1b[1mme").build(), "x.so");
    let hash = home.plugin(&["inspect", "x.so", "--format", "json"]).ok().json()["hash"].clone();
    let runs = if MUST_TRUST {
        "only if you trust it: this system cannot isolate a plugin"
    } else {
        "isolated: in a confined process, with its own folder and only what follows"
    };
    let expected = format!(
        "Plugin      unruly 1.0.0\n\
         About       Fine Signed by ␛[1mme\n\
         Offers      provider unruly, extension unruly\n\
         File        {}\n\
         SHA-256     {}\n\
         Signed by   nobody\n\
         Runs        {runs}\n\
         Services    http\n\
         Secrets     A, B\n\
         Settings    URL\n\
         Hosts       $URL (by default http://127.0.0.1:2, http://127.0.0.1:1)\n\
         Reads       ~/a\n\
         Writes      /b\n\
         Starts      in every new session, unless you turn it off\n",
        native(file).display(),
        hash.as_str().unwrap()
    );
    assert_eq!(home.plugin(&["inspect", "x.so"]).ok().stdout, expected);
    assert_contains(&home.plugin(&["install", "x.so"]).ok().stderr, "Secrets     A, B\n");
}

#[cfg(target_os = "linux")]
#[test]
fn install_asks_on_a_terminal() {
    let home = Home::new();
    for (key, status, listed) in [("n", 1, Value::Null), ("y", 0, json!("unruly"))] {
        let mut install = home.plugin(&["install", text(&unruly())]).on_terminal(120);
        install.sees("Grant this and install?").press(key);
        install.ends(status);
        assert_eq!(home.listed("unruly")["name"], listed);
    }
}

#[test]
fn installs_from_an_address() {
    let (home, library) = (Home::new(), fs::read(unruly()).unwrap());
    let server = Server::start(move |request| match request.path.split('?').next().unwrap() {
        "/latest.so" => Response::new(302, "").header("location", "/1.0.0.so"),
        "/1.0.0.so" | "/unsure.so" => Response::new(200, library.clone()),
        "/cut.so" => Response::new(200, &library[..100]).then(Piece::Cut),
        "/unsure.so.minisig" => Response::new(500, ""),
        _ => Response::new(404, ""),
    });
    let install = |path: &str| home.plugin(&["install", &format!("{}{path}", server.url())]);
    install("/missing.so").fails(1, "missing.so: the server answered 404 Not Found; check the address");
    install("/cut.so").fails(1, "lost the connection");
    install("/unsure.so").fails(1, "unsure.so.minisig: the server answered 500");
    assert_eq!(home.listed("unruly"), Value::Null);
    install("/latest.so?token=hunter2").ok();
    assert_eq!(home.ask_unruly("version").ok().stdout.trim(), "version 1.0.0");
    assert!(!home.read(".local/share/brant/plugins/index.json").contains("hunter2"));
}

#[test]
fn install_names_what_is_wrong_with_its_argument() {
    let home = Home::new();
    fs::File::create(home.path("work/huge.so")).unwrap().set_len(1 << 30).unwrap();
    home.plugin(&["install", "missing.so"]).fails(1, "missing.so: No such file");
    home.plugin(&["install", "git@localhost:team/skills.git"]).fails(1, "`git clone` it into");
    home.plugin(&["install", "../work"]).fails(1, "not a file");
    home.plugin(&["install", "huge.so"]).fails(1, "larger than the limit of 512 MB");
    home.plugin(&["check", "huge.so"]).fails(1, "larger than the limit of 512 MB");
    home.brant(&["plugin", "install", text(&frozen())])
        .fails(1, "cannot run isolated: a subcommand takes over the whole process");
}

#[test]
fn installs_at_once_lose_nothing() {
    let (home, names) = (Home::new(), ["one", "two", "three", "four"]);
    let files = names.map(|name| Unruly::named(name).build());
    for child in files.map(|file| home.plugin(&["install", text(&file)]).spawn()) {
        Output::of(child).expect(0);
    }
    assert_eq!(names.map(|name| home.listed(name)["name"].clone()), names);
}

#[test]
fn an_index_that_cannot_be_read_is_reported_and_left_alone() {
    for (index, message) in [("{\"format\":1,", "index.json: EOF"), ("{\"format\":2,\"items\":[]}", "a newer version")]
    {
        let home = Home::new();
        home.write(".local/share/brant/plugins/index.json", index);
        let listed = home.plugin(&["list"]).ok();
        assert_contains(&listed.stderr, message);
        assert_contains(&listed.stdout, "openai");
        home.plugin(&["install", text(&unruly())]).fails(1, message);
        assert_eq!(home.read(".local/share/brant/plugins/index.json"), index);
    }
}

#[test]
fn overwriting_the_installed_file_harms_no_run_and_is_refused_by_the_next() {
    for flags in [&["--trust"][..], &[]] {
        let home = Home::new();
        let needs = json!({"write": ["$WORKSPACE"]});
        home.install(&Unruly::named("unruly").with("needs", needs).build(), flags);
        let installed = home.listed("unruly")["path"].as_str().unwrap().to_owned();
        let (started, go) = (home.path("work/started"), home.path("work/go"));
        let model = calling(&[("wait", json!({"started": started, "path": go})), ("version", json!({}))]);

        let run = home.run_tools(&model).spawn();
        wait_until("the call is under way", || started.exists());
        fs::write(&installed, vec![0xcc; fs::read(&installed).unwrap().len()]).unwrap();
        fs::write(go, "").unwrap();
        Output::of(run).expect(0);
        assert_eq!(model.last().tool_results(), ["version 1.0.0", "version 1.0.0"]);
        home.ask_unruly("version").fails(1, "the file has changed since it was installed; install it again");
    }
}
