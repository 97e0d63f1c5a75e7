//! What is published for Windows: the zip, `install.ps1` and the msi. The host in them is a script, which Linux can run.

use super::*;
use crate::support::server::{Response, Server};

const PLATFORM: &str = "windows-x86_64";
const ZIP: &str = "acme-1.0.0-windows-x86_64.zip";

#[test]
fn the_archive_is_a_zip_that_other_programs_read_and_write() {
    let home = Home::new();
    assert_contains(
        &build(&home, "version: 1.0.0\nupdate_url: https://example.com/a/", PLATFORM, &[]).ok().stdout,
        "irm https://example.com/a/install.ps1 | iex",
    );
    let zipfile = |args: &[&str]| {
        succeed(Command::new("python3").args(["-m", "zipfile"]).args(args).current_dir(home.path("work")))
    };
    zipfile(&["--extract", &format!("site/{ZIP}"), "."]);
    assert_eq!(home.read("work/acme-1.0.0/bin/acme.exe"), home.read("work/out/bin/acme.exe"));

    zipfile(&["--create", "theirs.zip", "acme-1.0.0"]);
    let from = |release: &str| home.brant(&["brand", "build", "acme", "--out", "again", "--release", release]);
    from("theirs.zip").ok();
    assert_eq!(home.read("work/again/bin/acme.exe"), home.read("work/out/bin/acme.exe"));

    let mut bytes = fs::read(home.path(&format!("work/site/{ZIP}"))).unwrap();
    home.write("work/cut.zip", &bytes[..bytes.len() - 30]);
    from("cut.zip").fails(1, "not a release's .zip: it is cut short");
    bytes[70] ^= 1;
    home.write("work/damaged.zip", bytes);
    from("damaged.zip").fails(1, "not a release's .zip");
}

#[test]
#[ignore = "needs pwsh"]
fn pwsh_installs_only_an_archive_with_the_right_checksum() {
    let home = Home::new();
    let site = home.path("work/site");
    let server = Server::start(move |request| match fs::read(site.join(request.path.trim_start_matches("/it's/"))) {
        Ok(bytes) => Response::new(200, bytes).header("content-type", "application/octet-stream"),
        Err(_) => Response::new(404, ""),
    });
    small_release(&home, PLATFORM, r#"printf '<%s>' "$@""#);
    build(&home, &format!("version: 1.0.0\nupdate_url: {}/it's", server.url()), PLATFORM, &[]).ok();
    let pwsh = |line: &str| {
        let mut pwsh = Command::new("pwsh");
        pwsh.args(["-NoProfile", "-NonInteractive", "-Command", line]).current_dir(home.path("work"));
        pwsh.env("HOME", home.path("")).env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
        let output = pwsh.env("NO_PROXY", "127.0.0.1").output().unwrap();
        (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    };
    let piped = format!("irm \"{}/it's/install.ps1\" | iex; $ErrorActionPreference", server.url());
    let installed = |prefix: &str| format!("<update><--install><{}>", home.path(prefix).display());
    assert_eq!(pwsh(&piped), (true, installed(".local") + "Continue\n"));
    assert_eq!(pwsh("site/install.ps1 -Prefix 'my tools' -From site"), (true, installed("work/my tools")));

    let (is_done, said) = pwsh("site/install.ps1 -From nowhere");
    assert!(!is_done && said.contains("cannot get"), "{said}");
    home.write(&format!("work/site/{ZIP}"), "changed");
    let (is_done, said) = pwsh(&piped);
    assert!(!is_done && said.contains("does not match its checksum"), "{said}");
    assert_eq!(fs::read_dir(home.path(".local/lib")).unwrap().count(), 0);
}

#[test]
fn an_msi_says_what_it_lacks() {
    let home = Home::new();
    build(&home, "version: 1.0.0", PLATFORM, &["--package", "msi"]).fails(1, "install `wixl` and `msitools`");
    build(&home, "version: 2026.1.0", PLATFORM, &["--package", "msi"]).fails(1, "255.255.65535 at most");
    assert!(!home.path("work/site").exists());
}

#[test]
#[ignore = "needs wixl and msitools"]
fn msitools_make_the_same_msi_each_time_and_unpack_it() {
    let home = Home::new();
    let brand = "version: 1.0.0-rc.1\ndisplay_name: 'Äcme <\"&>'\npackage: {summary: '日本 $(var.x)'}";
    // The second build would be refused if a byte differed.
    for zone in ["Asia/Tokyo", "UTC"] {
        build(&home, brand, PLATFORM, &["--package", "msi"])
            .env("PATH", std::env::var("PATH").unwrap())
            .env("TZ", zone)
            .ok();
    }
    let msi = home.path("work/site/acme-1.0.0-rc.1-x64.msi");
    let table = |name: &str| succeed(Command::new("msiinfo").arg("export").arg(&msi).arg(name));
    assert_contains(&table("Property"), "ProductName\tÄcme <\"&>\r\n");
    assert_contains(&table("Environment"), "=-*PATH\t[~];[INSTALLDIR]bin");
    succeed(Command::new("msiextract").arg("--directory").arg(home.path("root")).arg(&msi));
    let top = fs::read_dir(home.path("root")).unwrap().next().unwrap().unwrap().path();
    let top = if top.ends_with("acme") { top } else { top.join("acme") };
    assert_eq!(fs::read_to_string(top.join("bin/acme.exe")).unwrap(), home.read("work/out/bin/acme.exe"));
    assert_contains(&fs::read_to_string(top.join("share/acme/packaged.json")).unwrap(), "msi");
    assert_contains(&home.read("work/site/SHA256SUMS-canary"), "x64.msi");
}
