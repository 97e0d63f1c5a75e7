//! On the page, each figure is followed by a comment that names its constant: `4 MB<!-- FILE NAME -->`.

use crate::support::plugins::repository;

fn read(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn number(text: &str) -> u64 {
    text.replace([',', '_', '(', ' '], "").parse().unwrap_or_else(|_| panic!("`{text}` is no number"))
}

/// The figure that `text` ends with.
fn stated(text: &str) -> u64 {
    let units = [(" KB", 10), (" MB", 20), (" GB", 30)];
    let (text, shift) =
        units.iter().find_map(|(unit, shift)| Some((text.strip_suffix(unit)?, *shift))).unwrap_or((text, 0));
    number(text.rsplit(' ').next().unwrap()) << shift
}

/// The constant's first term, such as `24 << 20`.
fn defined(file: &str, name: &str) -> u64 {
    let source = read(file);
    let (_, rest) = source.split_once(&format!("const {name}: ")).unwrap_or_else(|| panic!("{file} has no {name}"));
    let term = rest.split(['=', ';', ')']).nth(1).unwrap();
    term.split_once("<<").map_or_else(|| number(term), |(base, shift)| number(base) << number(shift))
}

#[test]
fn its_figures_are_those_of_the_code() {
    let page = read("docs/limits.md");
    let comments = page.split(" -->").filter_map(|piece| piece.rsplit_once("<!-- "));
    // The others are markers for a brand's edition.
    let figures: Vec<_> = comments.filter(|(_, comment)| comment.contains(".rs ")).collect();
    assert!(figures.len() > 80);
    for (text, place) in figures {
        let (file, name) = place.split_once(' ').unwrap();
        assert_eq!(stated(text), defined(file, name), "docs/limits.md is out of date for {place}");
    }
}
