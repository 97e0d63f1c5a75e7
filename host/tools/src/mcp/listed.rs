//! A server's tools, as it last listed them.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use brant_base::json_schema::Schema;
use brant_sdk::mcp::ToolInfo;
use serde_json::Value;
use tokio::task::AbortHandle;

/// The tools, as they were last listed.
#[derive(Default)]
pub struct Tools {
    pub infos: Vec<ToolInfo>,
    pub output_schemas: BTreeMap<String, Arc<OutputSchema>>,
    pub failures_in_a_row: u32,
    /// The timer that will mark them as stale.
    pub expiry: Option<AbortHandle>,
}

pub struct OutputSchema {
    pub source: Value,
    /// Most tools are never called. None if it is not valid, which is no fault of a result.
    pub compiled: OnceLock<Option<Schema>>,
}
