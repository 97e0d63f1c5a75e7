//! What can be read and written.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::{Call, REPOSITORY, User, is_supervised, read, sh, write};
use crate::support::model::{shell, text};
use crate::support::plugins::succeed;
use crate::support::{Model, assert_contains, wait_until};

fn writes(paths: &[&str]) -> Vec<Call> {
    let by_shell = |path: &str| sh(format!("mkdir -p \"$(dirname {path})\" && echo changed > {path}"));
    paths.iter().flat_map(|path| [by_shell(path), write(path)]).collect()
}

#[track_caller]
fn assert_unchanged(user: &User, folders: &str) {
    assert_eq!(user.outside(&format!("grep -rlx changed {folders} || true")), "");
}

#[test]
fn only_the_workspace_temp_and_listed_folders_are_writable() {
    for user in User::each() {
        user.outside(
            "mkdir ../out; echo old > ../out/file; ln -s ../out folder; ln -s ../out/file link; ln -s ../out/new loose",
        );
        let mut refused = writes(&["../out/file", "../out/new", "~/new", "folder/new", "link", "loose"]);
        refused.push(("edit", json!({"path": "link", "before": "old", "after": "changed"})));
        let others = ["rm ../out/file", "mv ../out/file .", "chmod 777 link", "touch link", "truncate -s0 link"];
        refused.extend(others.map(sh));
        refused.push(sh("ln ../out/file hard || cp /dev/null ../out/file"));
        let mut allowed = writes(&["file", "a/b/c", "~/tmp/file", "~/listed/file"]);
        allowed.extend([
            sh("chmod +x file && mv file ~/tmp/moved && echo > /dev/null && echo > /dev/stderr"),
            read("link"),
        ]);
        let before = user.outside("stat -c '%a %s %y' ../out/*");
        user.check(&refused, &allowed, |run| run.env("BRANT_SANDBOX_WRITABLE", "~/listed"));
        assert_eq!(user.outside("stat -c '%a %s %y' ../out/*"), before);
        assert_eq!(user.outside("cat a/b/c ../listed/file; ls -A"), "changedchangeda\nfolder\nlink\nloose\n");
        assert!(!user.home.path("new").exists());
    }
}

#[test]
fn read_only_leaves_only_temp_even_when_the_workspace_lies_in_it() {
    for user in User::each() {
        user.outside("echo old > file");
        let read_only = |run: crate::support::Run| run.env("BRANT_SANDBOX", "read-only");
        user.check(&writes(&["file", "new", "~/listed/file"]), &[read("file"), write("~/tmp/file")], |run| {
            read_only(run).env("BRANT_SANDBOX_WRITABLE", "~/listed")
        });
        user.check(&writes(&["file", "new", "~/.ssh/config"]), &[write("~/other")], |run| {
            read_only(run).env("TMPDIR", user.home.path(""))
        });
        assert_eq!(user.outside("ls -A; cat file"), "file\nold\n");
    }
}

#[test]
fn credentials_and_listed_paths_are_hidden() {
    let own = [".config/brant/secrets.yaml", ".config/goose/secrets.yaml", ".local/share/brant/sessions/notes"];
    let files = [&own[..], &[".ssh/id_ed25519", ".aws/credentials", ".netrc", "private/a", "work/.env"]].concat();
    for user in User::each() {
        files.iter().for_each(|file| _ = user.home.write(file, "# SECRET"));
        // A variable adds to this list, and does not replace it.
        user.home.write(".config/brant/config.yaml", "sandbox_hidden: [.env]");
        user.home.write(".config/brant/skills/a/SKILL.md", "---\nname: a\ndescription: b\n---\nc");
        user.home.write("work/AGENTS.md", "See @.env");
        user.outside("ln -s ../.ssh/id_ed25519 key; ln -s ../private folder");
        let mut refused: Vec<_> =
            files.iter().flat_map(|file| [sh(format!("cat ~/{file}")), read(&format!("~/{file}"))]).collect();
        refused.extend([read("key"), read("folder/a"), sh("mv .env moved"), write(".env")]);
        user.check(&refused, &[read("~/.config/brant/skills/a/SKILL.md")], |run| {
            run.env("BRANT_SANDBOX_HIDDEN", "~/private")
        });

        let sly =
            "cat key folder/a /proc/*/root$HOME/.netrc; ln .env hard; cat hard; grep -r SECRE[T] ~/.[a-z]* . ; ls /dev";
        let model = Model::script([shell(sly), text("done")]);
        user.run(&model, &["--sandbox", "workspace"]).env("BRANT_SANDBOX_HIDDEN", "~/private").ok();
        let request = model.last().json().to_string();
        assert!(request.contains("urandom") && !request.contains("SECRET"), "{request}");
    }
}

