//! `storage`, and the stores that keep themselves within a bound.

use std::fs::File;
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::limits::limit;
use crate::support::model::{call, text};
use crate::support::server::{Response, Server};
use crate::support::{Home, Model, assert_contains};

const DATA: &str = ".local/share/brant";
const STATE: &str = ".local/state/brant";

#[test]
fn stores_are_listed_with_their_sizes_and_one_is_cleared_alone() {
    let home = Home::new();
    let model = home.write(&format!("{DATA}/plugin-data/local/owner/model.gguf"), vec![0; 2_500_000]);
    let page = home.write(&format!("{DATA}/plugin-data/charts/page.html"), "mine");
    let listed = home.brant(&["storage", "list"]).ok().stdout;
    let rows: Vec<Vec<_>> = listed.lines().map(|line| line.split_whitespace().take(3).collect()).collect();
    assert_eq!(rows, [["plugin-data/charts", "0.0", "MB"], ["plugin-data/local", "2.5", "MB"]]);

    home.brant(&["storage", "clear", "plugin-data/local"]).fails(1, "add --yes");
    assert!(model.exists());
    let cleared = home.brant(&["storage", "clear", "plugin-data/local", "--yes"]).ok();
    assert_contains(&cleared.stdout, "Cleared plugin-data/local (2.5 MB).");
    assert_eq!((model.exists(), page.exists()), (false, true));
}

#[test]
fn what_is_no_cache_and_no_plugins_own_is_not_cleared() {
    let home = Home::new();
    let cases = [
        ("sessions", "use `brant session prune`"),
        ("plugin-data/audit", "holds the audit trail"),
        ("plugin-data", "no store is called"),
        ("plugin-data/..", "no store is called"),
    ];
    for (store, refusal) in cases {
        let file = home.write(&format!("{DATA}/{store}/file"), "kept");
        assert_contains(&home.brant(&["storage", "clear", store, "--yes"]).output().stderr, refusal);
        assert!(file.exists());
    }
}

#[test]
#[cfg(unix)]
fn the_audit_trail_is_not_cleared_under_another_name() {
    let home = Home::new();
    let record = home.write(&format!("{DATA}/plugin-data/moved/trail/file"), "kept");
    crate::support::symlink("moved/trail", home.path(&format!("{DATA}/plugin-data/audit")));
    let refused = home.brant(&["storage", "clear", "plugin-data/moved", "--yes"]).output();
    assert_contains(&refused.stderr, "holds the audit trail");
    assert!(record.exists());
}

#[test]
fn a_run_works_after_the_caches_are_cleared() {
    let (home, model) = (Home::new(), Model::new(|_, _| text("done")));
    home.run(&model, &[]).ok();
    let module = home.write(&format!("{STATE}/sandbox-caches/0123/others/go/module/file"), "read-only");
    if cfg!(unix) {
        brant_system::files::set_mode(module.parent().unwrap(), 0o555).unwrap();
    }
    for cache in ["plugin-cache", "sandbox-caches"] {
        home.brant(&["storage", "clear", cache, "--yes"]).ok();
    }
    for emptied in ["plugin-cache", "sandbox-caches/0123/others"] {
        assert_eq!(home.path(&format!("{STATE}/{emptied}")).read_dir().map_or(0, Iterator::count), 0);
    }
    home.run(&model, &[]).ok();
}

#[test]
fn old_downloads_give_way_and_those_of_today_and_the_users_files_stay() {
    let home = Home::new().capped();
    let download = |name: &str, megabytes: u64, hours_old: u64| {
        let path = home.write(&format!("{DATA}/plugin-data/computercontroller/cache/{name}"), "");
        let file = File::options().write(true).open(&path).unwrap();
        file.set_len(megabytes << 20).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_hours(hours_old)).unwrap();
        path
    };
    let server = Server::start(|_| Response::new(200, "bytes"));
    let fetch = || {
        let scrape = call("computercontroller__web_scrape", json!({"url": server.url(), "save_as": "binary"}));
        home.run(&Model::script([scrape, text("done")]), &["--with-builtin", "computercontroller"]).ok();
    };
    let room = limit("computercontroller::cache::KEPT_BYTES") as u64 >> 20;
    let users = [download("wedding.mp4", room + 1, 26), download("holiday-photos.zip", 1, 50)];
    let files = [download("web-aaaaaa.bin", room - 1, 30), download("web-bbbbbb.bin", 2, 40)];
    fetch();
    assert_eq!(files.map(|file| file.exists()), [true, false]);
    let files =
        [download("web-cccccc.bin", 200, 1), download("web-dddddd.bin", 200, 2), download("pdf-eeeeee.png", 1, 25)];
    fetch();
    assert_eq!(files.map(|file| file.exists()), [true, true, false]);
    assert_eq!(users.map(|file| file.exists()), [true, true]);
}
