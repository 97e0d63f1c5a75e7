//! The packages for npm, installed from a file and from a registry on loopback.

use super::*;
use crate::support::server::{Response, Server};

fn npm_install(home: &Home, registry: &Server) -> Command {
    let mut npm = Command::new("npm");
    npm.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path(""));
    npm.args([
        "install",
        "-g",
        "--ignore-scripts",
        "--no-audit",
        "--no-update-notifier",
        "--registry",
        &registry.url(),
    ]);
    npm.arg("--prefix").arg(home.path("prefix")).current_dir(home.path("work"));
    npm
}

/// Serves the packages in `site` as versions of one name.
fn registry(site: PathBuf) -> Server {
    Server::start(move |request| {
        if request.path.ends_with(".tgz") {
            return Response::new(200, fs::read(site.join(&request.path[1..])).unwrap());
        }
        let mut versions = json!({});
        for file in fs::read_dir(&site).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
            if file.ends_with(".tgz") {
                let text = succeed(Command::new("tar").arg("-xzOf").arg(site.join(&file)).arg("package/package.json"));
                let mut manifest: Value = serde_json::from_str(&text).unwrap();
                manifest["dist"] = json!({"tarball": format!("http://{}/{file}", request.headers["host"])});
                let version = manifest["version"].as_str().unwrap().to_owned();
                versions[version] = manifest;
            }
        }
        Response::json(200, json!({"name": "@corp/agent", "dist-tags": {"latest": "1.0.0"}, "versions": versions}))
    })
}

#[test]
#[ignore = "needs npm"]
fn npm_installs_a_file_offline_that_runs_a_task() {
    let home = Home::new();
    let cpu = if cfg!(target_arch = "x86_64") { "x64" } else { "arm64" };
    let package = real_package(&home, "npm", &format!("-{cpu}.tgz"));
    succeed(npm_install(&home, &Server::start(|_| Response::new(500, ""))).arg("--offline").arg(package));
    assert_works(home.path("prefix/bin/acme"), "npm install -g @acme/acme@latest", "npm install -g @acme/acme@VERSION");
}

#[test]
#[ignore = "needs npm"]
fn a_registry_gives_each_platform_its_own_package() {
    let mut home = Home::new();
    let here = platform();
    let yaml = format!("version: 1.0.0{AWKWARD}  npm_name: '@corp/agent'");
    for platform in ["macos-x86_64", &here, "windows-x86_64"] {
        build(&home, &yaml, platform, &["--package", "npm"]).ok();
    }
    succeed(npm_install(&home, &registry(home.path("work/site"))).arg("@corp/agent"));
    let installed = "prefix/lib/node_modules/@corp/agent/node_modules/@corp";
    assert_eq!(fs::read_dir(home.path(installed)).unwrap().count(), 1);

    home.program = home.path("prefix/bin/acme");
    assert_eq!(home.brant(&["two words", "$x"]).output().expect(7).stdout, format!("{here} two words $x\n"));
    fs::remove_dir_all(home.path(installed)).unwrap();
    home.brant(&[]).fails(1, "@corp/agent 1.0.0 has no package for");
}
