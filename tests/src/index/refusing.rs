//! What is refused before any of a plugin's code is loaded, and the cause that is given.

use serde_json::json;

use super::{Vendor, for_another_machine, greedy_nova, hash_of, listed, nova, plugin};
use crate::limits::{limit, stating};
use crate::support::Home;

/// Publishes `nova` 1.0.0 and 1.1.0, lets `tamper` at the index, and expects that 1.0.0 cannot be installed.
#[track_caller]
fn check(tamper: impl FnOnce(&Vendor, &Home), cause: &str) {
    let vendor = Vendor::with(&[&nova("1.0.0"), &nova("1.1.0")]);
    let user = vendor.user();
    tamper(&vendor, &user);
    plugin(&user, &["install", "nova@1.0.0", "--trust"]).fails(1, cause);
    // A library is loaded from the cache alone, and gets there from the store alone.
    assert!(!user.path(".local/state/brant/plugin-cache").exists());
    assert!(!user.path(".local/share/brant/plugins/nova").exists());
    assert_eq!(listed(&user, "nova"), json!(null));
}

#[test]
fn changed_bytes() {
    let replace = |bytes: Vec<u8>| {
        move |vendor: &Vendor, _: &Home| std::fs::write(vendor.blob_file(&hash_of(&nova("1.0.0"))), bytes).unwrap()
    };
    let original = std::fs::read(nova("1.0.0")).unwrap();
    for bytes in [std::fs::read(nova("1.1.0")).unwrap(), original[..1000].into(), [&original[..], b"more"].concat()] {
        check(replace(bytes), "have changed since they were published");
    }
}

#[test]
fn a_moved_tag() {
    check(|vendor, _| vendor.move_tag("nova-1.0.0", &vendor.tagged("nova-1.1.0")), "the tag nova-1.0.0 has been moved");
}

#[test]
fn another_signer() {
    let other = Vendor::new();
    let of_file = |vendor: &Vendor, _: &Home| {
        vendor.forge_catalogue(|catalogue| catalogue["releases"][0]["signer"] = other.public_key().into());
    };
    check(of_file, "nova 1.0.0: its file has another signer");
    let of_catalogue = |vendor: &Vendor, _: &Home| {
        std::fs::copy(other.home.path("work/vendor.key"), vendor.home.path("work/vendor.key")).unwrap();
        vendor.forge_catalogue(|_| {});
    };
    check(of_catalogue, "the catalogue has another signer");
}

#[test]
fn a_file_that_is_not_what_the_catalogue_says() {
    let swap = |library: std::path::PathBuf| {
        move |vendor: &Vendor, _: &Home| {
            vendor.forge_release(|manifest| vendor.replace_file(manifest, &std::fs::read(library).unwrap()));
        }
    };
    check(swap(greedy_nova("1.0.0")), "it needs more than the catalogue lists: read $WORKSPACE");
    check(swap(nova("1.1.0")), "nova 1.0.0: its file is nova 1.1.0");
    let scratch = Home::new();
    check(swap(for_another_machine(&scratch, &nova("1.0.0")).0), &format!("is built for {}-", std::env::consts::OS));
}

#[test]
fn an_older_catalogue() {
    let roll_back = |vendor: &Vendor, user: &Home| {
        let before = std::fs::read(vendor.tags_file()).unwrap();
        vendor.command(&["withdraw", "nova@1.0.0"]).ok();
        plugin(user, &["search"]).ok();
        std::fs::write(vendor.tags_file(), before).unwrap();
    };
    check(roll_back, "the catalogue is older than one seen before (serial 1, after 2)");
}

#[test]
fn an_expired_catalogue_until_it_is_renewed() {
    let expire =
        |vendor: &Vendor| vendor.forge_catalogue(|catalogue| catalogue["expires"] = json!("2020-01-01T00:00:00Z"));
    check(|vendor, _| expire(vendor), "the catalogue expired at 2020-01-01T00:00:00Z");

    let vendor = Vendor::with(&[&nova("1.0.0")]);
    let user = vendor.user();
    expire(&vendor);
    plugin(&user, &["search"]).fails(1, "the catalogue expired");
    vendor.command(&["renew"]).ok();
    plugin(&user, &["install", "nova"]).ok();
}

#[test]
fn a_withdrawn_version() {
    let withdraw =
        |vendor: &Vendor, _: &Home| drop(vendor.command(&["withdraw", "nova@1.0.0", "--reason", "leaks"]).ok());
    check(withdraw, "nova 1.0.0 has been withdrawn (leaks)");
}

#[test]
fn the_wrong_platform() {
    let vendor = Vendor::new();
    let (foreign, platform) = for_another_machine(&vendor.home, &nova("1.1.0"));
    vendor.publish(&[&foreign, &nova("1.0.0")]).ok();
    let user = vendor.user();
    plugin(&user, &["install", "nova@1.1.0"]).fails(1, &format!(", only for {platform}"));
    plugin(&user, &["install", "nova"]).ok();
    assert_eq!(listed(&user, "nova")["version"], "1.0.0");
}

#[test]
fn an_oversized_entry() {
    let grow = |layer: usize, size: u64| {
        move |vendor: &Vendor, _: &Home| {
            vendor.forge_release(|manifest| manifest["layers"][layer]["size"] = size.into())
        }
    };
    check(grow(0, limit("package::MAX_LIBRARY_BYTES") as u64 + 1), "larger than the limit of 512 MB");
    check(grow(1, u64::MAX), "larger than the limit of 64 KB");
    let catalogue = |vendor: &Vendor, _: &Home| {
        std::fs::File::options().write(true).open(vendor.tags_file()).unwrap().set_len(1 << 32).unwrap();
    };
    check(catalogue, &stating("layout::MAX_TAGS_BYTES", "index.json: larger than the limit of {MB} MB"));
}

#[test]
fn an_entry_that_would_leave_its_folder() {
    let set = |field: &'static str, value: &'static str| {
        move |vendor: &Vendor, _: &Home| {
            vendor.forge_catalogue(|catalogue| catalogue["releases"][1][field] = value.into())
        }
    };
    check(set("name", "../../nova"), r#""../../nova" cannot be a plugin's name"#);
    check(set("version", "1.0.0/../.."), "the catalogue is broken");
    check(set("digest", "sha256:../../../vendor.key"), "is not a SHA-256 digest");
}

#[test]
fn a_catalogue_of_a_later_format() {
    let later = |vendor: &Vendor, _: &Home| vendor.forge_catalogue(|catalogue| *catalogue = json!({"format": 2}));
    check(later, "written by a newer version");
}
