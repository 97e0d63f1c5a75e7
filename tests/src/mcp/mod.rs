//! MCP: servers as extensions, and `mcp NAME`. The official suite and real servers are in `tests/mcp`.

mod fixture;
mod remote;
mod serve;
#[cfg(unix)]
mod stdio;
