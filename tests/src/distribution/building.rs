//! `brand new`, `check` and `build`.

use std::env::consts::{DLL_EXTENSION, EXE_EXTENSION};
use std::io::Read;

use super::*;
use crate::support::assert_contains;

#[test]
fn a_moved_distribution_runs_through_its_own_gateway_under_its_policy() {
    let shared = Acme::shared();
    let user = shared.user();
    user.write("work/notes.txt", "Buy anvils");
    let output = acme(&user, &["run", "-q", "-t", "Look"]).env("GATEWAY_TEAM", "billing").env("PATH", "").ok();
    assert_eq!(output.stdout.trim(), "Done");

    let mut requests = shared.gateway.requests();
    requests.retain(|request| request.headers.get("x-acme-team").is_some_and(|team| team == "billing"));
    let last = requests.last().unwrap();
    assert_eq!((&*last.headers["x-acme-token"], &last.json()["model"]), ("token-of-a-user", &json!("acme-large")));
    assert_contains(&last.system(), "You are Acme Agent");
    assert_contains(&last.tool_results().concat(), "Buy anvils");
    acme(&user, &["run", "-t", "go", "--model", "gpt-4.1"]).fails(1, "agents@acme.example");
}

#[test]
fn the_same_input_gives_the_same_bytes_and_other_tools_accept_them() {
    let shared = Acme::shared();
    let (other, work) = (Home::new(), shared.home.path("work"));
    succeed(Command::new("cp").arg("-R").arg(work.join("acme")).arg(work.join("release.key")).arg(other.path("work")));
    other.brant(&["brand", "build", "acme", "--out", "again", "--key", "release.key"]).env("TZ", "Asia/Tokyo").ok();
    succeed(Command::new("diff").arg("-r").arg(shared.home.path("moved")).arg(other.path("work/again")));

    let published = shared.home.path("moved/publish");
    succeed(Command::new("shasum").args(["-a", "256", "-c", "SHA256SUMS"]).current_dir(&published));
    if Command::new("minisign").arg("-v").output().is_ok() {
        succeed(Command::new("minisign").arg("-VHm").arg(shared.archive()).arg("-p").arg(work.join("release.pub")));
    }
}

#[test]
fn a_distribution_holds_the_brands_files_and_an_inventory() {
    let shared = Acme::shared();
    let root = shared.home.path("moved");
    for (path, part) in [
        ("acme/logo.svg", "<svg"),
        ("acme/recipes/release-notes.yaml", "Release notes"),
        ("acme/skills/commit-messages/SKILL.md", "OPS-123"),
        ("acme/manual/sessions.md", "acme session list"),
        ("acme/LICENSE", "Apache License"),
        ("man/man1/acme-run.1", "Do one task"),
        ("bash-completion/completions/acme", "acme"),
    ] {
        assert_contains(&shared.home.read(&format!("moved/share/{path}")), part);
    }
    let inventory = inventory(&root, "acme");
    let list = |key: &str| inventory[key].as_array().unwrap();
    let files: Vec<_> = list("plugins").iter().map(|plugin| plugin["file"].as_str().unwrap()).collect();
    assert_eq!(files, ["developer", "gateway"].map(|name| format!("share/acme/plugins/{name}.{DLL_EXTENSION}")));
    let sum = succeed(Command::new("shasum").args(["-a", "256", files[1]]).current_dir(&root));
    assert_eq!(list("plugins")[1]["sha256"], sum[..64]);

    let package = |name: &str| list("third_party").iter().find(|package| package["name"] == name);
    let serde = package("serde_json").unwrap();
    assert_eq!((&serde["license"], &serde["used_by"]), (&json!("MIT OR Apache-2.0"), &json!(["developer", "host"])));
    assert!(root.join("share/acme").join(serde["notices"][0].as_str().unwrap()).is_file());
    assert_eq!(package("vt100"), None, "only the tests use it");
}

