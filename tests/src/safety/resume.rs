//! A resumed session is this project's, and works as it did.

use super::*;

#[test]
fn resume_takes_this_projects_session_and_says_which_others_there_are() {
    let home = project("git init -q; mkdir -p build sub ../b/build");
    results(&home, &["-n", "in a"], []);
    let in_b = |model: &Model, args: &[&str]| home.run(model, args).dir(home.path("b"));
    let refused = in_b(&doing([shell("rm -r build")]), &["-r"]).fails(1, "there is no session in");
    assert_contains(&refused.stderr, &format!("{}  in a", home.path("work").display()));
    assert!(home.path("work/build").exists() && home.path("b/build").exists());

    in_b(&doing([]), &[]).ok();
    let model = doing([shell("rm -r build")]);
    let output = home.run(&model, &["-r"]).dir(home.path("work/sub")).ok();
    assert_contains(&output.stderr, "goes on in its own folder");
    assert!(!home.path("work/build").exists() && home.path("b/build").exists());
}

#[test]
fn an_editor_cannot_load_a_session_into_another_folder() {
    let home = project("mkdir ../other");
    let model = doing([]);
    let id = home.run(&model, &["--output-format", "json"]).ok().json()["metadata"]["session_id"].take();
    let mut peer = home.brant(&["acp"]).model(&model).peer(json!({}));
    let load = json!({"sessionId": id, "cwd": home.path("other"), "mcpServers": []});
    assert_contains(&peer.refusal("session/load", load), "give that as `cwd`");
}

#[test]
fn a_session_keeps_its_recipes_settings_and_sub_recipes() {
    let home = Home::new();
    home.write("work/part.yaml", "{title: p, description: the part, prompt: do the part}");
    let recipe = "{title: t, description: d, prompt: go, settings: {max_turns: 2, temperature: 0.1}, \
        sub_recipes: [{name: part, path: part.yaml}]}";
    home.write("work/r.yaml", recipe);
    home.brant(&["run", "--recipe", "r.yaml"]).model(&doing([])).ok();
    fs::rename(home.path("work/part.yaml"), home.path("part.yaml")).unwrap();
    assert_contains(&home.run(&doing([]), &["-r"]).ok().stderr, "the sub-recipe `part` is left out");
    fs::rename(home.path("part.yaml"), home.path("work/part.yaml")).unwrap();

    let endless = Model::new(|_, _| shell("true"));
    home.run(&endless, &["-r"]).env("BRANT_MAX_TURNS", "6").fails(3, "limit of 2 turns");
    assert_eq!(endless.last().json()["temperature"], 0.1);
    assert_contains(&endless.last().system(), "part: the part");
    home.run(&endless, &["-r", "--max-turns", "3"]).fails(3, "limit of 3 turns");
}

#[test]
fn a_job_of_a_resumed_session_has_a_new_id() {
    let home = Home::new();
    assert_contains(&results(&home, &[], [shell("sleep 60 &")])[0], "as job 1.");
    assert_contains(&results(&home, &["-r"], [shell("sleep 60 &")])[0], "as job 2.");
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_whose_name_is_not_text_is_named() {
    use std::os::unix::ffi::OsStrExt;
    let home = Home::new();
    let folder = home.path("work").join(std::ffi::OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&folder).unwrap();
    home.run(&doing([]), &[]).dir(folder).fails(1, "work/caf\u{fffd}: its name is not UTF-8");
}
