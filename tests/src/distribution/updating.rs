//! The install script and `update`, against servers on loopback.

use super::*;
use crate::support::server::Piece;
use crate::support::{assert_contains, wait_until};

/// Pipes the install script to a shell, as the one-line install does.
fn install(shared: &Acme, user: &mut Home, args: &[&str]) -> Run {
    user.program = "/bin/sh".into();
    let run = user.brant(&[&["-s", "--"], args].concat()).stdin(read(shared.home.path("moved/publish/install.sh")));
    user.program = user.path(".local/bin/acme");
    run
}

fn installed(shared: &Acme) -> Home {
    let mut user = Home::new();
    if cfg!(windows) {
        // This is the last step of `install.ps1`, which has tests of its own.
        user.program = shared.home.path("moved/bin/acme");
        acme(&user, &["update", "--install", "../.local"]).ok();
        user.program = user.path(".local/bin/acme");
        return user;
    }
    assert_contains(&install(shared, &mut user, &[]).ok().stdout, "Installed acme 2.0.0");
    user
}

#[track_caller]
fn assert_works(user: &Home, version: &str) {
    assert_eq!(acme(user, &["--version"]).ok().stdout.trim(), version);
    assert_eq!(acme(user, &["run", "-q", "-t", "hello"]).ok().stdout.trim(), "Done");
}

