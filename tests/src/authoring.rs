//! `plugin new`: each template builds and passes its tests outside the repository, and once installed does a run.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::plugins::{self, library_name, succeed};
use crate::support::server::Response;
use crate::support::{Home, Model, Run, assert_contains, model};

/// Makes, tests, builds, checks, signs and installs a plugin, which then runs isolated where that can be done.
fn make(home: &Home, kind: &str, name: &str, language: &str) {
    home.brant(&["plugin", "new", kind, name, "--lang", language]).ok();
    let dir = home.path("work").join(name);
    let library = dir.join(library_name(name));
    let printed = if language == "c" {
        let built = succeed(
            plugins::cc()
                .args(["-shared", "-fPIC", "-Wall", "-Wextra", &format!("{name}.c"), "-o"])
                .arg(&library)
                .current_dir(&dir),
        );
        let sources = ["-I.", "tests/test.c", &format!("{name}.c"), "-o", "run-tests"];
        built
            + &succeed(plugins::cc().args(sources).current_dir(&dir))
            + &succeed(&mut Command::new(dir.join("run-tests").with_extension(std::env::consts::EXE_EXTENSION)))
    } else if language == "go" {
        let go = |program: &str, args: &[&str]| {
            // conda-forge's Go has cgo off, and would look for a compiler of conda's.
            succeed(Command::new(program).args(args).env("CGO_ENABLED", "1").env("CC", "cc").current_dir(&dir))
        };
        assert_eq!(go("gofmt", &["-l", "."]), "");
        let tested = go("go", &["test"]);
        assert_contains(&tested, "PASS");
        tested + &go("go", &["build", "-buildmode=c-shared", "-o", library.to_str().unwrap()])
    } else {
        // The repository's versions are the ones that need no network.
        std::fs::copy(plugins::repository().join("Cargo.lock"), dir.join("Cargo.lock")).unwrap();
        let printed = ["test", "build"].map(|verb| succeed(&mut plugins::cargo(&dir, &[verb, "--offline"]))).concat();
        assert_contains(&printed, if matches!(kind, "provider" | "extension") { "2 passed" } else { "1 passed" });
        std::fs::copy(plugins::built("debug").join(library_name(name)), &library).unwrap();
        printed
    };
    assert!(!printed.contains("warning"), "{printed}");
    crate::conformance::passes(&library);
    let file = library.to_str().unwrap();
    home.brant(&["plugin", "keygen"]).ok();
    home.brant(&["plugin", "sign", file]).ok();
    let trust = if cfg!(target_os = "linux") && kind != "command" { "--yes" } else { "--trust" };
    home.brant(&["plugin", "install", trust, file]).ok();
}

fn through(home: &Home, name: &str, model: &Model) -> Run {
    let prefix = name.to_uppercase().replace('-', "_");
    let run = home.brant(&["run", "-q", "-t", "go", "--provider", name, "--model", "m", "--with-builtin", "developer"]);
    run.env(&format!("{prefix}_HOST"), model.url()).env(&format!("{prefix}_API_KEY"), "gateway-key")
}

#[test]
fn a_provider_in_rust() {
    let home = Home::new();
    make(&home, "provider", "my-gateway", "rust");
    let model = Model::script([model::shell("echo hi"), model::text("done")]);
    assert_eq!(through(&home, "my-gateway", &model).ok().stdout, "done\n");
    assert_eq!(model.last().headers["authorization"], "Bearer gateway-key");
}

