//! Telling a secret from what only looks like one, by its name and by its value.

use std::path::Path;

/// Shorter values turn up in ordinary text too often to be masked wherever they stand.
pub const SHORTEST_ANYWHERE: usize = 8;
const SHORTEST_IN_PLACE: usize = 4;
const LONGEST_WORD: usize = 14;
const LONGEST_IDENTIFIER: usize = 20;
/// Nobody types a word with digits that is this long.
const LONG_RUN: usize = 28;

const SECRET_ENDINGS: &str =
    "KEY TOKEN SECRET PASSWORD PASSWD PASS PASSPHRASE AUTH AUTHORIZATION COOKIE CREDENTIAL CREDENTIALS";
/// These count only as the last of several words: `PWD` alone is a folder.
const SECRET_LAST_WORDS: &str = "PAT PW PWD SALT";
/// These count anywhere, as in `SECRET_KEY_BASE` or `API_KEY_2`.
const SECRET_WORDS: &str = "APIKEY KEY PASSPHRASE PASSWD PASSWORD SECRET SECRETS TOKEN";
/// A name that ends in one of these says something about a secret, and holds none.
const ABOUT_A_SECRET: &str = "ALGORITHM ARN CMD COMMAND DIR ENABLED ENDPOINT ENV EXPIRATION EXPIRES EXPIRY FILE FORMAT \
    HEADER HOST ID IN LENGTH LIMIT METHOD MODE NAME PATH PREFIX SCOPE SCOPES SECONDS SIZE TTL TYPE URI URL USER \
    USERNAME VERSION";
/// Code has many keys and tokens that are none, such as `STORAGE_KEY`. These endings leave no doubt.
const SURE_ENDINGS: &str =
    "ACCESS_KEY API_KEY APIKEY PASSPHRASE PASSWD PASSWORD PRIVATE_KEY SECRET SECRET_KEY TOKEN _PASS _PWD";
/// Keys that open nothing.
const PLAIN_KEYS: &str = "CACHE FOREIGN IDEMPOTENCY PARTITION PRIMARY PROJECT PUBLIC PUBLISHABLE ROUTING SORT";

/// What people put where no key is needed, and the passwords that software comes with.
const STAND_INS: &str = "admin anything bearer change-me change_me changeit changeme default disabled dummy empty \
    enabled example false guest lm-studio lmstudio local localhost minioadmin mysql no-key no-key-required none \
    not-needed not-required not_needed null ollama pass password placeholder postgres postgresql rabbitmq redis \
    replace-me required root secret sk-no-key-required string test token true undefined unused user";

/// The starts of tokens that their issuers have made recognisable.
const TOKEN_STARTS: &str = "dckr_pat_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glpat- hf_ npm_ pypi- rk_live_ sk-ant- \
    sk-or- sk-proj- sk_live_ xoxb- xoxp-";
const SHORTEST_TOKEN: usize = 24;

/// Where a value is masked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secrecy {
    /// It is a stand-in, a reference or a path.
    Nowhere,
    /// It is short or may be a word, so only where it stands as a secret: after its name, or in an address.
    InPlace,
    Anywhere,
}

impl Secrecy {
    pub fn of(value: &str) -> Self {
        let is_small_number = value.len() < SHORTEST_ANYWHERE && value.bytes().all(|byte| byte.is_ascii_digit());
        if value.len() < SHORTEST_IN_PLACE || is_small_number || is_stand_in(value) || is_reference(value) {
            Self::Nowhere
        } else if value.len() < SHORTEST_ANYWHERE || may_be_a_word(value) || may_be_a_name_in_code(value) {
            Self::InPlace
        } else {
            Self::Anywhere
        }
    }
}

/// Whether a variable, header, setting or flag of this name is likely to hold a secret.
pub fn suggests_secret(name: &str) -> bool {
    let name = name.to_uppercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let Some((last, before)) = words.split_last() else { return false };
    if *last == "KEY" && before.last().is_some_and(|kind| lists(PLAIN_KEYS, kind)) {
        return false;
    }
    if SECRET_ENDINGS.split(' ').any(|ending| last.ends_with(ending)) {
        return true;
    }
    if !before.is_empty() && lists(SECRET_LAST_WORDS, last) {
        return true;
    }
    !lists(ABOUT_A_SECRET, last) && words.iter().any(|word| lists(SECRET_WORDS, word))
}