fn tamper(file: &Path) {
    let mut bytes = read(file);
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn installs_updates_and_rolls_back_and_an_interruption_changes_nothing() {
    let shared = Acme::shared();
    let user = installed(&shared);
    assert_eq!(acme(&user, &["update"]).ok().stdout, "acme 2.0.0 is up to date.\n");

    let vendor = Home::new();
    succeed(Command::new("cp").arg("-R").arg(shared.home.path("work/acme")).arg(vendor.path("work")));
    let yaml = vendor.read("work/acme/brand.yaml").replace("version: 2.0.0", "version: 2.1.0");
    vendor.write("work/acme/brand.yaml", yaml.replace("./plugins]", "gateway]"));
    let [release, key] = ["moved", "work/release.key"].map(|path| shared.home.path(path).display().to_string());
    vendor.brant(&["brand", "build", "acme", "--out", "out", "--release", &release, "--key", &key]).ok();
    let site = vendor.path("work/out/publish");
    let server = |spoil: fn(Response) -> Response| {
        let site = site.clone();
        Server::start(move |it| {
            if it.path.ends_with(ARCHIVE_ENDING) { spoil(serve(&site, &it.path)) } else { serve(&site, &it.path) }
        })
    };
    let (sound, cut) = (server(|whole| whole), server(|_| Response::new(200, "the start").then(Piece::Cut)));
    let update = |server: &Server| acme(&user, &["update", "--from", &server.url()]);
    let check = acme(&user, &["update", "--check", "--from", &sound.url()]).ok();
    assert_eq!(check.stdout, "acme 2.1.0 is available; this is 2.0.0.\n");

    update(&cut).fails(1, ARCHIVE_ENDING);
    let mut child = update(&sound).spawn();
    wait_until("it is unpacking", || {
        user.path(".local/lib/acme/incoming").exists() || child.try_wait().unwrap().is_some()
    });
    child.kill().unwrap();
    // On a very fast disk, it may have finished first.
    if child.wait().unwrap().success() || acme(&user, &["--version"]).ok().stdout.contains("2.1.0") {
        acme(&user, &["update", "--rollback"]).ok();
    }
    assert_works(&user, "2.0.0");

    assert_contains(&update(&sound).ok().stdout, "Updated acme from 2.0.0 to 2.1.0");
    assert_works(&user, "2.1.0");
    update(&shared.downloads).fails(1, "2.0.0 is on offer, which is older than 2.1.0");
    let withdrawn = acme(&user, &["update", "--check", "--from", &shared.downloads.url()]).ok();
    assert_contains(&withdrawn.stdout, "2.0.0 is on offer, which is older than 2.1.0");
    assert_eq!(acme(&user, &["update", "--rollback"]).ok().stdout, "Rolled back to acme 2.0.0.\n");
    assert_works(&user, "2.0.0");
    acme(&user, &["update", "--rollback"]).fails(1, "no earlier version");
}

#[test]
fn an_update_that_is_not_the_brands_next_version_is_refused_unless_asked_for() {
    let shared = Acme::shared();
    let (user, vendor) = (installed(&shared), Home::new());
    let (here, ours) = (platform(), shared.home.path("work/release.key"));
    vendor.brant(&["plugin", "keygen", "stranger.key"]).ok();
    let theirs = vendor.path("work/stranger.key");
    let build = |(name, version): (&str, &str), platform: &str, key: &Path, script: &str| {
        small_release(&vendor, platform, script);
        vendor.write("work/brand/brand.yaml", format!("name: {name}\nversion: {version}\n"));
        let key = key.to_str().unwrap();
        vendor.brant(&["brand", "build", "brand", "--out", "out", "--release", platform, "--key", key]).ok();
        vendor.path(&format!("work/out/publish/{name}-{version}-{platform}.tar.gz"))
    };
    let update =
        |archive: &Path, more: &[&str]| acme(&user, &[&["update", "--from", archive.to_str().unwrap()], more].concat());

    let tampered = build(("acme", "3.0.0"), &here, &ours, "");
    tamper(&tampered);
    let unsigned = build(("acme", "3.0.1"), &here, &ours, "");
    fs::remove_file(unsigned.with_extension("gz.minisig")).unwrap();
    for (archive, message) in [
        (tampered, "the signature does not match"),
        (unsigned, "no signature by the key"),
        (build(("acme", "3.0.2"), &here, &theirs, ""), "no signature by the key"),
        (
            build(("acme", "3.0.3"), &here, &ours, "echo no libc >&2; exit 1"),
            "does not start here, so nothing was changed: no libc",
        ),
    ] {
        update(&archive, &["--force"]).fails(1, message);
    }
    let (older, renamed) =
        (build(("acme", "1.0.0"), &here, &ours, "echo older $1"), build(("zed", "9.0.0"), &here, &ours, ""));
    update(&older, &[]).fails(1, "update with --to 1.0.0");
    update(&renamed, &[]).fails(1, "the archive holds zed");
    update(&build(("acme", "3.0.4"), "other-riscv", &ours, ""), &[]).fails(1, "holds acme for other-riscv");

    // A server that passes an old signed archive off as a new one.
    for suffix in ["tar.gz", "tar.gz.minisig"] {
        let file = |version| vendor.path(&format!("work/out/publish/acme-{version}-{here}.{suffix}"));
        fs::copy(file("1.0.0"), file("4.0.0")).unwrap();
    }
    let site = vendor.write(&format!("work/out/publish/acme-latest-{here}.txt"), "4.0.0\r\n").with_file_name("");
    update(&site, &[]).fails(1, "the archive for 4.0.0 holds version 1.0.0");

    update(&renamed, &["--force"]).ok();
    assert!(user.path(".local/bin/zed").exists());
    assert_works(&user, "2.0.0");
    assert_contains(&update(&site, &["--to", "1.0.0", "--reconfigure"]).ok().stderr, "older configure");
    assert_eq!(acme(&user, &["--version"]).ok().stdout, "older --version\n");
}

#[test]
#[cfg(target_os = "linux")]
fn an_update_names_an_installed_plugin_that_hides_its_newer_one() {
    let shared = Acme::shared();
    let (user, vendor) = (installed(&shared), Home::new());
    let unruly = |version| plugins::Unruly::named("unruly").with("version", version).build();
    // The brand's policy admits only its own publisher, whose secret key nobody has.
    let brand = ".local/lib/acme/current/share/acme/brand.yaml";
    user.write(brand, user.read(brand).split("policy:").next().unwrap());
    acme(&user, &["plugin", "install", unruly("1.0.0").to_str().unwrap()]).ok();

    let (here, key) = (platform(), shared.home.path("work/release.key"));
    small_release(&vendor, &here, "");
    vendor.write("work/brand/unruly.so", read(unruly("2.0.0")));
    vendor.write("work/brand/brand.yaml", "name: acme\nversion: 3.0.0\nplugins: [./unruly.so]\n");
    vendor.brant(&["brand", "build", "brand", "--out", "out", "--release", &here, "--key", key.to_str().unwrap()]).ok();
    let updated = acme(&user, &["update", "--from", vendor.path("work/out/publish").to_str().unwrap()]).ok();
    assert_contains(&updated.stderr, "the installed unruly 1.0.0 hides the newer 2.0.0 that comes with acme");
}

#[cfg(unix)]
#[test]
fn the_install_script_refuses_a_tampered_archive() {
    let shared = Acme::shared();
    let mut user = Home::new();
    let archive = user.path("work").join(shared.archive().file_name().unwrap());
    fs::copy(shared.archive(), &archive).unwrap();
    tamper(&archive);
    install(&shared, &mut user, &["--from", ".", "--prefix", "my prefix"]).fails(1, "does not match its checksum");
    assert_eq!(files_under(&user.path("work/my prefix")), Vec::<PathBuf>::new());
}
