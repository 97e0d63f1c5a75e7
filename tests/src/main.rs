//! Black-box tests: the real binary and real plugin files, against servers on loopback.
#![allow(dead_code)]
#![cfg_attr(not(target_os = "linux"), allow(unused_imports, reason = "for the tests that only Linux can run"))]

mod abi;
mod acp;
mod analyze;
mod approvals;
mod audit;
mod authoring;
#[cfg(target_os = "linux")]
mod backlog;
mod branded_manual;
mod claude_code;
mod compaction;
mod computer;
mod conformance;
mod cost;
#[cfg(unix)]
mod detaching;
mod developer;
mod distribution;
mod durability;
mod examples;
mod frozen;
mod fuzz;
mod gate;
mod guards;
#[cfg(target_os = "linux")]
mod guides;
mod harness;
mod headless;
mod index;
mod interruption;
mod layers;
mod limits;
mod links;
mod local;
mod log;
mod long_sessions;
mod mcp;
mod message_box;
mod middleware;
mod modes;
mod openai;
mod packages;
mod platform;
mod plugin;
mod policy;
mod prompt;
mod recipes;
mod references;
mod replay;
mod retries;
mod review;
mod rewind;
#[cfg(unix)]
mod rewind_scans;
mod rollout;
mod safety;
#[cfg(target_os = "linux")]
mod sandbox;
mod schedule;
mod session_commands;
mod settings;
mod setup;
mod shells;
mod sign_in;
mod storage;
mod support;
mod term;
mod terminal;
mod tutorial;
mod vendors;
mod visual;