/// Whether a variable of this name holds a secret, wherever it is seen.
pub fn surely_names_secret(name: &str) -> bool {
    SURE_ENDINGS.split_ascii_whitespace().any(|ending| name.ends_with(ending))
}

/// Whether letters and digits are jumbled in a value as in no name, such as `cl100k_base` or `TestBase64Encode`.
pub fn looks_random(value: &str) -> bool {
    let is_switch = |pair: &&[u8]| pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic);
    let switches = value.as_bytes().windows(2).filter(is_switch).count();
    let has_long_run = value.split(|c: char| !c.is_ascii_alphanumeric()).any(|run| run.len() >= LONG_RUN);
    looks_generated(value) && (switches >= 3 || has_long_run)
}

/// Whether a value has the mix of letters and digits that a generated one has, and a name in code seldom does.
pub fn looks_generated(value: &str) -> bool {
    value.len() >= SHORTEST_ANYWHERE
        && value.contains(|c: char| c.is_ascii_digit())
        && value.contains(|c: char| c.is_ascii_alphabetic())
}

/// Whether a word says by itself that it is a token.
pub fn is_issued_token(word: &str) -> bool {
    word.len() >= SHORTEST_TOKEN
        && TOKEN_STARTS.split_ascii_whitespace().any(|start| word.starts_with(start))
        && looks_generated(word)
        && word.contains(|c: char| c.is_ascii_uppercase())
}

fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_blanked_out = lower.trim_start_matches("sk-").chars().all(|c| matches!(c, 'x' | '*' | '.' | '-' | '0'));
    let is_prompt = lower.starts_with("your") && !looks_generated(value);
    lists(STAND_INS, &lower) || is_blanked_out || is_prompt || lower.contains("[redacted")
}

/// Whether it only says where the secret is: a variable, a template's blank, a command or a file.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let brackets = [("#{", "}"), ("`", "`"), ("{", "}"), ("<", ">"), ("%(", "s"), ("%", "%")];
    // Base64 can start with a slash too.
    let is_absolute = value.starts_with('/') && (!looks_generated(value) || Path::new(value).exists());
    let is_path = is_absolute || ["~/", "./", "../"].iter().any(|start| value.starts_with(start));
    value.strip_prefix('$').is_some_and(|name| is_variable(name) || is_name(name))
        || brackets.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || (is_variable(value) && is_name(value) && value.contains('_'))
        || ["${", "$("].iter().any(|start| value.contains(start))
        || is_path
}

fn may_be_a_word(value: &str) -> bool {
    let lower = value.to_lowercase();
    let says_so = ["secret", "pass", "token", "key"].iter().any(|part| lower.contains(part));
    value.len() <= LONGEST_WORD
        && value.starts_with(|c: char| c.is_ascii_alphabetic())
        && value.chars().skip(1).all(|c| c.is_ascii_lowercase())
        && !says_so
}

fn may_be_a_name_in_code(value: &str) -> bool {
    value.len() <= LONGEST_IDENTIFIER
        && value.contains('_')
        && value.chars().all(|c| c.is_ascii_lowercase() || c == '_')
}

#[test]
fn names_that_suggest_a_secret() {
    let secret = "GITHUB_TOKEN PGPASSWORD MYSQL_PWD SECRET_KEY_BASE API_KEY_2 GH_PAT --api-key Authorization apiKey";
    let plain = "PWD OLDPWD SSH_AUTH_SOCK MAX_TOKENS TOKEN_URL API_KEY_FILE AWS_ACCESS_KEY_ID SORT_KEY GIT_AUTHOR_NAME";
    assert_eq!(secret.split(' ').find(|name| !suggests_secret(name)), None);
    assert_eq!(plain.split(' ').find(|name| suggests_secret(name)), None);
}
