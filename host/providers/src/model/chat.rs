//! Getting a reply. Retrying, mending a refused request and time-outs are here, once for every provider.

use std::time::Duration;

use brant_base::{Cancel, tickets};
use brant_context::Event;
use brant_loader::Signal;
use brant_sdk::chat::Message;
use brant_sdk::provider::{ChatEvent, ChatOptions, ChatReply, ChatRequest, Finish, ListModels};
use brant_sdk::{Error, ErrorKind, Result};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{DESCRIBE_TIMEOUT, Model, Piece, Prompt};
use crate::inline_reasoning::{self, Splitter};
use crate::missing_model;
use crate::repair::{self, Repairs, Trial};

/// The longest pause between tries that we choose ourselves.
const MAX_BACKOFF: Duration = Duration::from_secs(60);
/// A server that asks for a longer wait than this gets no retry.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);
/// No real model has a smaller window.
const SMALLEST_WINDOW: u64 = 2048;
/// The limit on output to ask for when the server's own has proved low, if the model's is not known and if it is.
const GUESSED_LIMIT: u64 = 16_384;
const KNOWN_LIMIT: u64 = 32_768;
/// A reply that was cut before this is asked for again. A longer one is worth keeping.
const SHORT_REPLY: u64 = 4096;

impl Model {
    /// Asks for the next message, trying again after faults that may pass and refusals that can be mended.
    pub fn chat(&self, prompt: &Prompt<'_>, cancel: &Cancel, on_piece: &mut dyn FnMut(Piece)) -> Result<ChatReply> {
        let mut retries = 0;
        let mut trial = self.begin_trial(prompt);
        loop {
            self.check_key_fits_address()?;
            let (outcome, has_streamed) = self.charged_try(prompt, &trial.repairs, cancel, on_piece)?;
            let mut error = match outcome {
                Ok(reply) if self.raise_output_limit(&reply, &mut trial.repairs, cancel) => {
                    self.ledger.count_aside(reply.usage.unwrap_or_default())?;
                    let cut = Error::other("the reply was cut short; asking again with a higher limit on output");
                    self.restart(&cut, Duration::ZERO, on_piece);
                    continue;
                }
                Ok(reply) => {
                    self.repairs.keep(trial.repairs)?;
                    trial.warnings.iter().for_each(|warning| self.user.warn(warning));
                    return Ok(reply);
                }
                Err(error) => error,
            };
            cancel.check()?;
            error.message = self.app.secrets.redact(&error.message).into_owned();
            if let Some(tokens) = error.context_limit {
                self.limit.learn(tokens);
            }
            if self.mend(&error, prompt, &mut trial)? {
                if has_streamed {
                    self.restart(&error, Duration::ZERO, on_piece);
                }
                continue;
            }
            let Some(delay) = self.delay(&error, retries) else {
                if error.kind == ErrorKind::Invalid {
                    self.repairs.note_refusal(&error)?;
                }
                return Err(self.explain(error, retries, cancel));
            };
            self.restart(&error, delay, on_piece);
            cancel.sleep(delay)?;
            retries += 1;
        }
    }

    /// `messages` without what the server has refused in them.
    pub fn without_refused(&self, messages: Vec<Message>) -> Vec<Message> {
        let repairs = Repairs { calls_as_text: Default::default(), ..self.repairs.begin().repairs };
        repairs.applied_to(ChatRequest { messages, ..ChatRequest::default() }).messages
    }

    /// Whether a reply that was cut short met the end of the context window, and not a limit on output.
    pub fn has_filled_window(&self, reply: &ChatReply, cancel: &Cancel) -> bool {
        let Some(usage) = reply.usage.filter(|_| reply.finish == Finish::Length) else { return false };
        let cap = self.options.max_tokens;
        if cap.is_some_and(|cap| usage.output_tokens >= cap) {
            return false;
        }
        // People set limits in round numbers, and a window runs out anywhere.
        let is_round = usage.output_tokens > 0 && [100, 128].iter().any(|step| usage.output_tokens % step == 0);
        let is_far_below_cap = usage.output_tokens < cap.unwrap_or(SMALLEST_WINDOW) / 2;
        let total = usage.total_tokens();
        self.is_at_known_limit(total, cancel) || (is_far_below_cap && !is_round && total >= SMALLEST_WINDOW)
    }