#[test]
fn a_brand_without_developer_has_none_of_its_tools_or_code() {
    let mut home = Home::new();
    let listed = home.brant(&["plugin", "list", "--format", "json"]).ok().json();
    let developer = listed.as_array().unwrap().iter().find(|plugin| plugin["name"] == "developer").unwrap();
    let library = read(developer["path"].as_str().unwrap());
    let packed = read(Path::new(env!("OUT_DIR")).join("developer.deflate"));
    home.write("work/acme/brand.yaml", "name: acme\nplugins: [openai]\n");
    home.brant(&["brand", "build", "acme", "--out", "out"]).fails(0, "the archive is not signed");

    let holds = |bytes: &[u8], whole: &[u8]| memchr::memmem::find(bytes, &whole[whole.len() / 2..][..4096]).is_some();
    assert!(holds(&read(&home.program), &packed));
    for path in files_under(&home.path("work/out")) {
        let mut bytes = read(&path);
        if path.extension().is_some_and(|extension| extension == "gz") {
            flate2::read::GzDecoder::new(&*read(&path)).read_to_end(&mut bytes).unwrap();
        }
        assert!(!holds(&bytes, &packed) && !holds(&bytes, &library), "{path:?}");
    }

    home.program = home.path("work/out/bin/acme");
    let calls = [("shell", json!({"command": "touch made"})), ("developer__shell", json!({"command": "touch made"}))];
    let model = Model::new(move |_, request| match request.tool_results().is_empty() {
        true => model::calls(&calls),
        false => model::text("Done"),
    });
    let run = |args: &[&str]| {
        let start = ["run", "-t", "go", "--provider", "openai", "--model", "test-model"];
        acme(&home, &[&start, args].concat()).env("OPENAI_HOST", model.url())
    };
    run(&[]).ok();
    assert_contains(&run(&["--with-builtin", "developer"]).output().stderr, "developer");
    home.write(".config/acme/config.yaml", "extensions:\n  developer: {type: builtin, enabled: true}\n");
    assert_contains(&run(&[]).output().stderr, "developer");
    assert_eq!(model.requests().iter().flat_map(|request| request.tool_names()).collect::<Vec<_>>(), [""; 0]);
    assert!(!home.path("work/made").exists());

    // Taken out of its distribution, the command does not get them back.
    let alone = home.path("alone").with_extension(EXE_EXTENSION);
    fs::rename(home.program.with_extension(EXE_EXTENSION), &alone).unwrap();
    home.program = alone;
    assert_eq!(home.brant(&["plugin", "list", "--format", "json"]).ok().json(), json!([]));
}

