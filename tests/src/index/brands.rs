//! A brand's indexes, and the plugins that it takes from them.

use serde_json::json;

use super::{Vendor, hash_of, nova, plugin, text};
use crate::support::{Home, assert_contains};

#[test]
fn a_brand_ships_a_plugin_from_its_index_and_a_fix_follows_alone() {
    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let write_brand = |entry: &str| {
        let yaml = format!("name: acme\nplugins: ['{entry}']\npolicy: {{allowed_indexes: []}}\n{}", vendor.as_yaml());
        vendor.home.write("work/acme/brand.yaml", yaml);
    };
    for (entry, cause) in [("nova@1", "give a whole version"), ("nova@3.0.0", "the index has no nova 3.0.0")] {
        write_brand(entry);
        assert_contains(
            &vendor.home.brant(&["brand", "check", "acme"]).fails(1, cause).stderr,
            "brand.yaml:2: plugins",
        );
    }
    write_brand("nova@1.0.0");
    vendor.home.brant(&["brand", "build", "acme", "--out", "out", "--key", "vendor.key"]).ok();
    assert_eq!(
        hash_of(&vendor.home.path("work/out/share/acme/plugins/nova").with_extension(std::env::consts::DLL_EXTENSION)),
        hash_of(&nova("1.0.0"))
    );

    let mut user = Home::new();
    user.program = vendor.home.path("work/out/bin/acme");
    let acme = |args: &[&str]| user.acme_command(&[&["plugin"], args].concat());
    acme(&["index", "add", "mine", text(&user.path("work")), "--key", &vendor.public_key()])
        .fails(1, "allowed_indexes");
    acme(&["index", "remove", "acme"]).fails(1, "is set by the brand");
    vendor.publish(&[&nova("1.1.0")]).ok();
    assert_eq!(acme(&["update", "--check"]).ok().stdout, "nova 1.0.0 -> 1.1.0 (acme)\n");
    acme(&["update"]).ok();
    let row = acme(&["list", "--format", "json"]).ok().json()[0].clone();
    assert_eq!(json!([row["version"], row["source"], row["trusted"]]), json!(["1.1.0", "installed", true]));

    vendor.command(&["withdraw", "nova@1.0.0"]).ok();
    acme(&["remove", "nova"]).ok();
    acme(&["update", "--check"]).fails(1, "nova 1.0.0 has been withdrawn");
    vendor.home.brant(&["brand", "check", "acme"]).fails(1, "nova 1.0.0 has been withdrawn");
    plugin(&vendor.home, &["search"]).fails(1, "there is no index");
}