    fn is_at_known_limit(&self, tokens: u64, cancel: &Cancel) -> bool {
        tokens >= self.limit(cancel).tokens / 100 * 98
    }

    /// Some servers stop at one or two thousand tokens unless they are given a limit. From a reply that was cut so,
    /// this sets one for the next requests, and says whether to ask for that reply again.
    fn raise_output_limit(&self, reply: &ChatReply, repairs: &mut Repairs, cancel: &Cancel) -> bool {
        let Some(usage) = reply.usage.filter(|_| reply.finish == Finish::Length) else { return false };
        let has_limit = self.options.max_tokens.or(repairs.max_tokens).or(repairs.default_max_tokens).is_some();
        let total = usage.total_tokens();
        if has_limit
            || self.provider.has_own_tools()
            || total < SMALLEST_WINDOW
            || self.is_at_known_limit(total, cancel)
        {
            return false;
        }
        // Servers take the limit out of the window, of which compaction keeps a fifth free.
        let limit = self.options.facts.output_limit_up_to(KNOWN_LIMIT).unwrap_or(GUESSED_LIMIT);
        let limit = limit.min(self.limit(cancel).tokens / 5);
        if limit <= usage.output_tokens {
            return false;
        }
        repairs.default_max_tokens = Some(limit);
        usage.output_tokens < SHORT_REPLY
    }

    fn begin_trial(&self, prompt: &Prompt<'_>) -> Trial {
        let mut trial = self.repairs.begin();
        self.reminded_of_repairs.call_once(|| {
            let losses = trial.repairs.lasting_losses(&self.options).join(", ");
            if !losses.is_empty() {
                self.user.warn(format_args!("left out, as this model's server has refused them before: {losses}"));
            }
        });
        if self.catalogue.lacks_pictures() && repair::has_picture(prompt.messages) {
            trial.repairs.no_pictures = true;
            let warn = || self.user.warn(format_args!("pictures are left out, as {} takes none", self.id.model));
            self.warned_of_pictures.call_once(warn);
        }
        trial
    }

    /// Says whether there is a changed request to try.
    fn mend(&self, error: &Error, prompt: &Prompt<'_>, trial: &mut Trial) -> Result<bool> {
        // An agent may have acted before it failed.
        if self.provider.has_own_tools() || !repair::may_be_mended(error, &self.id.model) {
            return Ok(false);
        }
        Ok(trial.mend(error, &self.request(prompt)?))
    }

    fn restart(&self, error: &Error, delay: Duration, on_piece: &mut dyn FnMut(Piece)) {
        on_piece(Piece::Restart);
        self.user.emit(Event::Retry { error, delay });
    }

    /// One request, within the budget. It gives the outcome, and whether the model had begun to answer.
    fn charged_try(
        &self,
        prompt: &Prompt<'_>,
        repairs: &Repairs,
        cancel: &Cancel,
        on_piece: &mut dyn FnMut(Piece),
    ) -> Result<(Result<ChatReply>, bool)> {
        let _reservation = self.ledger.budget.reserve(|| self.highest_cost(), cancel)?;
        self.user.trail.model_request(&self.id)?;
        let mut streamed_bytes = None;
        let outcome = self.send(prompt, repairs, cancel, &mut |event| {
            let bytes = streamed_bytes.get_or_insert(0);
            if let ChatEvent::Text { text } | ChatEvent::Reasoning { text } = &event {
                *bytes += text.len();
            }
            on_piece(Piece::Event(event));
        });
        if let Err(error) = &outcome {
            self.user.trail.model_reply(&self.id, Err(error));
        }
        match (outcome, streamed_bytes) {
            (Ok(reply), _) => Ok((Ok(self.priced(reply)?), true)),
            (Err(error), Some(bytes)) => {
                self.charge_for_cut_reply(prompt, bytes)?;
                Ok((Err(error), true))
            }
            (Err(error), None) => Ok((Err(error), false)),
        }
    }

