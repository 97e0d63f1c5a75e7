//! What a build puts in the published folder, and what it refuses to.

use std::collections::BTreeMap;

use super::*;

const BRAND: &str = "version: 1.0.0\nupdate_url: https://example.com";
const ALL: [&str; 4] = ["--package", "deb,rpm,npm,brew", "--key", "release.key"];

fn published(home: &Home) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(home.path("work/site")).unwrap().map(Result::unwrap);
    entries.map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap())).collect()
}

#[test]
fn two_builds_give_the_same_bytes_in_any_order_of_platforms() {
    let [first, mut second] = [Home::new(), Home::new()];
    first.brant(&["plugin", "keygen", "release.key"]).ok();
    second.write("work/release.key", first.read("work/release.key"));
    second.prepare_runs("umask 077");
    second.starter[0] = "/bin/sh".into();
    for platform in ["linux-aarch64", "macos-aarch64"] {
        build(&first, BRAND, platform, &ALL).ok();
    }
    let skipped = build(&second, BRAND, "macos-aarch64", &ALL).env("TZ", "Asia/Tokyo").ok();
    assert_contains(&skipped.stderr, "there is no deb package for macos-aarch64");
    build(&second, BRAND, "linux-aarch64", &ALL).ok();
    assert!(published(&first) == published(&second));

    let sums =
        succeed(Command::new("shasum").args(["-a", "256", "-c", "SHA256SUMS"]).current_dir(first.path("work/site")));
    let listed: Vec<_> = sums.lines().map(|line| line.trim_end_matches(": OK")).collect();
    let expected = [
        "acme-1.0.0-1.aarch64.rpm",
        "acme-1.0.0-darwin-arm64.tgz",
        "acme-1.0.0-linux-aarch64.cdx.json",
        "acme-1.0.0-linux-aarch64.tar.gz",
        "acme-1.0.0-linux-arm64.tgz",
        "acme-1.0.0-macos-aarch64.cdx.json",
        "acme-1.0.0-macos-aarch64.tar.gz",
        "acme-1.0.0.tgz",
        "acme_1.0.0_arm64.deb",
    ];
    assert_eq!(listed, expected);
    for file in listed {
        assert!(first.path(&format!("work/site/{file}.minisig")).exists(), "{file}");
    }
}

#[test]
fn neither_a_pre_release_nor_an_older_version_moves_what_users_get() {
    let home = Home::new();
    let publish = |version: &str, platform: &str| {
        build(&home, &BRAND.replace("1.0.0", version), platform, &["--package", "brew"]).ok()
    };
    publish("1.0.0", "linux-x86_64");
    assert_contains(&publish("1.1.0-rc.2", "linux-x86_64").stdout, "/install-canary.sh | sh");
    for (file, version) in [("install", "1.0.0"), ("install-canary", "1.1.0-rc.2")] {
        assert_contains(&home.read(&format!("work/site/{file}.sh")), &format!("acme-{version}-linux"));
    }
    assert!(!home.read("work/site/SHA256SUMS").contains("rc.2"));

    let before = published(&home);
    assert_contains(&publish("0.9.1", "linux-x86_64").stderr, "1.0.0 is published already");
    assert_contains(&publish("1.1.0-rc.1", "linux-x86_64").stderr, "1.1.0-rc.2 is published already");
    publish("0.9.1", "macos-aarch64");
    let after = published(&home);
    assert_eq!(before.keys().find(|file| before[*file] != after[*file]), None);
    assert_eq!(home.read("work/site/acme-latest-macos-aarch64.txt"), "0.9.1\n");
}

#[test]
fn the_default_maintainer_keeps_an_apostrophe() {
    let home = Home::new();
    build(&home, &format!("{BRAND}\ndisplay_name: Ada's Agent"), "linux-x86_64", &["--package", "rpm"]).ok();
    let rpm = &published(&home)["acme-1.0.0-1.x86_64.rpm"];
    assert!(memchr::memmem::find(rpm, b"Ada's Agent <nobody@").is_some());
}

