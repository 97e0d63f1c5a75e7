//! Nothing that a user of `acme` or its gateway sees names another product.

use super::*;

/// Names of the ABI and the SDK, and keys of file formats.
const EXEMPT: [&str; 9] =
    ["__brant", "`.brant`", "brant.h", "brant-sdk", "brant-abi", "brant-core", "brant_", "reads_goose", "goose_mode"];

#[derive(Default)]
struct Leaks(Vec<String>);

impl Leaks {
    fn scan(&mut self, place: impl std::fmt::Debug, text: &str) {
        let header = String::from_utf8(read(repository().join("sdk/include/brant.h"))).unwrap();
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "_.-`".contains(c);
        for word in text.split(|c| !is_in_word(c)) {
            let is_macro = word.contains("BRANT_") && header.contains(word.trim_matches(['`', '.']));
            let left = EXEMPT.iter().fold(word.to_owned(), |word, exempt| word.replace(exempt, "")).to_lowercase();
            if !is_macro && (left.contains("brant") || left.contains("goose")) {
                self.0.push(format!("{place:?}: {word}"));
            }
        }
    }

    /// Of a program or a library, only the name counts.
    fn scan_files(&mut self, dir: &Path) {
        for path in files_under(dir) {
            let name = path.strip_prefix(dir).unwrap().to_str().unwrap();
            self.scan(name, name);
            let is_code = name.starts_with("bin/")
                || path.extension().is_some_and(|it| it == "so" || it == "dylib" || it == "gz");
            if !is_code && !name.contains("licenses/") {
                self.scan(name, &String::from_utf8_lossy(&read(&path)));
            }
        }
    }

    /// A command's help, and that of all below it. Gives the number of pages.
    fn scan_help(&mut self, user: &Home, command: &[&str]) -> usize {
        let help = acme(user, &[command, &["--help"]].concat()).ok().stdout;
        self.scan(command, &help);
        let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        let names =
            rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next()).filter(|it| !matches!(*it, "" | "help"));
        1 + names.map(|name| self.scan_help(user, &[command, &[name]].concat())).sum::<usize>()
    }
}

#[test]
fn help_errors_files_and_requests_name_only_the_brand() {
    let shared = Acme::shared();
    let user = shared.user();
    let mut leaks = Leaks::default();
    assert!(leaks.scan_help(&user, &[]) > 30);
    user.write("work/junk", "{");
    for (status, line) in [
        (0, "--version"),
        (0, "run -t hello"),
        (0, "run -t Look --output-format json"),
        (0, "run -t hello --output-format stream-json --resume"),
        (0, "info --verbose"),
        (0, "config set max_turns 5"),
        (0, "session list --format json"),
        (0, "plugin list"),
        (0, "plugin list --format json"),
        (0, "plugin inspect developer"),
        (0, "plugin keygen"),
        (0, "completion zsh"),
        (0, "brand new other"),
        (0, "brand check other"),
        (1, "run -t hello --provider openai"),
        (1, "run -t hello --model other"),
        (1, "run -t hello --with-builtin missing"),
        (1, "config set gateway_host elsewhere"),
        (1, "config set mode wrong"),
        (1, "session import"),
        (1, "session import junk"),
        (1, "plugin install junk"),
        (1, "plugin remove missing"),
        (1, "update --rollback"),
        (2, "frobnicate"),
        (2, "run --frobnicate"),
    ] {
        let output = acme(&user, &line.split(' ').collect::<Vec<_>>()).output().expect(status);
        leaks.scan(line, &(output.stdout + &output.stderr));
    }
    let output =
        acme(&user, &["run", "-t", "hello"]).without("GATEWAY_TOKEN").fails(1, "acme secret set GATEWAY_TOKEN");
    leaks.scan("no token", &output.stderr);
    for request in shared.gateway.requests() {
        leaks.scan("a request", &format!("{:?} {}", request.headers, request.json()));
    }
    leaks.scan_files(&user.path(""));
    leaks.scan_files(&shared.home.path("moved"));
    assert_eq!(leaks.0, [""; 0]);
}
