//! A language model that runs in this process, on candle's quantised kernels.
//!
//! The manifest's default model was trained to call tools, does not think aloud, and is small enough for a laptop.

mod call;
mod engine;
mod prompt;
mod reply;
mod store;
mod vocabulary;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

use brant_sdk::provider::{ChatReply, ChatRequest, ModelInfo, Stream};
use brant_sdk::service::{Level, Progress};
use brant_sdk::{Call, Context, Error, Host, Open, Provider, Result};

use engine::{Gguf, Memory, Network};
use store::Store;
use vocabulary::Vocabulary;

brant_sdk::export!(include_str!("../manifest.json"), provider: Local);

/// The context size unless the user sets one. A processor reads a longer one too slowly to be of use.
const CONTEXT: u64 = 8192;

struct Local {
    store: Store,
    /// The model last used, under the name that it was asked for by, and what it has read.
    current: Mutex<Option<(String, Arc<Model>, Memory)>>,
}

struct Model {
    file: PathBuf,
    network: Network,
    vocabulary: Vocabulary,
}

impl Provider for Local {
    fn open(host: &Host, open: Open) -> Result<Self> {
        Ok(Self { store: Store::new(&host.info()?, open.working_dir), current: Mutex::default() })
    }

    fn chat(&self, call: &Call, request: ChatRequest, stream: &mut Stream<'_>) -> Result<ChatReply> {
        let mut current = lock(&self.current);
        let (_, model, memory) = match current.take().filter(|(name, ..)| *name == request.model) {
            Some(loaded) => current.insert(loaded),
            None => {
                let model = Model::shared(call, &self.store.file(call, &request.model)?)?;
                let memory = model.network.memory();
                current.insert((request.model.clone(), model, memory))
            }
        };
        let window = request.options.context_limit.unwrap_or(CONTEXT).min(model.network.context as u64);
        reply::write(call, model, memory, request, window as usize, stream)
    }

    fn models(&self, _call: &Call) -> Result<Vec<ModelInfo>> {
        let manifest: brant_sdk::manifest::Manifest = serde_json::from_str(PLUGIN.manifest)?;
        let mut names = self.store.downloaded();
        names.extend(manifest.providers.into_iter().map(|provider| provider.default_model));
        Ok(names.into_iter().map(|name| ModelInfo { name, context_limit: Some(CONTEXT) }).collect())
    }

    fn model(&self, _call: &Call, name: &str) -> Result<ModelInfo> {
        Ok(ModelInfo { name: name.into(), context_limit: Some(CONTEXT) })
    }
}

impl Model {
    /// Sessions in one process share the weights, which go with the last of them.
    fn shared(call: &Call, file: &Path) -> Result<Arc<Self>> {
        static LOADED: Mutex<Vec<Weak<Model>>> = Mutex::new(Vec::new());
        let mut loaded = lock(&LOADED);
        loaded.retain(|model| model.strong_count() > 0);
        if let Some(model) = loaded.iter().filter_map(Weak::upgrade).find(|model| model.file == file) {
            return Ok(model);
        }
        let model = Arc::new(Self::load(call, file).context(file.display())?);
        loaded.push(Arc::downgrade(&model));
        Ok(model)
    }

    fn load(call: &Call, file: &Path) -> Result<Self> {
        let began = Instant::now();
        call.progress(&Progress { message: "Loading the model".into(), ..Progress::default() });
        let mut gguf = Gguf::open(file)?;
        let network = Network::load(&mut gguf)?;
        let vocabulary = Vocabulary::load(&mut gguf)?;
        // The engine lays the weights out for this processor when it first multiplies a batch by them.
        network.read(&mut network.memory(), &[0, 0])?;
        let threads = candle_core::utils::barrier_pool().n_workers() + 1;
        let allowed = std::thread::available_parallelism()?.get();
        if threads > allowed {
            let warning = format!("{threads} threads on {allowed} cores are slow; set CANDLE_NUM_THREADS={allowed}");
            call.log(Level::Warning, warning);
        }
        call.log(Level::Debug, format!("loaded in {:.1} s, {threads} threads", began.elapsed().as_secs_f64()));
        Ok(Self { file: file.into(), network, vocabulary })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn report(call: &Call, message: &str, done: u64, total: u64) -> Result<()> {
    call.progress(&Progress { message: message.into(), done: Some(done), total: Some(total), ..Progress::default() });
    call.check_cancelled()
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("{what} is not supported; use a dense Qwen3, Qwen2.5, SmolLM3 or SmolLM2 chat model"))
}
