//! The AppArmor profile without which Ubuntu 24.04 and later give the sandbox no user namespaces.
//!
//! An AppArmor older than 4.0 cannot read it, and would fail at each boot. So it is shipped outside `/etc/apparmor.d`,
//! and the deb's scripts put it there only where it can be read.

use super::about::About;

/// By this line the scripts tell their copy from an administrator's own file.
const MARK: &str = "# The package replaces this file, unless this line is removed.";

pub fn path(about: &About) -> String {
    format!("usr/share/apparmor/extra-profiles/{}", about.brand.name)
}

/// `own` is the folder of the distribution.
pub fn profile(about: &About, own: &str) -> String {
    let name = &about.brand.name;
    format!(
        r"{MARK}
# It restricts nothing. It lets the sandbox for tools have user namespaces.
abi <abi/4.0>,

profile {name} /{own}/bin/{name} flags=(unconfined) {{
  userns,
  include if exists <local/{name}>
}}
"
    )
}

/// The sandbox works without the profile, so no failure here fails the installation.
pub fn after_install(about: &About) -> String {
    let name = &about.brand.name;
    let path = path(about);
    format!(
        r#"#!/bin/sh
set -e
folder="$DPKG_ROOT/etc/apparmor.d"
if [ "$1" = configure ] && [ -e "$folder/abi/4.0" ]; then
    if [ ! -e "$folder/{name}" ] || grep -qxF '{MARK}' "$folder/{name}"; then
        cp "$DPKG_ROOT/{path}" "$folder/{name}" || exit 0
        if [ -z "$DPKG_ROOT" ] && aa-enabled --quiet 2> /dev/null; then
            apparmor_parser --replace --skip-cache "$folder/{name}" || true
        fi
    fi
fi
"#
    )
}

pub fn after_removal(about: &About) -> String {
    let name = &about.brand.name;
    format!(
        r#"#!/bin/sh
set -e
profile="$DPKG_ROOT/etc/apparmor.d/{name}"
if [ "$1" = remove ] && grep -qsxF '{MARK}' "$profile"; then
    if [ -z "$DPKG_ROOT" ] && aa-enabled --quiet 2> /dev/null; then
        apparmor_parser --remove "$profile" || true
    fi
    rm -f "$profile"
fi
"#
    )
}
