//! A cap on what one run may spend.

use std::sync::Arc;

use brant_base::Cancel;
use brant_sdk::{Error, Result};
use tokio::sync::watch;

/// Clones share what has been spent, so that a subagent draws on its parent's budget.
#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// In US dollars; none for no cap.
    limit: Option<f64>,
    account: Arc<watch::Sender<Account>>,
}

#[derive(Debug, Default)]
struct Account {
    spent: f64,
    /// The most that each request under way can cost.
    reserved: Vec<f64>,
}

/// A request's claim on the budget, until it is dropped.
pub struct Reservation<'a> {
    budget: &'a Budget,
    most: f64,
}

impl Budget {
    pub fn new(limit: Option<f64>) -> Self {
        Self { limit, account: Arc::default() }
    }

    pub fn is_set(&self) -> bool {
        self.limit.is_some()
    }

    /// A request's cost is known only afterwards, so the last one may go over.
    pub fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| self.account.borrow().spent >= limit)
    }

    /// Waits until the requests under way cannot use up the rest, so that at most one goes over the cap.
    pub fn reserve(&self, most: impl FnOnce() -> f64, cancel: &Cancel) -> Result<Option<Reservation<'_>>> {
        let Some(limit) = self.limit else { return Ok(None) };
        let most = most();
        let mut news = self.account.subscribe();
        loop {
            let is_reserved = self.account.send_if_modified(|account| {
                let has_room = account.spent + account.reserved.iter().sum::<f64>() < limit;
                if has_room {
                    account.reserved.push(most);
                }
                has_room
            });
            if is_reserved {
                return Ok(Some(Reservation { budget: self, most }));
            }
            if self.is_spent() {
                return Err(Error::denied("the budget is spent (--max-cost)"));
            }
            cancel.wait(news.changed())?.map_err(Error::other)?;
        }
    }

    pub fn charge(&self, cost: Option<f64>) -> Result<()> {
        if cost.is_none() && self.is_set() {
            return Err(Error::other("the server does not report its usage, so --max-cost cannot be kept to"));
        }
        self.account.send_modify(|account| account.spent += cost.unwrap_or_default());
        Ok(())
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.account.send_modify(|account| {
            if let Some(at) = account.reserved.iter().position(|most| *most == self.most) {
                account.reserved.swap_remove(at);
            }
        });
    }
}
