//! Sources, the cache, and files that are not what they should be.

use std::fs;

use serde_json::json;

use super::{text, version};
use crate::support::plugins::{Unruly, c, unruly};
use crate::support::{Home, Model, Output, assert_contains, model, wait_until};

/// Files that no command may accept, each with what is said of it.
fn bad_files() -> Vec<(Vec<u8>, &'static str)> {
    let read = |unruly: Unruly| fs::read(unruly.build()).unwrap();
    let good = fs::read(unruly()).unwrap();
    let (foreign, _) = crate::support::plugins::for_another_machine(&unruly());
    let for_elsewhere = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("windows", _) => "built for another architecture or system (Aarch64, Pe): get a build for",
        ("macos", "aarch64") => "built for another architecture or system (X86_64, MachO): get a build for",
        ("macos", _) => "built for another architecture or system (Aarch64, MachO): get a build for",
        (_, "aarch64") => "built for another architecture or system (X86_64, Elf): get a build for",
        _ => "built for another architecture or system (Aarch64, Elf): get a build for",
    };
    let named = || Unruly::named("unruly");
    let deep = (0..124).fold(json!(0), |inner, _| json!([inner]));
    vec![
        (Vec::new(), "not a shared library"),
        (b"<html>Please sign in to download</html>".to_vec(), "not a shared library"),
        (good[..2000].to_vec(), "cut short or damaged; download or build it again"),
        // A DLL ends with symbols, which loading does without.
        (good[..if cfg!(windows) { 8000 } else { good.len() - 1 }].to_vec(), "cut short or damaged"),
        (fs::read(c("plain", &[])).unwrap(), "not a plugin, as it has no manifest"),
        (foreign, for_elsewhere),
        (read(named().with("interfaces", json!(["provider/2"]))), "unruly 1.0.0 needs provider/2; this host offers"),
        (read(named().manifest_text("{\"name\": ")), "the manifest is broken: EOF while parsing a value at line 1"),
        (read(named().with("name", "../../evil")), "the name \"../../evil\" must be 1 to 64 lower-case"),
        (read(named().with("extensions", json!([{"id": "Developer"}]))), "id \"Developer\" must be 1 to 64 lower-case"),
        (read(named().with("providers", json!([{"id": "enabled_extensions.v0"}]))), "must be 1 to 64 lower-case"),
        (read(named().with("version", "../1")), "the version \"../1\" must be like 1.2.0"),
        (read(named().with("interfaces", json!(["provider/1"]))), "`interfaces` lacks \"extension/1\""),
        (read(named().with("needs", json!({"read": ["$WORKSPACE/../x"]}))), "must start with /, ~ or $WORKSPACE"),
        (read(named().with("providers", json!([{"id": "deep", "config": deep}]))), "is over 32 levels deep"),
    ]
}

#[test]
fn a_bad_file_gets_one_message_and_the_others_keep_working() {
    let (home, files) = (Home::new(), bad_files());
    for (index, (bytes, message)) in files.iter().enumerate() {
        let file = home.write(&format!("bad/{index:02}.{}", std::env::consts::DLL_EXTENSION), bytes);
        let refusal = home.plugin(&["install", "--trust", text(&file)]).fails(1, message);
        assert_eq!(refusal.stderr.lines().count(), 1, "{}", refusal.stderr);
        assert_contains(&refusal.stderr, text(&file));
    }
    assert!(!home.path(".local/share/brant/plugins").exists());

    let model = Model::script([model::text("still here")]);
    let output = home.run(&model, &["--quiet"]).env("BRANT_PLUGIN_PATH", home.path("bad")).ok();
    assert_eq!(output.stdout.trim(), "still here");
    assert_eq!(output.stderr.lines().count(), files.len(), "{}", output.stderr);
    output.stderr.lines().zip(&files).for_each(|(line, (_, message))| assert_contains(line, message));
}

#[test]
fn no_damage_to_a_file_crashes_the_reader() {
    let (home, good, mut random) = (Home::new(), fs::read(unruly()).unwrap(), fastrand::Rng::with_seed(1));
    for index in 0..300 {
        let mut bytes = good.clone();
        // The headers lie at the two ends.
        for _ in 0..8 {
            let offset = random.usize(..2048);
            bytes[if random.bool() { offset / 4 } else { good.len() - 1 - offset }] = random.u8(..);
        }
        home.write(&format!("damaged/{index}.so"), bytes);
    }
    assert_contains(&home.plugin(&["list"]).env("BRANT_PLUGIN_PATH", home.path("damaged")).ok().stdout, "openai");
}

#[test]
fn another_abi_is_refused_in_either_placement() {
    for flags in [&["--trust"][..], &[]] {
        let home = Home::new();
        home.install(&Unruly::named("unruly").abi(2).build(), flags);
        home.ask_unruly("version").fails(1, "it has ABI 2 and this host 1; get a build for ABI 1");
    }
}

#[test]
fn a_newer_revision_beside_a_known_one_loads() {
    let file = Unruly::named("unruly").with("interfaces", json!(["provider/1", "provider/2", "extension/1"])).build();
    assert_eq!(Home::new().ask_unruly("version").plugin(&file).ok().stdout.trim(), "version 1.0.0");
}

