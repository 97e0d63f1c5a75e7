//! Data of any size, kept in Temporal under its hash.
//!
//! Each piece is the input of a workflow of its own, which does nothing, and is read from that one's first event.
//! Temporal allows only 2 MB in one payload.

use anyhow::{Context, Result, ensure};
use futures::TryStreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use temporalio_client::{Client, UntypedWorkflow, WorkflowIdConflictPolicy, WorkflowStartOptions};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{WorkflowContext, WorkflowResult};

use super::{connect, history};
use crate::job::hash;

/// In bytes of JSON. Quoting may double that, and still stays below the 256 kB at which a server warns.
pub const PIECE: usize = 120_000;

/// The hashes of the pieces.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parcel(Vec<String>);

impl Parcel {
    /// A piece that is there already is stored anew, so that it is kept for as long as its newest job.
    pub async fn put(client: &Client, queue: &str, value: &impl Serialize) -> Result<Self> {
        let text = serde_json::to_string(value)?;
        let (mut rest, mut hashes) = (text.as_str(), Vec::new());
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE));
            let hash = hash(piece);
            put_piece(client, queue, id(&hash), piece.into()).await?;
            hashes.push(hash);
            rest = after;
        }
        Ok(Self(hashes))
    }

    pub async fn get<T: DeserializeOwned>(&self, client: &Client) -> Result<T> {
        let mut text = String::new();
        for expected in &self.0 {
            text += &checked_piece(client, expected).await?;
        }
        Ok(serde_json::from_str(&text)?)
    }

    /// Starts the retention period of its pieces again.
    pub async fn renew(&self, client: &Client, queue: &str) -> Result<()> {
        for hash in &self.0 {
            put_piece(client, queue, id(hash), checked_piece(client, hash).await?).await?;
        }
        Ok(())
    }
}

pub async fn put_piece(client: &Client, queue: &str, id: String, piece: String) -> Result<()> {
    let options = WorkflowStartOptions::new(queue, id).id_conflict_policy(WorkflowIdConflictPolicy::UseExisting);
    client.start_workflow(ParcelWorkflow::run, piece, options.build()).await.map_err(connect::explain)?;
    Ok(())
}

pub async fn get_piece(client: &Client, id: String) -> Result<String> {
    let mut events = client.get_workflow_handle::<UntypedWorkflow>(id).fetch_history(Default::default());
    history::input(&events.try_next().await.map_err(history::explain)?.context("a history is empty")?)
}

async fn checked_piece(client: &Client, expected: &str) -> Result<String> {
    let piece = get_piece(client, id(expected)).await?;
    ensure!(hash(&piece) == expected, "{} does not hold what its hash says", id(expected));
    Ok(piece)
}

fn id(hash: &str) -> String {
    format!("fleet/data/{hash}")
}

#[workflow]
#[derive(Default)]
pub struct ParcelWorkflow;

#[workflow_methods]
impl ParcelWorkflow {
    #[run(name = "fleet.data.v1")]
    pub async fn run(_ctx: &mut WorkflowContext<Self>, _piece: String) -> WorkflowResult<()> {
        Ok(())
    }
}
