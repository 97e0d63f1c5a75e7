//! One model behind one provider instance. Retrying and time-outs for every provider are here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::event::LimitSource;
use brant_context::{App, Event, Ledger, Opener, UserChannel, estimate_tokens};
use brant_loader::{Instance, Signal};
use brant_sdk::chat::{Message, Usage};
use brant_sdk::provider::{
    ChatEvent, ChatOptions, ChatReply, ChatRequest, DescribeModel, GetModelSize, INTERFACE, ListModels, ModelInfo,
};
use brant_sdk::{Error, ErrorKind, Result};
use brant_store::entry::ModelId;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::Provider;
use crate::catalogue::{Lookup, Price};
use crate::limit::{KnownLimit, Limit};

/// The longest pause between tries that we choose ourselves.
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A server that asks for a longer wait than this gets no retry.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
/// How long a turn waits to hear the context size from the server.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a model needs of the session that opens it.
pub struct ModelSetup<'a> {
    pub app: &'a Arc<App>,
    pub settings: &'a Settings,
    pub user: &'a Arc<UserChannel>,
    pub ledger: &'a Arc<Ledger>,
    pub opener: &'a dyn Opener,
}

pub struct Model {
    pub id: ModelId,
    pub provider: Provider,
    pub options: ChatOptions,
    /// Whether it gets the core tools alone.
    pub is_lean: bool,
    app: Arc<App>,
    user: Arc<UserChannel>,
    ledger: Arc<Ledger>,
    instance: Instance,
    limit: KnownLimit,
    catalogue: Lookup,
    silence: Duration,
    max_retries: u32,
    first_delay: Duration,
}

/// What is sent to a model. Tools and messages come serialised, as each is sent many times.
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Box<RawValue>],
    /// The JSON of each, with commas between.
    pub messages: &'a str,
}

impl Prompt<'_> {
    fn bytes(&self) -> usize {
        self.system.len() + self.tools.iter().map(|tool| tool.get().len()).sum::<usize>() + self.messages.len()
    }
}

/// What a request gives before its reply.
pub enum Piece {
    Event(ChatEvent),
    /// The request failed and is sent again: forget the events so far.
    Restart,
}

impl Model {
    pub fn open(setup: &ModelSetup<'_>, provider: Provider, name: &str, cancel: &Cancel) -> Result<Self> {
        let ModelSetup { app, settings, user, ledger, opener } = *setup;
        provider.check_policy(app, settings, name)?;
        let info = &provider.info;
        let defined = provider.definition.as_deref();
        let options = ChatOptions {
            temperature: settings.get("TEMPERATURE")?,
            max_tokens: settings.get("MAX_TOKENS")?,
            thinking_effort: settings.text("THINKING_EFFORT"),
            context_limit: settings.get("CONTEXT_LIMIT")?.filter(|tokens| *tokens > 0),
        };
        let limit = KnownLimit::default();
        if let Some(tokens) = options.context_limit {
            limit.set(tokens, LimitSource::Setting);
        } else if let Some(tokens) = defined.and_then(|file| file.model(name)?.context_limit).filter(|size| *size > 0) {
            limit.set(tokens, LimitSource::ProviderFile);
        }
        let own_timeout = settings.get(&format!("{}_TIMEOUT", info.id.to_uppercase().replace('-', "_")))?;
        let own_timeout = own_timeout.or(defined.and_then(|file| file.timeout_seconds));
        let silence = own_timeout.or(settings.get("STREAM_TIMEOUT")?).filter(|seconds| *seconds > 0);
        let catalogue = Lookup::new(app, settings, name)?;
        if ledger.budget.is_set() && Price::defined(&info.config, name).is_none() {
            catalogue.facts_with_price(cancel)?.price.ok_or_else(|| {
                Error::invalid(format_args!(
                    "`{name}` has no known price, so --max-cost cannot be kept to; give its `input_token_cost` and \
                     `output_token_cost` in a provider file, or run without a budget"
                ))
            })?;
        }
        let instance = opener.open(&provider.plugin, (INTERFACE, &info.id), info.config.clone(), &info.keys, cancel)?;
        Ok(Self {
            is_lean: is_lean(settings, &instance, name, cancel),
            catalogue,
            id: ModelId { provider: info.id.clone(), model: name.into() },
            app: app.clone(),
            user: user.clone(),
            ledger: ledger.clone(),
            instance,
            silence: silence.map_or(Duration::MAX, Duration::from_secs),
            max_retries: settings.get("MAX_RETRIES")?.unwrap_or_default(),
            first_delay: Duration::from_millis(settings.get("RETRY_DELAY_MS")?.unwrap_or_default()),
            provider,
            options,
            limit,
        })
    }

