//! Where other programs keep a user's credentials. The sandbox hides these places, and the gate asks before a read.

use std::env;
use std::path::{Path, PathBuf};

/// Files and folders in the home folder.
const AT_HOME: &[&str] = &[
    // Keys and password stores.
    ".ssh",
    ".gnupg",
    ".password-store",
    ".local/share/keyrings",
    ".local/share/kwalletd",
    "Library/Keychains",
    ".config/sops/age",
    ".config/op",
    ".netrc",
    // Clouds and clusters.
    ".aws",
    ".azure",
    ".config/gcloud",
    ".config/doctl",
    ".config/rclone",
    ".oci",
    ".kube",
    ".docker",
    ".config/containers/auth.json",
    ".databrickscfg",
    ".s3cfg",
    ".terraform.d/credentials.tfrc.json",
    ".terraformrc",
    ".vault-token",
    // Code hosts.
    ".config/gh",
    ".config/glab-cli",
    ".config/git/credentials",
    ".git-credentials",
    // Package registries.
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".composer/auth.json",
    ".config/composer/auth.json",
    ".config/pypoetry/auth.toml",
    ".gem/credentials",
    ".local/share/gem/credentials",
    ".gradle/gradle.properties",
    ".m2/settings.xml",
    ".m2/settings-security.xml",
    ".npmrc",
    ".yarnrc.yml",
    ".pypirc",
    // Databases.
    ".my.cnf",
    ".mylogin.cnf",
    ".pgpass",
    // Models and other agents.
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".huggingface/token",
    ".claude/.credentials.json",
    ".claude.json",
    ".codex/auth.json",
    ".config/github-copilot",
    ".gemini/oauth_creds.json",
    ".local/share/opencode/auth.json",
    // People type secrets at a prompt.
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".mysql_history",
    ".psql_history",
    ".python_history",
];

/// The variables that move them, each with the part of that place which holds the credentials.
const BY_VARIABLE: &[(&str, &str)] = &[
    ("AWS_SHARED_CREDENTIALS_FILE", ""),
    ("AZURE_CONFIG_DIR", ""),
    ("CARGO_HOME", "credentials"),
    ("CARGO_HOME", "credentials.toml"),
    ("CLAUDE_CONFIG_DIR", ".credentials.json"),
    ("CLOUDSDK_CONFIG", ""),
    ("CODEX_HOME", "auth.json"),
    ("DOCKER_CONFIG", "config.json"),
    ("GH_CONFIG_DIR", ""),
    ("GNUPGHOME", ""),
    ("GOOGLE_APPLICATION_CREDENTIALS", ""),
    ("HF_HOME", "token"),
    ("HF_HOME", "stored_tokens"),
    ("KUBECONFIG", ""),
    ("NPM_CONFIG_USERCONFIG", ""),
    ("PGPASSFILE", ""),
];

/// Every such place, whether or not it exists.
pub fn places(home: &Path) -> Vec<PathBuf> {
    let mut places: Vec<_> = AT_HOME.iter().map(|name| home.join(name)).collect();
    if let Some(config) = env::var_os("XDG_CONFIG_HOME") {
        let in_config = AT_HOME.iter().filter_map(|name| name.strip_prefix(".config/"));
        places.extend(in_config.map(|name| Path::new(&config).join(name)));
    }
    for (variable, part) in BY_VARIABLE {
        let Some(value) = env::var_os(variable) else { continue };
        for place in env::split_paths(&value) {
            places.push(if part.is_empty() { place } else { place.join(part) });
        }
    }
    places.retain(|place| place.is_absolute());
    places
}
