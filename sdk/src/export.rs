//! What [`export!`](crate::export!) expands to: the table of instances, and the dispatch of methods to traits.

mod calls;
mod history;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use self::calls::Calls;
use self::history::History;
use crate::audit::Record;
use crate::command::{CommandExit, RunCommand};
use crate::extension::{GetContext, GetInstructions, GetUnfinished, PreviewTool, PromptText, ResolveTool};
use crate::ffi::{HostHandle, Packet, Put, abi};
use crate::guard::{Action, Ending, Observation};
use crate::mcp::{self, CallTool, GetPrompt, ListPrompts, ListResources, ListTools, ReadResource};
use crate::middleware::{
    CompleteSlash, Completions, GetStatus, Note, OnCall, OnCompact, OnEdit, OnPrompt, OnReply, OnRequest, OnResult,
    OnStart, OnStop, OnStream, RunSlash, StreamDecision,
};
use crate::provider::{
    ChatRequest, DescribeModel, GetModelSize, ListModels, Login, Logout, ModelList, ModelSize, Stream,
};
use crate::wire::{Cancel, Close, Empty, Method, Reply, Request};
use crate::{Call, Command, Context, Error, Extension, Guard, Host, Middleware, Open, Provider, Result};

/// Makes this crate a plugin. Give it the manifest, then each kind of thing that it offers with the type behind it.
///
/// ```
/// use brant_sdk::{Call, Command, Host, Open, Result};
///
/// // Or: include_str!("../manifest.json")
/// const MANIFEST: &str = r#"{"name": "hello", "version": "1.0.0", "interfaces": ["command/1"],
///     "commands": [{"id": "hello", "description": "Say hello"}]}"#;
/// brant_sdk::export!(MANIFEST, command: Hello);
///
/// struct Hello;
///
/// impl Command for Hello {
///     fn open(_: &Host, _: Open) -> Result<Self> {
///         Ok(Self)
///     }
///
///     fn run(&self, call: &Call, _args: Vec<String>) -> Result<u8> {
///         println!("Hello from {}", call.info()?.display_name);
///         Ok(0)
///     }
/// }
/// # fn main() {}
/// ```
///
/// It also defines `PLUGIN`, for the [test host](crate::testing). The crate may forbid unsafe code.
///
/// The kinds are `provider`, `extension`, `guard`, `middleware` and `command`. A library with several of one kind
/// names the id that each type serves, as in `extension "todo": Todo, extension "skills": Skills`.
#[macro_export]
macro_rules! export {
    ($manifest:expr, $($kind:ident $($id:literal)?: $type:ty),+ $(,)?) => {
        #[cfg(panic = "abort")]
        compile_error!("a panic in this plugin would abort the host: remove `panic = \"abort\"` from the profile");

        /// This plugin, as the test host takes it.
        pub static PLUGIN: $crate::testing::Plugin<'static> = {
            const BRANT_MANIFEST: &str = $manifest;

            #[used]
            #[unsafe(export_name = "brant_manifest_v1")]
            #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__brant"))]
            #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".brant"))]
            static SECTION: [u8; BRANT_MANIFEST.len()] = *BRANT_MANIFEST.as_bytes().first_chunk().unwrap();

            #[unsafe(no_mangle)]
            extern "C" fn brant_layout_v1() -> &'static $crate::ffi::abi::TypeLayout {
                $crate::ffi::abi::layout()
            }

            unsafe extern "C" fn call(
                host: $crate::ffi::abi::Host,
                method: $crate::ffi::abi::Bytes,
                message: $crate::ffi::abi::Message,
                sink: $crate::ffi::abi::Sink,
            ) -> i32 {
                static LIBRARY: $crate::export::Library = $crate::export::Library::new(&[
                    $($crate::export::Factory::$kind::<$type>(concat!("" $(, $id)?))),+
                ]);
                // SAFETY: these are the arguments of the ABI call that is running.
                unsafe {
                    let host = $crate::ffi::HostHandle::new(host);
                    $crate::ffi::receive(method, message, sink, |method, request, put| {
                        LIBRARY.serve(host, method, request, put)
                    })
                }
            }

            #[unsafe(export_name = "brant_plugin_v1")]
            static TABLE: $crate::ffi::Table =
                // SAFETY: `call` follows the ABI, and libraries are never unloaded.
                unsafe { $crate::ffi::Table::new($crate::ffi::abi::Plugin { abi: $crate::ffi::abi::ABI, call }) };

            $crate::testing::Plugin { table: TABLE, manifest: BRANT_MANIFEST }
        };
    };
}

