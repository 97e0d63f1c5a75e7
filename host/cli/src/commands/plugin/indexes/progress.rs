//! The bar of a download.

use std::cell::RefCell;
use std::io::{IsTerminal, stderr};

use cliclack::ProgressBar;

/// Shown on a terminal only, and gone once it is dropped.
#[derive(Default)]
pub struct Bar(RefCell<Option<ProgressBar>>);

impl Bar {
    pub fn show(&self, label: impl std::fmt::Display, done: u64, total: u64) {
        if !stderr().is_terminal() {
            return;
        }
        let mut bar = self.0.borrow_mut();
        let bar = bar.get_or_insert_with(|| {
            let bar = cliclack::progress_bar(total).with_download_template();
            bar.start(&label);
            bar
        });
        bar.set_message(label);
        bar.set_length(total);
        bar.set_position(done);
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some(bar) = self.0.get_mut() {
            bar.clear();
        }
    }
}
