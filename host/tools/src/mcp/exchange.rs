//! A request that a server may answer by asking for more, from the user or just more time.

use std::time::{Duration, Instant};

use brant_sdk::service::Progress;
use brant_sdk::{Context, Error, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::connection::Patience;
use super::failure::{Cause, Failure};
use super::server::{Server, parse};

/// Limit: an MCP server's requests for more input in one call. Past it: the call fails.
const MAX_ROUNDS: usize = 10;
/// Between tries, for a server that needs nothing but time.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

enum Reply {
    Result(Value),
    /// The user must first visit these pages. Each is the `params` of an elicitation.
    Visits(Vec<Value>, Error),
}

impl Server {
    /// Makes a request, and makes it again for as long as the server asks for that.
    pub fn exchange<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
        patience: Patience,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<T> {
        let mut request = params.clone();
        let mut rounds = 0;
        let mut waiting_since = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            let reply = self.attempt(patience, |connection| {
                match connection.request(method, &request, patience, on_progress) {
                    Err(Failure { cause: Cause::Visits(pages), error }) => Ok(Reply::Visits(pages, error)),
                    other => other.map(Reply::Result),
                }
            })?;
            match reply {
                Reply::Result(result) if result["resultType"] != "input_required" => {
                    return parse(result).context("the server's answer is not valid");
                }
                Reply::Result(result) => {
                    request = params.clone();
                    if let Some(state) = result.get("requestState") {
                        request["requestState"] = state.clone();
                    }
                    let Some(questions) = result["inputRequests"].as_object().filter(|it| !it.is_empty()) else {
                        if waiting_since.elapsed() >= patience.limit {
                            return Err(patience.run_out());
                        }
                        patience.cancel.sleep(pause)?;
                        pause = LONGEST_PAUSE.min(pause * 2);
                        continue;
                    };
                    request["inputResponses"] = self.answer(questions, patience)?.into();
                }
                Reply::Visits(pages, refusal) => self.visit(&pages, &refusal, patience)?,
            }
            rounds += 1;
            if rounds == MAX_ROUNDS {
                return Err(Error::other(format_args!("the server asked for more input {MAX_ROUNDS} times")));
            }
            waiting_since = Instant::now();
        }
    }

    fn answer(&self, questions: &Map<String, Value>, patience: Patience) -> Result<Map<String, Value>> {
        let mut answers = Map::new();
        for (name, question) in questions {
            if question["method"] != "elicitation/create" {
                return Err(Error::other(format_args!(
                    "the server needs {}, which is not offered",
                    question["method"]
                )));
            }
            answers.insert(name.clone(), self.peer.elicit(&question["params"], patience.cancel)?);
        }
        Ok(answers)
    }

    /// Returns once the user has been to every page. Otherwise it fails, with the address for them to visit later.
    fn visit(&self, pages: &[Value], refusal: &Error, patience: Patience) -> Result<()> {
        for page in pages {
            let is_opened = self.peer.elicit(page, patience.cancel)?["action"] == "accept";
            if !is_opened || !self.peer.confirm("Go on, once you have finished in your browser?", patience.cancel) {
                patience.cancel.check()?;
                let url = page["url"].as_str().unwrap_or_default();
                self.peer.warn(format_args!("{} Visit {url}", page["message"].as_str().unwrap_or_default()));
                return Err(Error::denied(format_args!("{refusal}. The user must first visit {url}")));
            }
        }
        Ok(())
    }
}