#[test]
fn a_brand_must_ship_its_collectors_authority() {
    let home = Home::new();
    let manifest = json!([{"id": "audit", "keeps_audit": true}]);
    let keeper = Unruly::named("audit").with("interfaces", json!(["guard/1", "extension/1"])).with("guards", manifest);
    let keeper = keeper.with("providers", json!([])).with("commands", json!([]));
    home.write("work/acme/audit.so", fs::read(keeper.build()).unwrap());
    home.write("work/acme/ca.pem", "an authority");
    let yaml = "plugins: [./audit.so]\npolicy: {audit: {endpoint: 'https://otel.acme.test', ca_file: ca.pem}}";
    build(&home, yaml, &platform(), &[]).fails(1, "the brand does not ship ca.pem");
    build(&home, &format!("{yaml}\nfiles: [ca.pem]"), &platform(), &[]).ok();
}

#[test]
fn a_published_version_is_never_overwritten() {
    let home = Home::new();
    home.brant(&["plugin", "keygen", "release.key"]).ok();
    build(&home, BRAND, "linux-x86_64", &ALL).ok();
    let before = published(&home);
    build(&home, BRAND, "linux-x86_64", &ALL).ok();

    let changed = format!("{BRAND}\ncontact: help@example.com");
    let refused =
        build(&home, &changed, "linux-x86_64", &ALL).fails(1, "brand.yaml:2: version: 1.0.0 is already published");
    assert_contains(&refused.stderr, "Raise the version; or add --no-publish");
    // A package counts by itself too.
    fs::remove_file(home.path("work/site/acme-1.0.0-linux-x86_64.tar.gz")).unwrap();
    build(&home, &changed, "linux-x86_64", &ALL).fails(1, "acme_1.0.0_amd64.deb");
    assert!(!home.read("work/out/share/acme/brand.yaml").contains("contact"));

    home.brant(&["brand", "build", "acme", "--out", "out", "--release", "linux-x86_64", "--no-publish"]).ok();
    assert_contains(&home.read("work/out/share/acme/brand.yaml"), "contact");
    assert!(!home.path("work/out/publish").exists());
    build(&home, BRAND, "linux-x86_64", &ALL).ok();
    assert!(published(&home) == before);

    // The files that the message names are all that stand in the way.
    for file in refused.stderr.rsplit_once("delete ").unwrap().1.split_whitespace() {
        fs::remove_file(home.path("work/site").join(file)).unwrap();
    }
    build(&home, &changed, "linux-x86_64", &ALL).ok();
}

#[test]
fn a_brand_that_cannot_be_packaged_is_refused_with_its_line() {
    let home = Home::new();
    for (yaml, message) in [
        ("package: {maintainer: us}", "brand.yaml:2: package.maintainer: expected a name and an address"),
        ("package: {homepage: example.com}", "package.homepage: expected an address"),
        ("package: {npm_name: ../Agent}", "package.npm_name: expected a name in lower case"),
        ("package: {deb_depends: [\"git\\nEssential: yes\"]}", "package.deb_depends: expected the names"),
        ("package: {licence: MIT}", "licence"),
        ("", "update_url: a formula needs the address"),
        ("plugins: [web]", "compiled without `web`; give --release one that has it"),
        ("plugins: [fleet]", "--features fleet"),
    ] {
        build(&home, yaml, "linux-x86_64", &["--package", "deb,brew"]).fails(1, message);
        assert!(!home.path("work/out").exists() && !home.path("work/site").exists(), "{yaml}");
    }
    build(&home, "", "linux-x86_64", &["--package", "dmg"]).fails(2, "deb, rpm, npm, brew, msi");
}

#[test]
#[cfg(target_os = "linux")]
fn a_copy_that_the_user_may_not_change_says_what_to_do() {
    use std::os::unix::process::CommandExt;

    let mut home = Home::acme("name: acme");
    let inventory = json!({
        "format": 1, "name": "acme", "version": "1.0.0", "platform": platform(), "host_version": "",
        "update_keys": [], "plugins": [], "third_party": [], "files": {},
    });
    home.write("dist/share/acme/inventory.json", inventory.to_string());
    let script = "mkdir -p opt/lib/acme/versions && mv dist opt/lib/acme/versions/1 && ln -s versions/1 opt/lib/acme/current \
                  && chmod a+rwx . && chmod a-w opt/lib/acme";
    succeed(Command::new("sh").args(["-c", script]).current_dir(home.path("")));
    home.program = home.path("opt/lib/acme/current/bin/acme");
    let mut run = home.acme_command(&["update", "--rollback"]);
    if rustix::process::geteuid().is_root() {
        run.command.uid(65534);
    }
    run.fails(1, "with sudo if that is root, or get a copy of your own with `acme update --install ~/.local`");
    succeed(Command::new("chmod").arg("u+w").arg(home.path("opt/lib/acme")));
}
