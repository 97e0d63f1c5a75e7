//! A rewind brings back what git has discarded, and leaves a repository whole.

use super::*;

const REPOSITORY: &str = "git init -qb main; git config user.name Test; git config user.email test@example.invalid
    echo one > a; git add .; git commit -qm first";

#[test]
fn what_git_discards_comes_back() {
    let home = project(
        "git init -q; echo notes/ > .gitignore; echo 0 | tee a b > c; git add .; git commit -qm one
         mkdir notes; echo only > notes/only.md; echo new > untracked; echo wip | tee a b > c",
    );
    let visible =
        || ["a", "b", "c", "untracked", "notes/only.md"].map(|name| fs::read(home.path("work").join(name)).ok());
    let before = visible();
    let lines = ["git checkout -- a", "git restore b && git reset -q --hard", "git rm -qrf . && git clean -qfd"];
    results(&home, &[], lines.map(shell));
    assert_eq!(visible(), [None, None, None, None, None]);
    rewind(&home);
    assert_eq!(visible(), before);
}

#[test]
fn a_rewind_does_not_put_one_branchs_files_on_another() {
    let home = project(
        "git init -qb main; echo main > f; git add .; git commit -qm one; git switch -qc other
         echo other > f; git commit -qam two; git switch -q main",
    );
    results(&home, &["--rewind"], [shell("git switch -q other"), write("g", "new")]);
    assert_contains(&rewind(&home), "f  it came with a switch of branch, and is kept");
    assert_eq!((home.read("work/f"), home.path("work/g").exists()), ("other\n".into(), false));
}

#[test]
fn work_that_is_lost_beside_a_change_of_head_comes_back() {
    for line in [
        "git checkout -qb cleanup && rm notes && echo new > a",
        "git checkout -qb cleanup && sh ../spoil.sh",
        "git switch -q other; rm notes; echo new > a",
        "git checkout -qf other",
        "git checkout -q --detach && sh ../spoil.sh && git commit -qam spoilt",
    ] {
        let home = project(&format!(
            "{REPOSITORY}; git switch -qc other; echo b > b; git add b; git commit -qm b; git switch -q main
             echo mine | tee notes >> a; echo 'rm notes; echo new > a' > ../spoil.sh"
        ));
        results(&home, &["--rewind"], [shell(line)]);
        assert_ne!(home.read("work/a"), "one\nmine\n");
        rewind(&home);
        assert_eq!([home.read("work/a"), home.read("work/notes")], ["one\nmine\n", "mine\n"], "{line}");
    }
}

#[test]
fn commits_stay_whole() {
    for (line, folder) in [
        ("find . -type f -not -path './.git/*' -exec sed -i s/one/two/ {} + && git commit -qam two", "."),
        ("cp -r ../template/. . && git add -A && git commit -qm template", "."),
        ("mv ../work/inner moved", "moved"),
    ] {
        let home = project(&format!(
            "mkdir inner ../template; echo t > ../template/t; echo inner > .gitignore; {REPOSITORY}; cd inner; {REPOSITORY}"
        ));
        results(&home, &["--rewind"], [shell(line)]);
        by_hand(&home, &format!("cd {folder}; echo mine > mine; git add mine; git commit -qm mine"));
        rewind(&home);
        by_hand(&home, &format!("cd {folder}; test -f .git/HEAD; git fsck --no-progress; git log | grep -q mine"));
        assert!(!home.path("work/t").exists() && (folder != "." || home.read("work/a") == "one\n"), "{line}");
    }
}
