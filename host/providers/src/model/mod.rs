//! One model behind one provider instance.

mod chat;
mod cost;

use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use brant_base::Cancel;
use brant_config::settings::Settings;
use brant_context::event::LimitSource;
use brant_context::{App, Ledger, Opener, SessionState, UserChannel};
use brant_loader::Instance;
use brant_sdk::chat::{Message, Part};
use brant_sdk::provider::{
    ChatEvent, ChatOptions, ChatReply, DescribeModel, GetModelSize, INTERFACE, ListModels, ModelInfo,
};
use brant_sdk::{Error, Result};
use brant_store::entry::ModelId;
use serde_json::value::RawValue;

use crate::catalogue::{Catalogue, Price};
use crate::limit::{KnownLimit, Limit};
use crate::{Provider, picture, repair};

/// How long a turn waits to hear the context size from the server.
const DESCRIBE_TIMEOUT: Duration = Duration::from_secs(5);

/// What a model needs of the session that opens it.
pub struct ModelSetup<'a> {
    pub app: &'a Arc<App>,
    pub settings: &'a Settings,
    pub user: &'a Arc<UserChannel>,
    pub ledger: &'a Arc<Ledger>,
    pub state: &'a Arc<SessionState>,
    pub opener: &'a dyn Opener,
}

pub struct Model {
    pub id: ModelId,
    pub provider: Provider,
    pub options: ChatOptions,
    /// Whether it gets the core tools alone.
    pub is_lean: bool,
    app: Arc<App>,
    settings: Settings,
    user: Arc<UserChannel>,
    ledger: Arc<Ledger>,
    instance: Instance,
    limit: KnownLimit,
    catalogue: Catalogue,
    repairs: repair::Memory,
    reminded_of_repairs: Once,
    warned_of_pictures: Once,
    /// The stored secrets at its first request.
    used_keys: OnceLock<Vec<String>>,
    silence: Duration,
    max_retries: u32,
    first_delay: Duration,
}

/// What is sent to a model. Tools and messages come serialised, as each is sent many times.
pub struct Prompt<'a> {
    pub system: &'a str,
    pub tools: &'a [Box<RawValue>],
    /// The JSON of each, with commas between. It may have [tickets](brant_base::tickets) in place of pictures.
    pub messages: &'a str,
}

/// What a request gives before its reply.
pub enum Piece {
    Event(ChatEvent),
    /// The request failed and is sent again: forget the events so far.
    Restart,
}

impl Model {
    pub fn open(setup: &ModelSetup<'_>, provider: Provider, name: &str, cancel: &Cancel) -> Result<Self> {
        let ModelSetup { app, settings, user, ledger, state, opener } = *setup;
        provider.check_policy(app, settings, name)?;
        provider.check_key_fits_address(app, settings, None)?;
        let info = &provider.info;
        let defined = provider.definition.as_deref();
        let catalogue = Catalogue::new(app, settings, &info.id, name)?;
        let options = ChatOptions {
            temperature: settings.get("TEMPERATURE")?,
            max_tokens: settings.get("MAX_TOKENS")?,
            thinking_effort: settings.text("THINKING_EFFORT"),
            context_limit: settings.get("CONTEXT_LIMIT")?.filter(|tokens| *tokens > 0),
            facts: catalogue.facts().clone(),
            ..ChatOptions::default()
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
        if ledger.budget.is_set() && !name.is_empty() && Price::defined(&info.config, name).is_none() {
            catalogue.wait_for_price(cancel)?.ok_or_else(|| {
                Error::invalid(format_args!(
                    "`{name}` has no known price, so --max-cost cannot be kept to; give its `input_token_cost` and \
                     `output_token_cost` in a provider file, or run without a budget"
                ))
            })?;
        }
        let instance = opener.open(&provider.plugin, (INTERFACE, &info.id), info.config.clone(), &info.keys, cancel)?;
        let id = ModelId { provider: info.id.clone(), model: name.into() };
        Ok(Self {
            is_lean: is_lean(settings, &instance, name, cancel),
            catalogue,
            repairs: repair::Memory::load(state, &id)?,
            reminded_of_repairs: Once::new(),
            warned_of_pictures: Once::new(),
            used_keys: OnceLock::new(),
            id,
            app: app.clone(),
            settings: settings.clone(),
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
        self.check_key_fits_address()?;
        Ok(self.instance.call(&ListModels {}, cancel)?.models)
    }

    /// The size of the context window. The first call may ask the server.
    pub fn limit(&self, cancel: &Cancel) -> Limit {
        self.limit.settle(|| {
            let request = DescribeModel { name: self.id.model.clone() };
            let describe = |()| self.instance.watch::<DescribeModel>(&request, DESCRIBE_TIMEOUT, cancel, &mut |_| {});
            let info = self.check_key_fits_address().and_then(describe);
            let reported = info.ok().and_then(|info| info.context_limit);
            reported.map(|tokens| Limit { tokens, source: LimitSource::Server }).or_else(|| self.listed_limit())
        })
    }

    /// Settles on the size of the context window without asking the server.
    pub fn limit_offline(&self) -> Limit {
        self.limit.settle(|| self.listed_limit())
    }

    fn check_key_fits_address(&self) -> Result<()> {
        self.provider.check_key_fits_address(&self.app, &self.settings, self.used_keys.get())?;
        self.used_keys.get_or_init(|| self.provider.stored_keys(&self.app));
        Ok(())
    }

    fn listed_limit(&self) -> Option<Limit> {
        Some(Limit { tokens: self.catalogue.context_limit()?, source: LimitSource::Catalogue })
    }

    /// The size of the context window as far as it is known without asking the server.
    pub fn limit_so_far(&self) -> Limit {
        let known = self.limit.so_far();
        if known.source == LimitSource::Guess { self.listed_limit().unwrap_or(known) } else { known }
    }

    pub fn learn_limit(&self, tokens: u64) {
        self.limit.learn(tokens);
    }

    /// A question on the side: no tools, nothing shown, and its usage counted. One that holds any of the user's data
    /// must have been through the session's middleware.
    pub fn ask(&self, system: &str, messages: &[Message], cancel: &Cancel) -> Result<ChatReply> {
        let secrets = &self.app.secrets;
        let system = &secrets.redact(system);
        let each = messages
            .iter()
            .map(|message| serde_json::to_string(&secrets.redact_message(with_checked_pictures(message))));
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
}

fn with_checked_pictures(message: &Message) -> Message {
    let checked = |part: &Part| match part {
        Part::Image(media) => picture::checked_part(media),
        other => other.clone(),
    };
    Message { role: message.role, parts: message.parts.iter().map(checked).collect() }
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