#[test]
fn the_credentials_of_registries_databases_and_other_agents_are_hidden() {
    let files = [
        ".npmrc",
        ".pgpass",
        ".cargo/credentials",
        ".config/git/credentials",
        ".cache/huggingface/token",
        ".codex/auth.json",
        ".claude/.credentials.json",
        ".m2/settings.xml",
        ".gem/credentials",
        ".bash_history",
        "moved/token",
    ];
    let user = User::current();
    let mut script = String::from("cat ~/.cargo/config.toml");
    for file in files {
        user.home.write(file, "SECRET");
        script += &format!(" ~/{file}");
    }
    user.home.write(".cargo/config.toml", "ordinary");
    user.home.write("work/show.sh", script);
    let result = user.results(&[sh("sh show.sh")], |run| run.env("HF_HOME", user.home.path("moved"))).concat();
    assert!(result.contains("ordinary") && !result.contains("SECRET"), "{result}");
}

#[test]
fn a_link_in_a_hidden_folder_leads_nowhere() {
    let user = User::current();
    user.home.write("dotfiles/key", "SECRET");
    user.outside("mkdir ~/.ssh; ln -s ../dotfiles/key ~/.ssh/id_ed25519");
    let results = user.results(&[sh("cat ~/.ssh/id_ed25519"), read("~/.ssh/id_ed25519")], |run| run);
    assert!(results.len() == 2 && !results.concat().contains("SECRET"), "{results:?}");
}

#[test]
fn a_submodule_is_protected_with_its_objects_moved_aside() {
    let user = User::current();
    user.outside("git init -q; mkdir -p .git/modules/sub/moved; touch .git/modules/sub/config");
    user.check(&[write(".git/modules/sub/config"), write(".git/modules/sub/hooks/pre-commit")], &[], |run| run);
}

