//! MCP: servers as extensions, and `mcp NAME`. The official suite and real servers are in `tests/mcp`.

#[cfg(unix)]
mod container;
pub mod fixture;
mod flaws;
mod protocol;
pub mod remote;
mod serve;
mod stdio;
