//! The formula. Homebrew itself is not run: Ruby reads the formula with a stand-in for its class.

use super::*;

const PRINT_FIELDS: &str = r#"
class Formula
  def self.test; end
  def self.method_missing(name, value = nil)
    puts [name, value].compact.join(' ')
    yield if block_given?
  end
end
load ARGV[0]
puts Formula.subclasses.map(&:name)
"#;

#[test]
#[ignore = "needs ruby"]
fn a_formula_points_to_each_platforms_archive_and_keeps_a_brands_text() {
    let home = Home::new();
    for (version, platform) in [("1.0.0-rc.1", "macos-x86_64"), ("1.0.0", "linux-x86_64"), ("1.0.0", "macos-aarch64")] {
        build(&home, &format!("version: {version}{AWKWARD}"), platform, &["--package", "brew"]).ok();
    }
    let fields =
        |file: &str| succeed(Command::new("ruby").args(["-e", PRINT_FIELDS]).arg(home.path("work/site").join(file)));
    let download = |platform: &str| {
        let file = format!("acme-1.0.0-{platform}.tar.gz");
        let sum = succeed(Command::new("shasum").args(["-a", "256"]).arg(home.path("work/site").join(&file)));
        format!("url https://example.com/it's/#{{exit}}/{file}\nsha256 {}", &sum[..64])
    };
    let expected = [
        "desc Does `work` %{name} #{exit} '\\ Essential: yes",
        "homepage https://example.com/it's/#{exit}",
        "version 1.0.0\nlicense Apache-2.0",
        "on_macos\non_arm",
        &download("macos-aarch64"),
        "on_linux\non_intel",
        &download("linux-x86_64"),
        "Acme\n",
    ];
    assert_eq!(fields("acme.rb"), expected.join("\n"));
    assert!(fields("acme-canary.rb").ends_with("\nAcmeCanary\n"));
}