    fn send(
        &self,
        prompt: &Prompt<'_>,
        repairs: &Repairs,
        cancel: &Cancel,
        on_event: &mut dyn FnMut(ChatEvent),
    ) -> Result<ChatReply> {
        let json;
        let messages;
        let request = if repairs.reach_into(prompt.messages) {
            json = serde_json::to_string(&repairs.applied_to(self.request(prompt)?))?;
            vec![json.as_str()]
        } else {
            json = self.head(prompt, &repairs.options(self.options.clone()))?;
            let takes_tickets = self.provider.plugin.manifest.picture_tickets;
            messages = if takes_tickets { prompt.messages.into() } else { tickets::redeem(prompt.messages) };
            vec![json.as_str(), r#","messages":["#, &*messages, "]}"]
        };
        self.user.emit(Event::Waiting);
        let mut splitter = Splitter::default();
        let mut reply =
            self.instance.watch_json::<ChatRequest>(&request, self.silence, cancel, &mut |signal| match signal {
                Signal::Event(event) => match serde_json::from_str(event.get()).unwrap_or(ChatEvent::Working) {
                    ChatEvent::Text { text } => splitter.push(&text).into_iter().for_each(&mut *on_event),
                    other => on_event(other),
                },
                Signal::Progress(progress) => self.user.emit(Event::Progress { call_id: None, progress: &progress }),
            })?;
        splitter.finish().into_iter().for_each(on_event);
        inline_reasoning::separate(&mut reply.parts, reply.finish);
        Ok(reply)
    }

    /// The JSON of a request up to its messages. They come last, so that a plugin need read only the new ones.
    fn head(&self, prompt: &Prompt<'_>, options: &ChatOptions) -> Result<String> {
        #[derive(Serialize)]
        struct Head<'a> {
            model: &'a str,
            options: &'a ChatOptions,
            system: &'a str,
            tools: &'a [Box<RawValue>],
        }
        let Prompt { system, tools, .. } = *prompt;
        let mut head = serde_json::to_string(&Head { model: &self.id.model, options, system, tools })?;
        head.pop();
        Ok(head)
    }

    /// The request in a form that can be changed, which takes time with the length of the conversation.
    fn request(&self, prompt: &Prompt<'_>) -> Result<ChatRequest> {
        let head = self.head(prompt, &self.options)?;
        Ok(serde_json::from_str(&format!(r#"{head},"messages":[{}]}}"#, tickets::redeem(prompt.messages)))?)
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

    fn explain(&self, mut error: Error, retries: u32, cancel: &Cancel) -> Error {
        let request = self.instance.take_failed_request().map(|request| format!(" [{request}]")).unwrap_or_default();
        if missing_model::is_suspected(&error) {
            let listed = self.instance.watch::<ListModels>(&ListModels {}, DESCRIBE_TIMEOUT, cancel, &mut |_| {});
            error.message.extend(missing_model::alternatives(&self.id.model, listed.unwrap_or_default().models));
        }
        if error.kind == ErrorKind::Refused {
            error.message += "; if later messages are blocked too, /rewind goes back to before the cause";
        }
        let note = match (retries, error.retry_after_ms) {
            (_, Some(u64::MAX)) => " (the server asks for no retry)".into(),
            (0, Some(milliseconds)) => format!(" (the server asks for a wait of {} s)", milliseconds / 1000),
            (0, None) => String::new(),
            _ => format!(" (after {} tries)", retries + 1),
        };
        error.message = format!("{}: {}{note}{request}", self.id.provider, error.message);
        error
    }
}