type Handler = Box<dyn Fn(&Call, Incoming<'_>) -> Result<()> + Send + Sync>;

/// Opens instances of one type.
pub struct Factory {
    interface: &'static str,
    /// Empty for any id.
    id: &'static str,
    open: fn(&Host, Open) -> Result<Handler>,
}

impl Factory {
    pub const fn provider<P: Provider>(id: &'static str) -> Self {
        Self {
            interface: crate::provider::INTERFACE,
            id,
            open: |host, open| bind(P::open(host, open).map(|it| (it, History::default())), provider),
        }
    }

    pub const fn extension<E: Extension>(id: &'static str) -> Self {
        Self { interface: crate::extension::INTERFACE, id, open: |host, open| bind(E::open(host, open), extension) }
    }

    pub const fn guard<G: Guard>(id: &'static str) -> Self {
        Self { interface: crate::guard::INTERFACE, id, open: |host, open| bind(G::open(host, open), guard) }
    }

    pub const fn middleware<M: Middleware>(id: &'static str) -> Self {
        Self { interface: crate::middleware::INTERFACE, id, open: |host, open| bind(M::open(host, open), middleware) }
    }

    pub const fn command<C: Command>(id: &'static str) -> Self {
        Self { interface: crate::command::INTERFACE, id, open: |host, open| bind(C::open(host, open), command) }
    }
}

fn bind<T: Send + Sync + 'static>(
    opened: Result<T>,
    dispatch: fn(&T, &Call, Incoming<'_>) -> Result<()>,
) -> Result<Handler> {
    let this = opened?;
    Ok(Box::new(move |call, incoming| dispatch(&this, call, incoming)))
}

struct Instance {
    handler: Handler,
    calls: Calls,
}

enum Slot {
    /// The host may give up on a slow `open`, and send `close` before it has returned.
    Opening,
    Open(Arc<Instance>),
}

/// The instances of one library.
pub struct Library {
    factories: &'static [Factory],
    instances: Mutex<BTreeMap<u64, Slot>>,
}

impl Library {
    pub const fn new(factories: &'static [Factory]) -> Self {
        Self { factories, instances: Mutex::new(BTreeMap::new()) }
    }

    pub fn serve(&self, handle: HostHandle, method: &str, request: Packet<'_>, put: Put<'_>) -> Result<i32> {
        let (instance, call) = match split_head(request.json) {
            Some((instance, call, _)) => (instance, call),
            None => parse(request.json).map(|Request { instance, call, params: IgnoredAny }| (instance, call))?,
        };
        let host = Host { handle, instance, call };
        let incoming = Incoming { method, json: request.json, put };
        match method {
            Open::NAME => incoming.answer(|open| self.open(&host.unbound(), open)),
            Close::NAME => incoming.answer(|Close {}| {
                // Dropped after the lock is released, as a destructor may take its time.
                let _closed = lock(&self.instances).remove(&instance);
                Ok(Empty {})
            }),
            Cancel::NAME => incoming.answer(|Cancel { call }| {
                self.find(instance)?.calls.cancel(call);
                Ok(Empty {})
            }),
            _ => {
                let found = self.find(instance)?;
                let running = found.calls.begin(call);
                (found.handler)(&Call { host, cancelled: running.cancelled.clone() }, incoming)
            }
        }?;
        Ok(abi::OK)
    }

    fn open(&self, host: &Host, open: Open) -> Result<Empty> {
        let fits = |factory: &&Factory| factory.interface == open.interface && ["", &open.id].contains(&factory.id);
        let Some(factory) = self.factories.iter().find(fits) else {
            return Err(Error::unsupported(&format!("{} {}", open.interface, open.id)));
        };
        // If it fails, the `close` that follows takes this away.
        lock(&self.instances).insert(host.instance, Slot::Opening);
        let instance = Arc::new(Instance { handler: (factory.open)(host, open)?, calls: Calls::default() });
        let mut instances = lock(&self.instances);
        let Some(slot) = instances.get_mut(&host.instance) else { return Err(Error::cancelled()) };
        *slot = Slot::Open(instance);
        Ok(Empty {})
    }

    fn find(&self, instance: u64) -> Result<Arc<Instance>> {
        match lock(&self.instances).get(&instance) {
            Some(Slot::Open(found)) => Ok(found.clone()),
            _ => Err(Error::invalid(format_args!("instance {instance} is not open"))),
        }
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn parse<'a, P: Deserialize<'a>>(json: &'a [u8]) -> Result<Request<P>> {
    serde_json::from_slice(json).map_err(Error::from).context("malformed request")
}

/// A request's instance, its call and the text after them, if it is laid out as usual. That spares reading a long one.
fn split_head(json: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut fields = json.splitn(3, |byte| *byte == b',');
    let mut number = |name: &[u8]| str::from_utf8(fields.next()?.strip_prefix(name)?).ok()?.parse().ok();
    Some((number(br#"{"instance":"#)?, number(br#""call":"#)?, fields.next()?.strip_prefix(br#""params":"#)?))
}

struct Incoming<'a> {
    method: &'a str,
    json: &'a [u8],
    put: Put<'a>,
}

impl Incoming<'_> {
    fn answer<M: Method>(self, run: impl FnOnce(M) -> Result<M::Output>) -> Result<()> {
        let result = run(parse(self.json)?.params)?;
        self.reply(result)
    }

    fn reply(self, result: impl Serialize) -> Result<()> {
        (self.put)(Packet::json(&serde_json::to_vec(&Reply::outcome(Ok(result)))?));
        Ok(())
    }
}

fn provider<P: Provider>((this, history): &(P, History), call: &Call, incoming: Incoming<'_>) -> Result<()> {
    match incoming.method {
        ChatRequest::NAME => {
            let mut send = |event| {
                if (incoming.put)(Packet::json(&serde_json::to_vec(&Reply::event(event))?)) {
                    call.check_cancelled()
                } else {
                    Err(Error::cancelled())
                }
            };
            let reply = this.chat_shared(call, history.read(incoming.json)?, &mut Stream(&mut send))?;
            incoming.reply(reply)
        }
        ListModels::NAME => incoming.answer(|ListModels {}| Ok(ModelList { models: this.models(call)? })),
        DescribeModel::NAME => incoming.answer(|DescribeModel { name }| this.model(call, &name)),
        GetModelSize::NAME => {
            incoming.answer(|GetModelSize { name }| Ok(ModelSize { parameters: this.size(call, &name)? }))
        }
        Login::NAME => incoming.answer(|request: Login| this.login(call, request).map(|()| Empty {})),
        Logout::NAME => incoming.answer(|Logout {}| this.logout(call).map(|()| Empty {})),
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn extension<E: Extension>(this: &E, call: &Call, incoming: Incoming<'_>) -> Result<()> {
    let text = |text| PromptText { text };
    match incoming.method {
        ListTools::NAME => incoming.answer(|ListTools {}| Ok(mcp::ToolList { tools: this.tools().list() })),
        CallTool::NAME => incoming.answer(|request: CallTool| this.tools().run(this, call, request)),
        PreviewTool::NAME => {
            incoming.answer(|PreviewTool { name, arguments }| this.tools().preview(this, call, &name, arguments))
        }
        ResolveTool::NAME => {
            incoming.answer(|ResolveTool { name, arguments }| this.resolve(call, CallTool { name, arguments }))
        }
        GetInstructions::NAME => incoming.answer(|GetInstructions {}| this.instructions(call).map(text)),
        GetContext::NAME => incoming.answer(|GetContext {}| this.context(call).map(text)),
        GetUnfinished::NAME => incoming.answer(|GetUnfinished {}| this.unfinished(call).map(text)),
        ListResources::NAME => {
            incoming.answer(|ListResources {}| Ok(mcp::ResourceList { resources: this.resources(call)? }))
        }
        ReadResource::NAME => {
            incoming.answer(|ReadResource { uri }| Ok(mcp::ResourceBody { contents: this.read_resource(call, &uri)? }))
        }
        ListPrompts::NAME => incoming.answer(|ListPrompts {}| Ok(mcp::PromptList { prompts: this.prompts(call)? })),
        GetPrompt::NAME => {
            incoming.answer(|request: GetPrompt| Ok(mcp::PromptBody { messages: this.get_prompt(call, request)? }))
        }
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn guard<G: Guard>(this: &G, call: &Call, incoming: Incoming<'_>) -> Result<()> {
    match incoming.method {
        Action::NAME => incoming.answer(|action: Action| this.check(call, action)),
        Record::NAME => incoming.answer(|record: Record| this.record(call, record).map(|()| Empty {})),
        Ending::NAME => incoming.answer(|ending: Ending| this.check_ending(call, ending)),
        Observation::NAME => incoming.answer(|event: Observation| this.observe(call, event).map(|()| Empty {})),
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn middleware<M: Middleware>(this: &M, call: &Call, incoming: Incoming<'_>) -> Result<()> {
    let note = |text| Note { text };
    match incoming.method {
        OnStart::NAME => incoming.answer(|OnStart {}| this.start(call).map(note)),
        OnPrompt::NAME => incoming.answer(|prompt: OnPrompt| this.prompt(call, prompt)),
        OnRequest::NAME => incoming.answer(|request: OnRequest| this.request(call, request)),
        OnReply::NAME => incoming.answer(|reply: OnReply| this.reply(call, reply)),
        OnCall::NAME => incoming.answer(|tool_call: OnCall| this.call(call, tool_call)),
        OnResult::NAME => incoming.answer(|result: OnResult| this.result(call, result)),
        OnEdit::NAME => incoming.answer(|edit: OnEdit| this.edit(call, edit).map(note)),
        OnStream::NAME => incoming.answer(|OnStream { text }| Ok(StreamDecision { cut: this.stream(call, &text)? })),
        OnCompact::NAME => incoming.answer(|OnCompact { messages }| this.compact(call, messages).map(note)),
        OnStop::NAME => incoming.answer(|stop: OnStop| this.stop(call, stop)),
        RunSlash::NAME => incoming.answer(|command: RunSlash| this.slash(call, command)),
        CompleteSlash::NAME => {
            incoming.answer(|typed: CompleteSlash| Ok(Completions { words: this.complete(call, typed)? }))
        }
        GetStatus::NAME => incoming.answer(|GetStatus {}| this.status(call).map(note)),
        unknown => Err(Error::unsupported(unknown)),
    }
}

fn command<C: Command>(this: &C, call: &Call, incoming: Incoming<'_>) -> Result<()> {
    match incoming.method {
        RunCommand::NAME => incoming.answer(|RunCommand { args }| Ok(CommandExit { status: this.run(call, args)? })),
        unknown => Err(Error::unsupported(unknown)),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    static LIBRARY: Library = Library::new(&[Factory::command::<Abandoned>("")]);
    static IS_DROPPED: AtomicBool = AtomicBool::new(false);

    struct Abandoned;

    impl Command for Abandoned {
        fn open(_: &Host, _: Open) -> Result<Self> {
            send(Close::NAME, "{}")?;
            Ok(Self)
        }

        fn run(&self, _: &Call, _: Vec<String>) -> Result<u8> {
            Ok(0)
        }
    }

    impl Drop for Abandoned {
        fn drop(&mut self) {
            IS_DROPPED.store(true, Ordering::Relaxed);
        }
    }

    fn send(method: &str, params: &str) -> Result<i32> {
        let request = format!(r#"{{"instance":1,"call":2,"params":{params}}}"#);
        LIBRARY.serve(HostHandle::leak(|_, _, _| Ok(abi::OK)), method, Packet::json(request.as_bytes()), &mut |_| true)
    }

    #[test]
    fn an_instance_that_is_closed_while_it_opens_is_dropped() {
        assert_eq!(send(Open::NAME, r#"{"interface":"command/1"}"#).unwrap_err().kind, crate::ErrorKind::Cancelled);
        assert!(IS_DROPPED.load(Ordering::Relaxed));
        assert!(lock(&LIBRARY.instances).is_empty());
    }
}