    /// The models that the provider offers.
    pub fn list(&self, cancel: &Cancel) -> Result<Vec<ModelInfo>> {
        Ok(self.instance.call(&ListModels {}, cancel)?.models)
    }

    /// The size of the context window. The first call may ask the server.
    pub fn limit(&self, cancel: &Cancel) -> Limit {
        self.limit.settle(|| {
            let request = DescribeModel { name: self.id.model.clone() };
            let info = self.instance.watch::<DescribeModel>(&request, DESCRIBE_TIMEOUT, cancel, &mut |_| {});
            let reported = info.ok().and_then(|info| info.context_limit);
            reported.map(|tokens| Limit { tokens, source: LimitSource::Server }).or_else(|| self.listed_limit())
        })
    }

    /// Settles on the size of the context window without asking the server.
    pub fn limit_offline(&self) -> Limit {
        self.limit.settle(|| self.listed_limit())
    }

    fn listed_limit(&self) -> Option<Limit> {
        Some(Limit { tokens: self.catalogue.facts().context_limit?, source: LimitSource::Catalogue })
    }

    pub fn limit_so_far(&self) -> Limit {
        self.limit.so_far()
    }

    pub fn learn_limit(&self, tokens: u64) {
        self.limit.learn(tokens);
    }

    /// A question on the side: no tools, nothing shown, and its usage counted. One that holds any of the user's data
    /// must have been through the session's middleware.
    pub fn ask(&self, system: &str, messages: &[Message], cancel: &Cancel) -> Result<ChatReply> {
        let secrets = &self.app.secrets;
        let system = &secrets.redact(system);
        let each = messages.iter().map(|message| serde_json::to_string(&secrets.redact_message(message.clone())));
        let messages = &each.collect::<Result<Vec<_>, _>>()?.join(",");
        let reply = self.chat(&Prompt { system, tools: &[], messages }, cancel, &mut |_| {})?;
        self.ledger.count_aside(reply.usage.unwrap_or_default())?;
        Ok(reply)
    }

    /// Makes one small request, and says how it went.
    pub fn test_connection(&self, cancel: &Cancel) -> Result<String> {
        let began = Instant::now();
        self.ask("This is a test of the connection.", &[Message::user("Reply with OK.")], cancel)?;
        Ok(format!("{} from {} answered in {:.1} s", self.id.model, self.id.provider, began.elapsed().as_secs_f64()))
    }

    /// Asks for the next message, trying again after faults that may pass.
    pub fn chat(&self, prompt: &Prompt<'_>, cancel: &Cancel, on_piece: &mut dyn FnMut(Piece)) -> Result<ChatReply> {
        let mut retries = 0;
        loop {
            let reservation = self.ledger.budget.reserve(|| self.highest_cost(), cancel)?;
            // None until the model has begun to answer.
            let mut streamed_bytes = None;
            let answer = self.chat_once(prompt, cancel, &mut |piece| {
                if let Piece::Event(ChatEvent::Text { text } | ChatEvent::Reasoning { text }) = &piece {
                    *streamed_bytes.get_or_insert(0) += text.len();
                }
                streamed_bytes.get_or_insert(0);
                on_piece(piece);
            });
            let mut error = match answer {
                Ok(reply) => return self.priced(reply),
                Err(error) => error,
            };
            if let Some(bytes) = streamed_bytes {
                self.charge_for_cut_reply(prompt, bytes)?;
            }
            drop(reservation);
            cancel.check()?;
            error.message = self.app.secrets.redact(&error.message).into_owned();
            if let Some(tokens) = error.context_limit {
                self.limit.learn(tokens);
            }
            let Some(delay) = self.delay(&error, retries) else { return Err(self.explain(error, retries)) };
            on_piece(Piece::Restart);
            self.user.emit(Event::Retry { error: &error, delay });
            cancel.sleep(delay)?;
            retries += 1;
        }
    }

