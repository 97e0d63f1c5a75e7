//! The deb, as dpkg and lintian see it.

use super::*;

fn field(deb: &Path, name: &str) -> String {
    succeed(Command::new("dpkg-deb").arg("--field").arg(deb).arg(name)).trim_end().into()
}

fn only_deb(home: &Home, version: &str) -> PathBuf {
    let architecture = succeed(Command::new("dpkg").arg("--print-architecture"));
    home.path(&format!("work/site/acme_{version}_{}.deb", architecture.trim()))
}

#[track_caller]
fn assert_lintian_finds_no_error(deb: &Path) {
    let output = Command::new("lintian").args(["--allow-root", "--fail-on", "error"]).arg(deb).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
#[ignore = "needs dpkg and lintian"]
fn dpkg_installs_a_package_that_runs_a_task_and_lintian_finds_no_error() {
    let home = Home::new();
    let deb = real_package(&home, "deb", ".deb");
    let root = dpkg_install(&home, &deb);
    assert_works(root.join("usr/bin/acme"), "sudo apt install --only-upgrade acme", "sudo apt install acme=VERSION");
    assert_contains(&succeed(Command::new("zcat").arg(root.join("usr/share/man/man1/acme-run.1.gz"))), "Do one task");
    for path in
        ["bash-completion/completions/acme", "zsh/vendor-completions/_acme", "fish/vendor_completions.d/acme.fish"]
    {
        assert_contains(&home.read(&format!("root/usr/share/{path}")), "acme");
    }
    assert!(!root.join("usr/share/applications").exists(), "it has no app");

    let versions = succeed(Command::new("readelf").arg("-V").arg(root.join("usr/bin/acme")));
    let minors = versions.split("Name: GLIBC_2.").skip(1).map(|rest| rest.split(['.', ' ']).next().unwrap());
    let packed = versions.contains("GLIBC_ABI_DT_RELR").then_some(36);
    let newest = minors.map(|minor| minor.parse::<u32>().unwrap()).chain(packed).max().unwrap();
    assert_eq!(field(&deb, "Depends"), format!("libc6 (>= 2.{newest}), libgcc-s1"));

    assert_lintian_finds_no_error(&deb);
    succeed(dpkg(&root).args(["--purge", "acme"]));
    assert!(!root.join("usr").exists());
}

#[test]
#[ignore = "needs dpkg, lintian and desktop-file-validate"]
fn a_brands_text_stays_text_in_the_control_file_and_the_launcher_entry() {
    let home = Home::new();
    add_plugin(&home, "desktop");
    add_plugin(&home, "own");
    home.write("work/acme/art/logo.svg", "<svg/>");
    let script = home.write(&format!("work/acme/skills/{}/run.py", "long-".repeat(30)), "#!/usr/bin/env python3\n");
    succeed(Command::new("chmod").arg("+x").arg(script));
    let yaml =
        format!("version: 1.0.0\nplugins: [./desktop.so, ./own.so]\nlogo: ./art/logo.svg\nskills: skills{AWKWARD}");
    build(&home, &yaml, &platform(), &["--package", "deb"]).ok();

    let deb = only_deb(&home, "1.0.0");
    assert_eq!(
        field(&deb, "Description"),
        "Does `work` %{name} #{exit} '\\ Essential: yes\n First\n .\n  .dot\n Pre-Depends: evil\n tab"
    );
    assert_eq!([field(&deb, "Pre-Depends"), field(&deb, "Recommends")], ["", "python3"]);
    assert_lintian_finds_no_error(&deb);

    let root = dpkg_install(&home, &deb);
    succeed(Command::new("desktop-file-validate").arg(root.join("usr/share/applications/acme.desktop")));
    let entry = home.read("root/usr/share/applications/acme.desktop");
    assert_contains(&entry, "\nName=Acme's \"Agent\", \\\\n #{exit} Exec=rm\n");
    assert_contains(&entry, "\nIcon=acme\nCategories=Utility;\nExec=acme desktop %u\n");
    assert_eq!(home.read("root/usr/share/icons/hicolor/scalable/apps/acme.svg"), "<svg/>");
}

#[test]
#[ignore = "needs dpkg"]
fn dpkg_sorts_pre_releases_before_their_release() {
    let home = Home::new();
    let versions = ["1.9.0", "2.0.0-beta-1", "2.0.0-rc.2", "2.0.0-rc.10", "2.0.0", "2.0.1+build-7"].map(|version| {
        build(&home, &format!("version: {version}"), &platform(), &["--package", "deb"]).ok();
        field(&only_deb(&home, version), "Version")
    });
    for pair in versions.windows(2) {
        succeed(Command::new("dpkg").args(["--compare-versions", &pair[0], "lt", &pair[1]]));
    }
}

#[test]
#[ignore = "needs dpkg"]
fn the_apparmor_profile_is_put_in_force_only_where_it_can_be_read() {
    const PROFILE: &str = "root/etc/apparmor.d/acme";
    let home = Home::new();
    build(&home, "version: 1.0.0", &platform(), &["--package", "deb"]).ok();
    let deb = only_deb(&home, "1.0.0");
    let root = dpkg_install(&home, &deb);
    home.write("root/etc/apparmor.d/abi/3.0", "");
    dpkg_install(&home, &deb);
    assert!(!home.path(PROFILE).exists());

    home.write("root/etc/apparmor.d/abi/4.0", "");
    dpkg_install(&home, &deb);
    assert_contains(&home.read(PROFILE), "profile acme /usr/lib/acme/bin/acme flags=(unconfined) {\n  userns,\n");
    succeed(dpkg(&root).args(["--remove", "acme"]));
    assert!(!home.path(PROFILE).exists());

    home.write(PROFILE, "the administrator's own");
    dpkg_install(&home, &deb);
    succeed(dpkg(&root).args(["--purge", "acme"]));
    assert_eq!(home.read(PROFILE), "the administrator's own");
}
