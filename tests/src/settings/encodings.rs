//! A config is read, and written back, as its author saved it.

use crate::support::Home;

const CONFIG: &str = ".config/brant/config.yaml";

#[test]
fn a_change_keeps_the_encoding_and_line_endings() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let cases: [(&[u8], &[u8]); 4] = [
        (b"greeting: caf\xe9\nmax_turns: 1\n", b"greeting: caf\xe9\nmax_turns: 2\n"),
        (b"\xef\xbb\xbfgreeting: caf\xc3\xa9\nmax_turns: 1\n", b"\xef\xbb\xbfgreeting: caf\xc3\xa9\nmax_turns: 2\n"),
        (b"greeting: caf\xc3\xa9\nmax_turns: 1\r\n", b"greeting: caf\xc3\xa9\nmax_turns: 2\r\n"),
        (&utf16("\u{feff}greeting: café\r\nmax_turns: 1\r\n"), &utf16("\u{feff}greeting: café\r\nmax_turns: 2\r\n")),
    ];
    for (before, after) in cases {
        let home = Home::new();
        let path = home.write(CONFIG, before);
        home.brant(&["config", "set", "max_turns", "2"]).ok();
        assert_eq!(std::fs::read(path).unwrap(), after);
        assert_eq!(home.brant(&["config", "get", "greeting"]).ok().stdout, "café\n");
    }
}

#[test]
fn brackets_in_text_and_comments_are_no_nesting() {
    let escapes = r"\e[31m{".repeat(300);
    for value in [format!("'{escapes}'"), format!("|-\n  {escapes}"), format!("{escapes} # {escapes}")] {
        let home = Home::new();
        home.write(CONFIG, format!("colours: {value}\nother: \"{}\"\n", "[".repeat(300)));
        assert_eq!(home.brant(&["config", "get", "colours"]).ok().stdout.trim_end(), escapes);
    }
}
