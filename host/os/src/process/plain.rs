//! The plain environment: what a program may need to run, without the user's tokens.

use std::ffi::OsStr;

#[rustfmt::skip]
const NAMES: &[&str] = &[
    // The user and the system
    "HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER", "TEMP", "TMP", "TMPDIR", "LANG", "LANGUAGE", "LOCALE_ARCHIVE",
    "TZ", "TZDIR", "LD_LIBRARY_PATH", "NIX_LD", "NIX_LD_LIBRARY_PATH", "__CF_USER_TEXT_ENCODING",
    // A server may open a browser
    "BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY",
    // The network
    "ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY",
    "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA",
    "NPM_CONFIG_CAFILE", "PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE", "UV_NATIVE_TLS",
    // Where runtimes are
    "ASDF_DATA_DIR", "ASDF_DIR", "CARGO_HOME", "CONDA_PREFIX", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH", "GOPATH", "GOROOT",
    "JAVA_HOME", "MISE_DATA_DIR", "NODE_PATH", "NPM_CONFIG_CACHE", "NPM_CONFIG_PREFIX", "NVM_DIR", "PYENV_ROOT",
    "PYENV_VERSION", "PYTHONHOME", "PYTHONPATH", "RUSTUP_HOME", "UV_CACHE_DIR", "VIRTUAL_ENV", "VOLTA_HOME",
    // Many servers are started with `docker run`
    "CONTAINER_HOST", "DOCKER_CERT_PATH", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_HOST", "DOCKER_TLS_VERIFY",
    // Windows
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
    "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "USERDOMAIN", "USERNAME", "USERPROFILE", "WINDIR",
];

const PREFIXES: [&str; 2] = ["LC_", "XDG_"];

/// Where `npx`, `uvx` and their like fetch a server. Such an address may hold a token, and is then kept back.
const MIRRORS: [&str; 5] = ["GOPROXY", "NPM_CONFIG_REGISTRY", "PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"];

pub fn is_inherited(name: &OsStr, value: &OsStr) -> bool {
    // Proxies and npm's settings are read in either case.
    let name = name.to_string_lossy().to_ascii_uppercase();
    if MIRRORS.contains(&name.as_str()) {
        return !value.as_encoded_bytes().contains(&b'@');
    }
    NAMES.contains(&name.as_str()) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