#[test]
fn of_two_plugins_with_one_provider_id_the_first_keeps_it() {
    let (home, model) = (Home::new(), Model::script([model::text("the real one")]));
    let rival = Unruly::named("rival").with("providers", json!([{"id": "openai"}])).build();
    let message = "the plugin rival cannot be used, as openai already offers the provider `openai`; remove one";
    home.plugin(&["install", text(&rival)]).fails(1, message);
    let output = home.run(&model, &["--quiet"]).plugin(&rival).ok();
    assert_eq!(output.stdout.trim(), "the real one");
    assert_contains(&output.stderr, message);
}

#[test]
fn the_plugin_path_wins_over_an_installed_plugin_and_a_project_supplies_none() {
    let home = Home::new();
    home.install(&version("2.0.0"), &["--trust"]);
    assert_eq!(home.ask_unruly("version").plugin(&unruly()).ok().stdout.trim(), "version 1.0.0");
    for place in ["here.so", "plugins/here.so", ".brant/plugins/here.so"] {
        home.copy(&unruly(), place);
    }
    assert_eq!(home.ask_unruly("version").env("BRANT_PLUGIN_PATH", ":").ok().stdout.trim(), "version 2.0.0");
}

#[test]
fn nothing_is_loaded_until_it_is_used() {
    let home = Home::new();
    let file = Unruly::named("unruly").marker("loaded").build();
    home.install(&file, &["--trust"]);
    home.plugin(&["inspect", "unruly"]).ok();
    home.plugin(&["inspect", text(&file)]).ok();
    home.run(&Model::script([model::text("hi")]), &[]).plugin(&file).ok();
    assert!(!home.path("work/loaded").exists());
    home.ask_unruly("version").ok();
    assert!(home.path("work/loaded").exists());
}

#[test]
fn a_damaged_cache_is_mended() {
    let home = Home::new();
    home.ask_unruly("version").plugin(&unruly()).ok();
    for entry in fs::read_dir(home.path(".local/state/brant/plugin-cache")).unwrap() {
        fs::write(entry.unwrap().path(), "").unwrap();
    }
    assert_eq!(home.ask_unruly("version").plugin(&unruly()).ok().stdout.trim(), "version 1.0.0");
}

/// An isolated plugin fails to load if its library is replaced just as it starts.
#[cfg(unix)]
#[test]
fn runs_that_fill_the_cache_at_once_never_replace_a_library() {
    use std::os::unix::fs::DirEntryExt;
    let home = Home::new();
    home.install(&unruly(), &[]);
    home.ask_unruly("version").ok();
    let cache = home.path(".local/state/brant/plugin-cache");
    fs::remove_dir_all(&cache).unwrap();
    let mut runs: Vec<_> = (0..12).map(|_| home.ask_unruly("version").spawn()).collect();
    let mut inodes = std::collections::HashMap::new();
    while runs.iter_mut().any(|run| run.try_wait().unwrap().is_none()) {
        for file in fs::read_dir(&cache).into_iter().flatten().flatten() {
            if text(&file.path()).ends_with(std::env::consts::DLL_SUFFIX) {
                assert_eq!(*inodes.entry(file.path()).or_insert(file.ino()), file.ino());
            }
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    assert!(!inodes.is_empty());
    for run in runs {
        assert_eq!(Output::of(run).expect(0).stdout.trim(), "version 1.0.0");
    }
}

#[test]
fn plugins_load_when_the_cache_cannot_be_written() {
    let home = Home::new();
    // A file in the folder's place stops root too.
    home.write(".local/state/brant/plugin-cache", "");
    home.install(&unruly(), &[]);
    assert_eq!(home.results(&[("version", json!({}))]), ["version 1.0.0"]);
}

#[test]
fn installed_plugins_that_a_start_passes_over_are_still_there() {
    let home = Home::new();
    let secret = json!([{"name": "UNRULY_WORD", "secret": true}]);
    home.install(&Unruly::named("unruly").with("settings", secret).build(), &[]);
    let ask = || {
        let calls = [
            model::shell("echo \"[$UNRULY_WORD]\""),
            model::call("extensionmanager__search_available_extensions", json!({})),
        ];
        let model = Model::script(calls.into_iter().chain([model::text("done")]));
        home.run(&model, &[]).env("UNRULY_WORD", "open").ok();
        model.last().tool_results()
    };
    let read = ask();
    assert_contains(&read[0], "[]");
    assert_contains(&read[1], "- unruly");
    // Windows gives no mark that is sure to change with a file, so nothing is noted there.
    wait_until("the index is noted", || {
        home.plugin(&["list"]).ok();
        let mut cache = fs::read_dir(home.path(".local/state/brant/plugin-cache")).unwrap().flatten();
        cfg!(windows) || cache.any(|file| text(&file.path()).ends_with(".note"))
    });
    assert_eq!(ask(), read);
    assert_eq!(home.ask_unruly("version").ok().stdout.trim(), "version 1.0.0");
    home.plugin(&["remove", "unruly"]).ok();
    assert!(!ask()[1].contains("unruly"));
}
