//! The `computercontroller` extension: the web, a browser, the desktop, and office documents.
//!
//! The doc comments of the tools' types are sent to the model with every request, so they are kept short.

mod address;
mod browser;
mod cache;
mod desktop;
mod docx;
mod files;
mod lenient;
mod office;
mod pdf;
mod script;
mod web;
mod xlsx;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use brant_sdk::path::expand_home_to;
use brant_sdk::{Error, Extension, Host, Open, Result, Toolbox};

brant_sdk::export!(include_str!("../manifest.json"), extension: Computer);

/// Limit: text that a tool of `computercontroller` gives at once, in bytes. Past it: `cache` reads on.
/// It is under the host's cap, so it is never cut again.
const PAGE_BYTES: usize = 40_000;

struct Computer {
    working_dir: PathBuf,
    home_dir: PathBuf,
    product_name: String,
    cache: cache::Cache,
    browser: browser::Slot,
}

impl Extension for Computer {
    fn open(host: &Host, Open { working_dir, .. }: Open) -> Result<Self> {
        let info = host.info()?;
        let cache = cache::Cache { dir: info.data_dir.join("cache") };
        Ok(Self {
            working_dir,
            home_dir: info.home_dir,
            product_name: info.display_name,
            cache,
            browser: browser::Slot::default(),
        })
    }

    fn tools(&self) -> Toolbox<Self> {
        let tools = Toolbox::new().with::<web::WebScrape>().with::<browser::Browser>().with::<desktop::OpenTarget>();
        let tools = tools.with::<script::AutomationScript>().with::<desktop::ComputerControl>();
        tools.with::<cache::CacheTool>().with::<pdf::PdfTool>().with::<docx::DocxTool>().with::<xlsx::XlsxTool>()
    }
}

impl Computer {
    /// The absolute form of a path from the model.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        if path.is_empty() {
            return Err(Error::invalid("the path is empty; name a file"));
        }
        Ok(std::path::absolute(self.working_dir.join(expand_home_to(path, &self.home_dir)))?)
    }
}

/// An argument that only some of a tool's operations need.
fn required<T>(argument: Option<T>, name: &str) -> Result<T> {
    argument.ok_or_else(|| Error::invalid(format_args!("this operation needs `{name}`")))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
