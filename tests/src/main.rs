//! Black-box tests: the real binary and real plugin files, against servers on loopback.
#![allow(dead_code)]

mod abi;
mod authoring;
mod compaction;
mod conformance;
mod cost;
#[cfg(unix)]
mod developer;
#[cfg(unix)]
mod distribution;
mod examples;
#[cfg(unix)]
mod gate;
mod headless;
mod interruption;
mod local;
mod mcp;
mod modes;
mod openai;
mod platform;
mod plugin;
mod policy;
mod prompt;
mod retries;
#[cfg(target_os = "linux")]
mod sandbox;
mod session_commands;
mod settings;
#[cfg(unix)]
mod setup;
mod support;
#[cfg(unix)]
mod terminal;
mod vendors;
