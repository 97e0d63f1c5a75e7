//! Every link in the project's own pages leads to a file, and to a heading if it names one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::support::plugins::repository;

/// The lines outside fenced code.
fn prose(page: &str) -> impl Iterator<Item = &str> {
    page.split("```").step_by(2).flat_map(str::lines)
}

/// The targets of a page's links, but for addresses.
pub fn targets(page: &str) -> Vec<&str> {
    let targets = prose(page).flat_map(|line| line.split("](").skip(1)).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).collect()
}

pub fn has_anchor(page: &str, wanted: &str) -> bool {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    prose(page).any(|line| line.starts_with('#') && anchor(line) == wanted)
}

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(repository().join(folder)).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn is_alive(page: &Path, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let linked = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
    if anchor.is_empty() {
        return linked.exists();
    }
    std::fs::read_to_string(linked).is_ok_and(|text| has_anchor(&text, anchor))
}

/// A brand's edition would turn such a slip into plain text, and nobody would know.
#[test]
fn none_is_dead() {
    let mut dead = Vec::new();
    for page in ["", "docs", "sdk", "sdk/abi"].into_iter().flat_map(pages_in) {
        for target in targets(&std::fs::read_to_string(&page).unwrap()) {
            if !is_alive(&page, target) {
                dead.push(format!("{}: {target}", page.display()));
            }
        }
    }
    assert_eq!(dead, [""; 0]);
    let readme = repository().join("README.md");
    assert!(!is_alive(&readme, "docs/none.md") && !is_alive(&readme, "docs/agent.md#none"));
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let linked: BTreeSet<_> = targets(&readme).into_iter().map(|target| repository().join(target)).collect();
    let mut unlisted = pages_in("docs");
    unlisted.retain(|page| !linked.contains(page));
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