    fn chat_once(&self, prompt: &Prompt<'_>, cancel: &Cancel, on_piece: &mut dyn FnMut(Piece)) -> Result<ChatReply> {
        #[derive(Serialize)]
        struct Head<'a> {
            model: &'a str,
            options: &'a ChatOptions,
            system: &'a str,
            tools: &'a [Box<RawValue>],
        }
        let Prompt { system, tools, messages } = *prompt;
        let mut head = serde_json::to_string(&Head { model: &self.id.model, options: &self.options, system, tools })?;
        // In place of the closing brace come the messages: last, so that a plugin need read only the new ones.
        head.pop();
        let request = [&head, r#","messages":["#, messages, "]}"];
        self.user.emit(Event::Waiting);
        self.instance.watch_json::<ChatRequest>(&request, self.silence, cancel, &mut |signal| match signal {
            Signal::Event(event) => {
                on_piece(Piece::Event(serde_json::from_str(event.get()).unwrap_or(ChatEvent::Working)))
            }
            Signal::Progress(progress) => self.user.emit(Event::Progress { call_id: None, progress: &progress }),
        })
    }

    /// Adds an estimate of the cost where the provider gave none, and charges the budget.
    fn priced(&self, mut reply: ChatReply) -> Result<ChatReply> {
        if let Some(usage) = reply.usage.as_mut().filter(|usage| usage.cost_usd.is_none()) {
            usage.cost_usd = self.price().map(|price| price.of(usage));
        }
        self.ledger.budget.charge(reply.usage.and_then(|usage| usage.cost_usd))?;
        Ok(reply)
    }

    /// Vendors bill for a reply that breaks off, but report usage only at its end. So it is estimated.
    fn charge_for_cut_reply(&self, prompt: &Prompt<'_>, bytes: usize) -> Result<()> {
        let Some(price) = self.price() else { return Ok(()) };
        let input_tokens = estimate_tokens(prompt.bytes()).min(self.limit.so_far().tokens);
        let cost = price.of(&Usage { input_tokens, output_tokens: estimate_tokens(bytes), ..Usage::default() });
        self.ledger.budget.charge(Some(cost))?;
        self.ledger.count_aside(Usage { cost_usd: Some(cost), ..Usage::default() })
    }

    fn price(&self) -> Option<Price> {
        Price::defined(&self.provider.info.config, &self.id.model).or_else(|| self.catalogue.facts().price)
    }

    /// The most that one request can cost: a window full of prompt, and as much of answer.
    fn highest_cost(&self) -> f64 {
        // An agent asks the gate in mid-reply, which may ask a model; that must not wait for the reply's end.
        if self.provider.has_own_tools() {
            return 0.0;
        }
        let window = self.limit.so_far();
        let output_tokens = self.options.max_tokens.unwrap_or(window.tokens);
        match self.price() {
            Some(price) if window.source != LimitSource::Guess => {
                price.of(&Usage { input_tokens: window.tokens, output_tokens, ..Usage::default() })
            }
            _ => f64::INFINITY,
        }
    }

    /// How long to wait before another try, if there is to be one.
    fn delay(&self, error: &Error, retries: u32) -> Option<Duration> {
        if retries >= self.max_retries || !matches!(error.kind, ErrorKind::Transient | ErrorKind::RateLimit) {
            return None;
        }
        // The jitter keeps runs that failed together from coming back together.
        let backoff = self.first_delay.saturating_mul(2_u32.saturating_pow(retries)).min(MAX_BACKOFF);
        let backoff = backoff.mul_f64(0.75 + fastrand::f64() / 4.0);
        match error.retry_after_ms.map(Duration::from_millis) {
            Some(asked) => (asked <= MAX_RETRY_AFTER).then_some(asked.max(backoff)),
            None => Some(backoff),
        }
    }

    fn explain(&self, mut error: Error, retries: u32) -> Error {
        let note = match (retries, error.retry_after_ms) {
            (_, Some(u64::MAX)) => " (the server asks for no retry)".into(),
            (0, Some(milliseconds)) => format!(" (the server asks for a wait of {} s)", milliseconds / 1000),
            (0, None) => String::new(),
            _ => format!(" (after {} tries)", retries + 1),
        };
        error.message = format!("{}: {}{note}", self.id.provider, error.message);
        error
    }
}

fn is_lean(settings: &Settings, provider: &Instance, name: &str, cancel: &Cancel) -> bool {
    match settings.text("TOOL_PROFILE").unwrap_or_default().to_lowercase().as_str() {
        "lean" => true,
        "full" => false,
        // With no name, the model is opened only to list the others.
        _ if name.is_empty() => false,
        _ => {
            let request = GetModelSize { name: name.into() };
            let size = provider.watch::<GetModelSize>(&request, DESCRIBE_TIMEOUT, cancel, &mut |_| {});
            crate::size::is_small(name, size.ok().and_then(|size| size.parameters))
        }
    }
}
