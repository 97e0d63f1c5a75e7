//! Nothing that was stored is lost to a kill, a full or read-only disk, or damage.

#[cfg(target_os = "linux")]
mod disks;
mod kills;

use std::fs;

use crate::frozen;
use crate::support::{Model, assert_contains, model};

const SESSIONS: &str = ".local/share/brant/sessions/sessions.db";
const SCHEDULES: &str = ".local/share/brant/schedules/schedules.db";
const PAGE: usize = 4096;

#[test]
fn damage_to_any_page_of_a_database_is_named_or_harmless_and_is_left_as_it_is() {
    let home = frozen::home();
    let export = || home.brant(&["session", "export", "-n", "herons", "--format", "json"]);
    let (good, whole, mut failures) = (fs::read(home.path(SESSIONS)).unwrap(), export().ok().stdout, 0);
    let overwritten = |page: usize| [&good[..page * PAGE], &[0xa5; PAGE][..], &good[(page + 1) * PAGE..]].concat();
    for damaged in (0..good.len() / PAGE).map(overwritten).chain([good[..good.len() / 2].to_vec()]) {
        home.write(SESSIONS, &damaged);
        let output = export().output();
        if output.status != Some(0) || output.stdout != whole {
            let stderr = output.expect(1).stderr;
            [SESSIONS, "Move it aside"].iter().for_each(|part| assert_contains(&stderr, part));
            failures += 1;
        }
        assert!(fs::read(home.path(SESSIONS)).unwrap() == damaged);
    }
    assert!(failures > 3);
}

#[test]
fn a_damaged_database_stops_only_what_needs_it_and_the_advice_works() {
    let (home, model) = (frozen::home(), Model::new(|_, _| model::text("ok")));
    let junk = "not a database ".repeat(500);
    fs::remove_file(home.path(&format!("{SCHEDULES}-wal"))).unwrap();
    [SESSIONS, SCHEDULES].iter().for_each(|file| drop(home.write(file, &junk)));
    assert_contains(&home.run(&model, &[]).fails(1, "Move it aside").stderr, SESSIONS);
    assert_contains(&home.brant(&["schedule", "list"]).fails(1, "Move it aside").stderr, SCHEDULES);
    assert_eq!(model.requests().len(), 0);
    home.run(&model, &["--no-session"]).ok();
    assert_eq!([home.read(SESSIONS), home.read(SCHEDULES)], [junk.as_str(); 2]);
    fs::rename(home.path(SESSIONS), home.path("aside.db")).unwrap();
    home.run(&model, &[]).ok();
}