#[test]
fn a_provider_in_c() {
    let home = Home::new();
    make(&home, "provider", "c-gateway", "c");
    let say = |message| Response::json(200, json!({"choices": [{"message": message}]}));
    let call = json!({"id": "1", "function": {"name": "shell", "arguments": r#"{"command": "echo '\"é😀\\'"}"#}});
    let model = Model::script([say(json!({"content": null, "tool_calls": [call]})), say(json!({"content": "done"}))]);
    assert_eq!(through(&home, "c-gateway", &model).ok().stdout, "done\n");
    assert_contains(&model.last().tool_results()[0], "\"é😀\\");
    for ending in ["/", "/v1", "/v1/", "/v1/chat/completions"] {
        let model = Model::script([say(json!({"content": "done"}))]);
        through(&home, "c-gateway", &model).env("C_GATEWAY_HOST", format!("{}{ending}", model.url())).ok();
        assert_eq!(model.last().path, "/v1/chat/completions");
    }
}

#[test]
#[ignore = "needs Go"]
fn a_provider_and_an_extension_in_go() {
    let home = Home::new();
    make(&home, "provider", "go-gateway", "go");
    let model = Model::script([model::shell("echo '\"é😀'"), model::text("done")]);
    assert_eq!(through(&home, "go-gateway", &model).ok().stdout, "done\n");
    assert_contains(&model.last().tool_results()[0], "\"é😀");
    assert_eq!(model.last().headers["authorization"], "Bearer gateway-key");

    let model =
        Model::script([model::text("Grüße"), model::call("weather", json!({"city": "Zürich"})), model::text("Rain")]);
    let record = home.brant(&["plugin", "record", "go-gateway", "recording.json"]);
    record.env("GO_GATEWAY_HOST", model.url()).env("GO_GATEWAY_API_KEY", "gateway-key").ok();
    crate::replay::passes(&home, &home.path("work/go-gateway").join(library_name("go-gateway")), "recording.json");

    counts_words("go-words", "go", json!({"text": "one \"two\"\nthree"}));
}

/// A scaffold's workflow, in which every blank must have been filled.
fn workflow(home: &Home, language: &str) -> Value {
    let name = format!("{language}-words");
    home.brant(&["plugin", "new", "extension", &name, "--lang", language]).ok();
    let text = home.read(&format!("work/{name}/.github/workflows/publish.yml"));
    assert!(!text.replace("${{", "").contains("{{"), "{text}");
    serde_yaml::from_str(&text).unwrap()
}

#[test]
fn each_scaffold_has_a_workflow_that_builds_for_every_platform() {
    for (language, build) in [("rust", "cargo build --release"), ("c", "c-words.c -o"), ("go", "go build")] {
        let job = &workflow(&Home::new(), language)["jobs"]["build"];
        let libraries = job["strategy"]["matrix"]["include"].as_array().unwrap().iter().map(|it| &it["library"]);
        let expected = ["lib*.so", "lib*.so", "lib*.dylib", "lib*.dylib", "*.dll"];
        let expected = expected.map(|file| json!(file.replace('*', &format!("{language}_words"))));
        assert_eq!(Vec::from_iter(libraries.cloned()), expected);
        assert_contains(&job["steps"].to_string(), build);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_workflows_own_lines_build_and_publish_a_scaffold() {
    let mut home = Home::new();
    let jobs = workflow(&home, "c")["jobs"].take();
    let scripts = |job: &str| jobs[job]["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str());
    let download = "mkdir -p built/linux && mv $LIBRARY built/linux";
    let script = Vec::from_iter(scripts("build").chain([download]).chain(scripts("publish").next_back())).join("\n");
    home.brant(&["plugin", "keygen", "acme.key"]).ok();

    let brant = std::mem::replace(&mut home.program, "/bin/bash".into());
    let run = home.brant(&["-ec", &script]).dir(home.path("work/c-words")).first_in_path(brant.parent().unwrap());
    let run = run.env("LIBRARY", "libc_words.so").env("RUNNER_TEMP", home.path("tmp"));
    let run = run.env("SIGNING_KEY", home.read("work/acme.key")).env("BRANT_KEY_PASSWORD", "");
    run.env("PLUGIN_INDEX", home.path("work/index")).ok();

    home.program = brant;
    home.brant(&["plugin", "index", "add", "acme", "./index", "--key", "acme.pub"]).ok();
    assert_contains(&home.brant(&["plugin", "install", "c-words"]).ok().stdout, "Installed c-words");
}

#[test]
fn the_copy_of_the_sdk_is_updated_and_the_old_one_kept() {
    for (language, file, own) in [
        ("rust", "vendor/brant-sdk/src/lib.rs", "src/lib.rs"),
        ("c", "brant_json.h", "words.c"),
        ("go", "brant/shim.c", "main.go"),
    ] {
        let home = Home::new();
        home.brant(&["plugin", "new", "extension", "words", "--lang", language]).ok();
        let update = || home.brant(&["plugin", "update-sdk", "words"]).ok().stderr;
        let current = home.read(&format!("work/words/{file}"));
        home.write(&format!("work/words/{file}"), current.replace('\n', "\r\n"));
        assert_eq!(update(), "The SDK is up to date.\n");

        home.write(&format!("work/words/{own}"), "mine");
        for kept in ["_old-sdk", "_old-sdk-2"] {
            home.write(&format!("work/words/{file}"), kept);
            assert_contains(&update(), kept);
            assert_eq!(home.read(&format!("work/words/{kept}/{file}")), kept);
            assert_eq!(home.read(&format!("work/words/{file}")), current);
        }
        assert_eq!(home.read(&format!("work/words/{own}")), "mine");
        home.brant(&["plugin", "update-sdk"]).fails(1, ". has no copy of the SDK");
    }
}

fn counts_words(name: &str, language: &str, arguments: serde_json::Value) {
    let home = Home::new();
    make(&home, "extension", name, language);
    home.write("work/a.txt", "one two\nthree");
    let model = Model::script([model::call(&format!("{name}__count_words"), arguments), model::text("done")]);
    home.run(&model, &["--with-builtin", name]).ok();
    assert_eq!(model.last().tool_results(), ["3 words"]);
}

#[test]
fn an_extension_in_rust() {
    counts_words("words", "rust", json!({"path": "a.txt"}));
}

#[test]
fn an_extension_in_c() {
    counts_words("c-words", "c", json!({"text": "one \"two\"\nthree"}));
}

#[test]
fn middleware_a_guard_and_a_command_in_rust() {
    let home = Home::new();
    make(&home, "middleware", "remind", "rust");
    let model = Model::script([model::text("Bonjour")]);
    assert_contains(
        &home.brant(&["session"]).model(&model).stdin("/remind Answer in French\nHello\n").ok().stdout,
        "Bonjour",
    );
    assert_contains(&model.last().texts("user")[0], "Answer in French");

    let home = Home::new();
    make(&home, "guard", "locks", "rust");
    let model = Model::script([model::call("write", json!({"path": "a.lock", "content": ""})), model::text("done")]);
    home.run(&model, &[]).ok();
    assert_contains(&model.last().tool_results()[0], "is made by a program");

    let home = Home::new();
    make(&home, "command", "greet", "rust");
    assert_eq!(home.brant(&["greet", "world"]).ok().stdout, "Hello, world\n");
    home.brant(&["plugin", "new", "guard", "in-c", "--lang", "c"]).fails(1, "C has templates for a provider");
}

#[test]
fn a_bad_or_taken_name_changes_nothing() {
    let home = Home::new();
    home.write("work/taken/keep", "mine");
    home.brant(&["plugin", "new", "provider", "taken"]).fails(1, "./taken already exists");
    for name in ["../up", "Upper", "1st", ""] {
        home.brant(&["plugin", "new", "provider", name]).fails(1, "cannot name a plugin");
    }
    let count = |dir| std::fs::read_dir(home.path(dir)).unwrap().count();
    assert_eq!((count("work"), count("work/taken")), (1, 1));
}

/// The helpers for C against serde_json, on strings of every kind and on text that is cut short or garbled.
#[test]
fn the_json_helpers_for_c_agree_with_serde() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut input, mut expected) = (Vec::new(), Vec::new());
    for _ in 0..2000 {
        let letter = |_| [random.char('\0'..='\x7f'), random.char(..), '"', '\\', '}'][random.usize(..5)];
        let text: String = (0..8).map(letter).collect();
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect();
        let quoted = if random.bool() { json!(text).to_string() } else { format!("\"{escaped}\"") };
        let line = format!(r#" {{"a": [{quoted}, {{"key": -1.5e3}}], "b":null , "k\u0065y" : {quoted}}}"#).into_bytes();
        let mut garbled = line[..random.usize(..line.len())].to_vec();
        garbled.extend([random.u8(b' '..), b'"', b'}']);
        input.extend([line, garbled].map(|line| [line, b"\n".into()].concat()).concat());
        expected.push(text);
    }
    let home = Home::new();
    let mut cc = plugins::cc();
    cc.current_dir(plugins::repository()).args(["-Isdk/include", "tests/plugins/json_echo.c", "-o"]);
    succeed(cc.arg(home.path("echo")));
    let echoed =
        succeed(Command::new(home.path("echo")).stdin(std::fs::File::open(home.write("input", input)).unwrap()));
    let strings: Vec<String> = echoed.split_terminator('\n').map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(strings.into_iter().step_by(2).collect::<Vec<_>>(), expected);
}
