//! Tests through the real host, the real plugin file and Temporal's dev server. `test.sh` runs them.
#![cfg(unix)]

mod both;
mod home;
mod input;
mod local;
mod model;
mod server;
mod temporal;
