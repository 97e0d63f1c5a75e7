//! Single sign-on, live policy and a brand's own files. `tests/oidc` walks the example brand with a real issuer.

mod company;
mod live_policy;
mod own_files;
mod publishing;
mod single_sign_on;
mod versions;
