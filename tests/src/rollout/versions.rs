//! A live policy retires versions, and no way back to an earlier one escapes it.

use super::company::{BAN, Company, LIVE_POLICY};
use crate::distribution::{platform, small_release};
use crate::support::{Home, assert_contains};

#[test]
fn an_earlier_binary_is_bound_or_stopped() {
    let company = Company::with_policy(&format!("lowest_version: 1.2.0\nretired_versions: [1.4.0]\n{BAN}"));
    for (version, outcome) in [
        ("1.3.0", "not allowed by policy"),
        ("1.4.0+mended", "acme 1.4.0+mended is retired; run `acme update`"),
        ("1.2.0-rc.1", "is below 1.2.0, the lowest version allowed; run `acme update`"),
    ] {
        company.write_brand(version, LIVE_POLICY);
        let output = company.task().output();
        assert_contains(&(output.stdout + &output.stderr), outcome);
    }
}

#[test]
fn update_goes_to_no_version_that_escapes_the_policy() {
    let company = Company::with_policy("lowest_version: 2.0.0");
    let vendor = Home::new();
    let key = company.home.path("work/policy.key");
    small_release(&vendor, &platform(), "echo earlier");
    vendor.write("work/acme/policy.pub", company.home.read("work/policy.pub"));
    let build = |version: &str, more: &str, release: &[&str]| {
        vendor.write("work/acme/brand.yaml", more.replace("VERSION", version));
        let build = ["brand", "build", "acme", "--out", version, "--publish", "site", "--key", key.to_str().unwrap()];
        vendor.brant(&[&build, release].concat()).ok();
    };
    let live = LIVE_POLICY.replace("URL", &company.url());
    build("1.0.0", "name: acme\nversion: VERSION\n", &["--release", &platform()]);
    build("1.5.0", &format!("name: acme\nversion: VERSION\n{live}"), &["--release", &platform()]);
    build("2.0.0", &format!("name: acme\nversion: VERSION\nplugins: []\n{live}"), &[]);
    build("2.1.0", &format!("name: acme\nversion: VERSION\n{live}"), &["--release", &platform()]);

    let mut user = Home::new();
    let install = |user: &mut Home| {
        user.program = vendor.path("work/2.0.0/bin/acme");
        user.acme_command(&["update", "--install", "../.local"]).ok();
        user.program = user.path(".local/bin/acme");
    };
    let site = vendor.path("work/site");
    let go_to = |user: &Home, version| {
        user.acme_command(&["update", "--force", "--from", site.to_str().unwrap(), "--to", version])
    };
    install(&mut user);
    go_to(&user, "1.5.0").fails(1, "acme 1.5.0 is below 2.0.0");
    company.publish("rules: {}");
    go_to(&user, "1.0.0").fails(1, "acme 1.0.0 does not follow the live policy");
    go_to(&user, "1.5.0").ok();

    install(&mut user);
    company.publish("retired_versions: [1.5.0, 2.1.0]");
    go_to(&user, "2.1.0").fails(1, "acme 2.1.0 is retired");
    user.acme_command(&["update", "--rollback"]).fails(1, "acme 1.5.0 is retired");
    company.state().policy = None;
    std::fs::remove_dir_all(user.path(".local/state")).unwrap();
    user.acme_command(&["update", "--rollback"]).fails(1, "until it has fetched its policy");
    assert_eq!(user.acme_command(&["--version"]).ok().stdout, "2.0.0\n");
}
