//! A scan does not list a folder again that has not changed, and must miss nothing by that.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::support::model::{shell, text};
use crate::support::{Home, Model};

fn sh(folder: &Path, script: &str) -> String {
    let output = Command::new("sh").args(["-ec", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each kind of change, in folders of their own below `top`.
fn changes(top: &str) -> String {
    format!(
        "cd {top}; touch -r edited/7 ../../time; echo b > edited/7; touch -r ../../time edited/7
         echo b > wide/1999; echo new > added/new; rm removed/7; mv renamed/7 renamed/seven; chmod 600 modes/7
         rm -r gone; mv moved elsewhere; rm -r linked; ln -s edited linked; echo new > empty/new
         echo b >> ../../link-to-{top}; mkdir -p added/deep/er; echo new > added/deep/er/new"
    )
}

#[test]
fn among_settled_files_the_models_changes_go_back_and_the_users_stay() {
    let home = Home::new();
    let work = home.path("work");
    for top in ["models", "users"] {
        for folder in ["edited", "added", "removed", "renamed", "modes", "gone/inner", "moved", "linked", "hard"] {
            for name in 0..10 {
                home.write(&format!("work/{top}/{folder}/{name}"), "a\n");
            }
        }
        // Enough for several threads, which share this folder.
        for name in 0..2000 {
            home.write(&format!("work/{top}/wide/{name}"), "a\n");
        }
        fs::create_dir(work.join(top).join("empty")).unwrap();
        fs::hard_link(work.join(top).join("hard/7"), home.path(&format!("link-to-{top}"))).unwrap();
    }
    let state = |top: &str| {
        sh(&work.join(top), "find . | sort; find . -type f -perm 600; find . -type f -exec cksum {} + | sort")
    };
    let original = state("models");
    let script = home.write("changes.sh", changes("models"));
    // Only stamps that are over two seconds old are trusted.
    std::thread::sleep(Duration::from_millis(3100));

    let folder = work.clone();
    let model = Model::new(move |turn, _| match turn {
        0 => shell("sh /dev/null"),
        1 => {
            sh(&folder, &changes("users"));
            shell(&format!("sh -e < {}", script.display()))
        }
        _ => text("Done"),
    });
    home.brant(&["session"]).model(&model).stdin("go").ok();
    let changed = state("users");
    assert_ne!(changed, original);
    assert_eq!(state("models"), changed);

    home.brant(&["session", "-r"]).model(&model).stdin("/rewind 1 --yes").ok();
    assert_eq!(state("models"), original);
    assert_eq!(state("users"), changed);
}
