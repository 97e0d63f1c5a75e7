//! Black-box tests: the real binary and real plugin files, against servers on loopback.
#![allow(dead_code)]

mod abi;
#[cfg(unix)]
mod acp;
mod analyze;
#[cfg(unix)]
mod approvals;
mod audit;
mod authoring;
#[cfg(unix)]
mod branded_manual;
#[cfg(unix)]
mod claude_code;
mod compaction;
#[cfg(unix)]
mod computer;
mod conformance;
mod cost;
#[cfg(unix)]
mod detaching;
#[cfg(unix)]
mod developer;
#[cfg(unix)]
mod distribution;
#[cfg(unix)]
mod durability;
mod examples;
mod frozen;
#[cfg(unix)]
mod fuzz;
#[cfg(unix)]
mod gate;
mod guards;
#[cfg(unix)]
mod harness;
mod headless;
#[cfg(target_os = "linux")]
mod index;
mod interruption;
#[cfg(unix)]
mod layers;
#[cfg(unix)]
mod limits;
mod local;
mod log;
mod manual;
mod mcp;
#[cfg(unix)]
mod message_box;
#[cfg(target_os = "linux")]
mod middleware;
mod modes;
mod openai;
mod packages;
mod platform;
mod plugin;
mod policy;
mod prompt;
#[cfg(unix)]
mod recipes;
mod replay;
mod retries;
mod review;
mod rewind;
#[cfg(unix)]
mod rollout;
mod safety;
#[cfg(target_os = "linux")]
mod sandbox;
mod schedule;
mod session_commands;
mod settings;
#[cfg(unix)]
mod setup;
#[cfg(unix)]
mod sign_in;
mod support;
mod term;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod tutorial;
mod vendors;
#[cfg(unix)]
mod visual;