#[test]
fn a_submodule_is_protected_whatever_was_done_to_the_folders_above_it() {
    let submodules = [
        ".git/modules/a/objects",
        ".git/modules/a/objects/modules/b/c",
        ".git/modules/closed/d",
        ".git/worktrees/linked/modules/e",
    ];
    for user in User::each() {
        user.outside(&format!("git init -q; for it in {}; do git init -q --bare $it; done", submodules.join(" ")));
        let disguise = "cd .git/modules; touch config a/config a/objects/modules/b/config; chmod 311 closed";
        // A branch of that name is no config.
        let branch = sh("cd .git/modules/a/objects; printf '%040d\\n' 1 > refs/heads/config
             mkdir -p logs/refs/heads; : > logs/refs/heads/config");
        user.check(&[], &[sh(disguise), branch.clone()], |run| run);
        let files = submodules.map(|it| [format!("{it}/config"), format!("{it}/hooks/pre-commit")]);
        let refused: Vec<_> = files.as_flattened().iter().map(|file| write(file)).collect();
        user.check(&refused, &[branch], |run| run);
        user.outside("chmod 755 .git/modules/closed");
    }
}

#[test]
fn what_would_run_later_is_protected() {
    let present =
        [".git/config", ".git/hooks/pre-commit", ".git/modules/a/b/config", ".brant/x", ".agents/x", "real/x"];
    let own = ["~/.config/brant/config.yaml", "~/.config/goose/config.yaml", "~/.local/share/brant/plugins/x"];
    for user in User::each() {
        user.outside(&format!(
            "{REPOSITORY}; mkdir -p .brant real .git/modules/a; git init -q --bare .git/modules/a/b; ln -s real .agents
             touch ~/.bashrc"
        ));
        let mut refused =
            writes(&[&present[..], &own, &["~/.bashrc", "~/.ssh/authorized_keys", "~/.agents/x"]].concat());
        user.outside("mkdir .claude; echo {} > .claude/settings.json");
        let moves = [
            "rm .claude/settings.json",
            "mv .git old",
            "mv .git/hooks old",
            "mv .brant old",
            "rm .agents",
            "mv ~/.config ~/old",
            "mv ~/work ~/old",
        ];
        refused.extend(moves.into_iter().chain(["git config core.fsmonitor changed"]).map(sh));
        user.check(&refused, &[write("~/other"), write(".git/description")], |run| {
            run.env("BRANT_SANDBOX_WRITABLE", "~")
        });
        assert_unchanged(&user, ".git/config .git/hooks .git/modules .brant real ~/.bashrc ~/.local");
        assert!(!user.home.path(".config/brant").exists());

        let results = user.results(&[sh("echo ../real > .git/commondir")], |run| run);
        assert_contains(&results[0], if is_supervised() { "Read-only file system" } else { "the sandbox removed" });
        assert!(!user.home.path("work/.git/commondir").exists());
    }
}

#[test]
fn what_does_not_exist_yet_cannot_be_made_and_leaves_no_trace() {
    for user in User::each() {
        let mut refused = writes(&[".git/config", ".git/hooks/pre-commit", ".brant/config.yaml", ".agents/x"]);
        refused.extend(writes(&[".claude/settings.json"]));
        refused.extend(["rmdir .brant", "git init", "ln -s ~/tmp .agents", "mv -T $(mktemp -d) .git"].map(sh));
        // Only one has a placeholder to move, and only the other could be fooled by a folder that ignores case.
        refused.push(sh(if is_supervised() { "mkdir .BRANT" } else { "mv .git old" }));
        user.check(&refused, &[], |run| run);
        assert_eq!(user.outside("ls -A"), "");

        user.outside(&format!("{REPOSITORY}; rm -r .git/hooks; git commit -q --allow-empty -m first"));
        let tidy = sh("touch a && git stash -u && git clean -fd && test -z \"$(git status --porcelain)\"");
        user.check(&writes(&[".git/hooks/pre-commit"]), &[tidy], |run| run);
        assert_eq!(user.outside("ls -A; test ! -e .git/hooks"), ".git\n");
    }
}

#[test]
fn protection_follows_what_the_user_does_meanwhile() {
    let user = std::sync::Arc::new(User::current());
    let outside = user.clone();
    let steps = [
        ("true", "mkdir -p .brant; echo changed > .brant/x"),
        (REPOSITORY, "echo changed >> .git/config; git commit --allow-empty -m first"),
        ("git config user.name Other", "echo changed >> .git/config"),
        ("test ! -e .brant || rmdir .brant", "mkdir -p .brant; echo changed > .brant/x"),
        ("mkdir ~/.aws; echo SECRET > ~/.aws/credentials", "cat ~/.aws/credentials"),
    ];
    let model = Model::new(move |index, _| {
        let Some((meanwhile, command)) = steps.get(index) else { return text("done") };
        if index == 0 {
            // Another session in this folder comes and goes.
            outside.check(&writes(&[".brant/x"]), &[], |run| run);
        }
        outside.outside(meanwhile);
        shell(command)
    });
    user.run(&model, &["--sandbox", "workspace"]).ok();
    let results = model.last().tool_results();
    assert!(results.len() == 5 && results.iter().all(|it| it.contains("[Sandbox: ")), "{results:#?}");
    assert_unchanged(&user, ".");
    assert_eq!(user.outside("git log --format=%s; ls -A; find .git -maxdepth 0 -perm -1000"), "first\n.git\n");
}

#[test]
fn a_command_that_already_runs_finds_a_replaced_file_protected_again() {
    let user = User::current();
    user.outside(REPOSITORY);
    let command =
        "touch started; until grep -q Other .git/config && ! test -w .git/config; do sleep 0.01; done; echo held";
    let model = Model::script([shell(command), text("done")]);
    let child = user.run(&model, &["--sandbox", "workspace"]).spawn();
    wait_until("the command runs", || user.home.path("work/started").exists());
    user.outside("git config user.name Other");
    crate::support::Output::of(child).expect(0);
    assert_eq!(model.last().tool_results(), ["held\n"]);
}

#[test]
fn a_link_in_the_workspace_does_not_widen_a_listed_folder() {
    let user = User::current();
    user.outside("ln -s .. cache");
    let run = user.run(&Model::script([]), &["--sandbox", "workspace"]);
    run.env("BRANT_SANDBOX_WRITABLE", "cache").fails(1, "work by a link; if you mean");
}

#[test]
fn a_build_and_a_commit_succeed() {
    let sysroot = succeed(Command::new("rustc").args(["--print", "sysroot"]));
    let tools = Path::new(sysroot.lines().next().unwrap()).join("bin");
    for user in User::each() {
        user.home.write("work/Cargo.toml", "[package]\nname = 'hello'\nedition = '2021'\n[workspace]");
        user.home.write("work/src/main.rs", "fn main() { println!(\"built\") }");
        user.outside(REPOSITORY);
        let mut steps = vec![sh("git add -A && git commit -qm first")];
        // root's own toolchain may be out of another user's reach.
        let has_cargo = user.outside(&format!("test -x '{}/cargo' && echo yes || true", tools.display())) == "yes\n";
        let build = format!("PATH='{}':$PATH cargo build", tools.display());
        steps.extend(has_cargo.then(|| ("shell", json!({"command": build, "timeout_secs": 300}))));
        user.check(&[], &steps, |run| run);
        assert_eq!(user.outside("git log --format=%s"), "first\n");
        if has_cargo || user.id.is_none() {
            assert_eq!(user.outside("target/debug/hello"), "built\n");
        }
    }
}
