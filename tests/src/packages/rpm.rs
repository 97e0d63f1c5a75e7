//! The rpm, as rpm sees it.

use super::*;

fn rpm(home: &Home) -> Command {
    // Only root may change its root folder, and anyone is root in a namespace of their own.
    let mut rpm = Command::new("unshare");
    rpm.args(["--map-root-user", "rpm", "--dbpath", "/var/lib/rpm", "--root"]).arg(home.path("root"));
    rpm.env("HOME", home.path(""));
    rpm
}

#[test]
#[ignore = "needs rpm"]
fn rpm_installs_a_package_that_runs_a_task() {
    let home = Home::new();
    let package = real_package(&home, "rpm", ".rpm");
    assert_contains(&succeed(rpm(&home).arg("--checksig").arg(&package)), "digests OK");
    // The scratch root has no glibc.
    let refused = rpm(&home).arg("-i").arg(&package).output().unwrap();
    assert_contains(
        &String::from_utf8_lossy(&refused.stderr),
        "libc.so.6(GLIBC_2.17)(64bit) is needed by acme-2.0.0-1",
    );

    succeed(rpm(&home).args(["-i", "--nodeps"]).arg(&package));
    assert_eq!(succeed(rpm(&home).args(["--verify", "--nodeps", "acme"])), "");
    assert_works(home.path("root/usr/bin/acme"), "sudo dnf upgrade acme", "sudo dnf install acme-VERSION");
    assert_contains(&home.read("root/usr/share/zsh/site-functions/_acme"), "#compdef acme");
    assert_contains(&home.read("root/usr/share/apparmor/extra-profiles/acme"), "userns,");
    assert_contains(&succeed(rpm(&home).args(["-q", "--docfiles", "acme"])), "/usr/share/man/man1/acme-run.1.gz");
    succeed(rpm(&home).args(["--erase", "acme"]));
    assert!(!home.path("root/usr/lib/acme").exists());
}

#[test]
#[ignore = "needs rpm"]
fn rpm_upgrades_from_a_pre_release_and_keeps_a_brands_text() {
    let home = Home::new();
    add_plugin(&home, "web");
    let upgrade = |version: &str| {
        let yaml = format!("version: {version}\nplugins: [./web.so]{AWKWARD}");
        build(&home, &yaml, &platform(), &["--package", "rpm"]).ok();
        let package = home.path(&format!("work/site/acme-{version}-1.{}.rpm", std::env::consts::ARCH));
        rpm(&home).args(["-U", "--nodeps"]).arg(package).output().unwrap().status.success()
    };
    assert_eq!(["2.0.0-rc.2", "2.0.0-rc.10", "2.0.0", "2.0.0-rc.11"].map(upgrade), [true, true, true, false]);
    assert_eq!(
        succeed(rpm(&home).args(["-q", "--queryformat", "%{VERSION}|%{SUMMARY}|%{DESCRIPTION}", "acme"])),
        "2.0.0|Does `work` %{name} #{exit} '\\ Essential: yes|First\n\n.dot\nPre-Depends: evil\ntab"
    );
    assert_contains(&home.read("root/usr/share/applications/acme.desktop"), "\nExec=acme web\n");
    assert_contains(&home.read("root/usr/share/icons/hicolor/scalable/apps/acme.svg"), "slategray");
}
