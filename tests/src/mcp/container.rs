//! `--container`, with a stand-in for docker whose container is the folder `box`.

use serde_json::json;

use super::fixture;
use crate::support::model::{call, shell, text};
use crate::support::{Home, Model, Run, assert_contains, make_executable, symlink};

const DOCKER: &str = r#"#!/bin/sh
echo "$DOCKER_API_VERSION $*" >> "$HOME/docker.log"
shift 2
while [ "$1" = -e ] || [ "$1" = -w ]; do shift 2; done
[ "$1" = box ] || { echo "No such container: $1" >&2; exit 1; }
shift
cd "$HOME/box" && exec "$@"
"#;

fn home() -> Home {
    let home = Home::new();
    make_executable(home.write("bin/docker", DOCKER));
    symlink(&home.program, home.path("bin/brant"));
    std::fs::create_dir(home.path("box")).unwrap();
    home
}

fn run(home: &Home, model: &Model, container: &str) -> Run {
    with_docker(home, home.run(model, &["--container", container]))
}

fn with_docker(home: &Home, run: Run) -> Run {
    run.first_in_path(home.path("bin")).env("DOCKER_API_VERSION", "1.44")
}

#[test]
fn builtins_and_servers_run_inside_and_the_rules_still_hold() {
    let steps = [shell("touch made"), call("fix__probe", json!({"do": "env"})), text("ok"), shell("touch refused")];
    let (home, model) = (home(), Model::script(steps));
    let mut server = fixture::config("ok");
    server["cwd"] = "/srv".into();
    server["envs"]["GIVEN"] = "private".into();
    server["envs"]["DOCKER_CONFIG"] = "theirs".into();
    home.write(".config/brant/config.yaml", json!({"extensions": {"fix": server}}).to_string());
    run(&home, &model, "box").ok();
    assert_eq!((home.path("box/made").exists(), home.path("work/made").exists()), (true, false));
    assert_eq!(model.last().tool_results()[1], r#"["private",null,null]"#);
    assert_contains(&home.read("docker.log"), "exec -i box brant mcp developer\n");
    assert_contains(&home.read("docker.log"), "1.44 exec -i -e DOCKER_CONFIG=theirs -e FIXTURE -e GIVEN -w /srv box /");
    run(&home, &model, "box").env("BRANT_MODE", "approve").fails(1, "`shell` needs approval");
}

#[test]
fn a_container_that_cannot_run_a_builtin_stops_the_run() {
    let (home, model) = (home(), Model::script([]));
    let failure = run(&home, &model, "gone").fails(1, "needs `brant` in the running container gone");
    assert_contains(&failure.stderr, "No such container: gone");
    run(&home, &model, "").fails(2, "--container");
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn bans_on_paths_bind_inside() {
    let home = home();
    home.write(".config/brant/permission.yaml", "user: {never_allow: [read(.env), write(keys/**)]}");
    for (file, content) in [("box/.env", "word canary\n"), ("box/keys/a", "k\n"), ("box/notes", "word plain\n")] {
        home.write(file, content);
    }
    let banned = [
        shell("cat .env"),
        shell("cat .e*"),
        shell("grep -r word"),
        call("edit", json!({"path": "keys/a", "before": "k", "after": "j"})),
    ];
    let model = Model::script(banned.into_iter().chain([call("search", json!({"pattern": "word"})), text("ok")]));
    run(&home, &model, "box").ok();
    let mut results = model.last().tool_results();
    assert_eq!(results.pop().unwrap(), "notes:1:word plain");
    results.iter().for_each(|result| assert_contains(result, "the rule `"));
    assert_eq!(home.read("box/keys/a"), "k\n");
}

#[test]
fn a_resumed_session_goes_on_in_its_container() {
    let (home, model) = (home(), Model::script([text("ok"), shell("touch made"), text("ok")]));
    run(&home, &model, "box").ok();
    with_docker(&home, home.run(&model, &["--resume"])).ok();
    assert_eq!((home.path("box/made").exists(), home.path("work/made").exists()), (true, false));
}