#[test]
fn check_lists_what_can_run_commands() {
    let home = Home::new();
    let routes = |yaml: &str| {
        home.write("work/acme/brand.yaml", format!("name: acme\n{yaml}"));
        let report = home.brant(&["brand", "check", "acme"]).ok().stdout;
        let rows = report.split_once("Can run commands\n").unwrap().1.lines();
        rows.map(|row| row.trim().split("  ").next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    home.write("work/acme/mine/a.yaml", "title: A");
    assert_eq!(
        routes("plugins: [openai]\nrecipes: mine\ndefaults: {extensions: {db: {type: stdio, cmd: dbd}}}"),
        ["plugin openai", "extension db", "recipes/a.yaml", "users' MCP servers", "users' plugins"]
    );
    assert_eq!(routes("plugins: []\npolicy: {extensions: [], sources: [distribution]}"), ["nothing"]);
}

#[test]
fn check_warns_of_a_brand_that_cannot_run_as_it_is_meant_to() {
    let home = Home::new();
    let warnings = |yaml: &str| {
        home.write("work/acme/brand.yaml", format!("name: acme\n{yaml}"));
        home.brant(&["brand", "check", "acme"]).ok().stderr
    };
    assert_contains(&warnings("plugins: []"), "brand.yaml:2: plugins: none of them offers a provider");
    let found = warnings("plugins: [ollama]\npolicy: {providers: [olama]}\ndefaults: {modle: m, ollama_host: gpu}");
    assert_contains(&found, "policy.providers: no chosen plugin offers one of these");
    assert_contains(&found, "defaults: `modle` is no setting");
    assert_eq!(found.lines().count(), 2, "{found}");
}

#[test]
fn a_faulty_brand_is_refused_with_its_line_and_nothing_is_written() {
    let home = Home::new();
    small_release(&home, "other-riscv", "");
    home.write("work/acme/broken.md", "{{ name");
    home.write("work/acme/own.so", read(plugins::unruly()));
    home.brant(&["plugin", "keygen", "acme/skills/mine.key"]).ok();
    home.write("work/outside.svg", "<svg/>");
    for (line, message) in [
        ("plugins: [developr]", "brand.yaml:2: plugins: the release has no `developr`"),
        ("plugins: [./own.so]", "brand.yaml:2: plugins: no plugin for other-riscv is at"),
        ("plugins: [./broken.md]", "not a shared library"),
        ("defaults: {provider: openai}", "brand.yaml:2: defaults: no chosen plugin offers the provider `openai`"),
        ("defaults: {extensions: {developer: true}}", "no chosen plugin offers the extension `developer`"),
        ("defaults: {mode: auto}\npolicy: {modes: [chat]}", "the mode `auto`"),
        ("system_prompt: broken.md", "brand.yaml:2: system_prompt: syntax error"),
        ("logo: ../outside.svg", "brand.yaml:2: logo: ../outside.svg is outside the brand's folder"),
        ("recipes: missing", "brand.yaml:2: recipes:"),
        ("skills: skills", "a secret key must not be shipped"),
        ("policy: {publishers: [broken.md]}", "not a minisign public key"),
        ("update_url: example.com", "brand.yaml:2: update_url: expected an address"),
    ] {
        home.write("work/acme/brand.yaml", format!("name: acme\n{line}\n"));
        home.brant(&["brand", "build", "acme", "--out", "out", "--release", "other-riscv"]).fails(1, message);
        assert!(!home.path("work/out").exists(), "{line}");
    }
}

#[test]
fn a_new_brand_builds_for_other_platforms_without_running_their_hosts() {
    let home = Home::new();
    home.brant(&["brand", "new", "My Agent"]).fails(1, "expected lower-case letters");
    home.brant(&["brand", "new", "zed"]).ok();
    home.brant(&["brand", "new", "zed"]).fails(1, "./zed exists");
    let build = |release: &str, out: &str| {
        home.brant(&["brand", "build", "zed", "--release", release, "--out", out, "--publish", "site"])
    };
    for platform in ["macos-aarch64", "windows-x86_64"] {
        small_release(&home, platform, "touch ran");
        build(platform, &format!("for-{platform}")).ok();
    }
    assert_eq!(home.read("work/for-windows-x86_64/bin/zed.exe"), home.read("work/windows-x86_64/bin/stock.exe"));
    assert!(!home.path("work/ran").exists());
    let sums = home.read("work/site/SHA256SUMS");
    let sums: Vec<_> = sums.lines().filter(|line| line.ends_with(".tar.gz") || line.ends_with(".zip")).collect();
    let archives: Vec<_> = sums.iter().map(|line| &line[66..]).collect();
    assert_eq!(archives, ["zed-1.0.0-macos-aarch64.tar.gz", "zed-1.0.0-windows-x86_64.zip"]);
    assert_contains(&home.read("work/site/install.sh"), sums[0]);
    assert_contains(&home.read("work/site/install.ps1"), sums[1]);

    // An archive serves as well as a folder, and a build replaces an earlier one but nothing else.
    home.write("work/for-windows-x86_64/notes.txt", "mine");
    build(&format!("site/{}", archives[0]), "for-windows-x86_64").ok();
    assert_eq!(files_under(&home.path("work/for-windows-x86_64/bin")), [home.path("work/for-windows-x86_64/bin/zed")]);
    assert_eq!(home.read("work/for-windows-x86_64/notes.txt"), "mine");
    home.write("work/taken/bin/zed", "mine");
    build("macos-aarch64", "taken").fails(1, "no finished build made this file");
    build("zed", "out").fails(1, "not a release");
}
