//! Black-box tests: the real binary and real plugin files, against servers on loopback.
#![allow(dead_code)]

mod abi;
mod conformance;
mod support;
