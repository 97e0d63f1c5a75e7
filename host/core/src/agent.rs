//! A session, as an embedding program sees it.

use std::sync::Arc;

use brant_automation::FEATURES;

use crate::{
    App, Cancel, Entry, ExtensionConfig, Frontend, Function, Inbox, Message, Meter, Mode, ModelId, Options, Result,
    Session, Stop,
};

/// A conversation with a model that can use tools. Dropping it ends its plugins' instances and their children.
pub struct Agent(brant_agent::Agent);

impl Agent {
    /// Starts or resumes a session.
    pub fn start(app: &Arc<App>, options: Options, frontend: Arc<dyn Frontend>, cancel: &Cancel) -> Result<Self> {
        let mut agent = brant_agent::Agent::start(&app.0, &FEATURES, options, frontend, cancel)?;
        agent.copy_log()?;
        Ok(Self(agent))
    }

    /// The session's name, folder, model and the like. Its id is empty if it is not stored.
    pub fn session(&self) -> &Session {
        self.0.session()
    }

    /// The whole log, with what was compacted away.
    pub fn history(&self) -> &[Entry] {
        self.0.log().copy()
    }

    /// The conversation as the model sees it.
    pub fn messages(&self) -> Vec<&Message> {
        self.0.messages()
    }

    /// How full the context window is. The first call may ask the server for its size.
    pub fn meter(&self, cancel: &Cancel) -> Result<Meter> {
        self.0.meter(cancel)
    }

    /// Gives the model a message of the user's, and works until it has answered.
    /// However that ends, the history is whole and the session can go on.
    pub fn prompt(&mut self, message: Message, cancel: &Cancel) -> Result<Stop> {
        self.0.prompt(message, cancel)
    }

    /// Goes on from where the history ends.
    pub fn proceed(&mut self, cancel: &Cancel) -> Result<Stop> {
        self.0.proceed(cancel)
    }

    /// The way to steer a turn, or to queue a follow-up, from another thread.
    pub fn inbox(&self) -> Inbox {
        self.0.inbox()
    }

    /// Summarises the conversation now. False if there was nothing to summarise.
    pub fn compact(&mut self, cancel: &Cancel) -> Result<bool> {
        self.0.compact(cancel)
    }

    /// Makes the model forget the conversation. The log keeps it.
    pub fn clear(&mut self) -> Result<()> {
        self.0.clear()
    }

    /// Makes the model see `messages` in place of the conversation. The log keeps both.
    pub fn rewrite(&mut self, messages: Vec<Message>) -> Result<()> {
        self.0.rewrite(messages)
    }

    /// Which calls need approval.
    pub fn mode(&self) -> Mode {
        self.0.mode()
    }

    /// Changes which calls need approval, and stores that with the session.
    pub fn set_mode(&mut self, mode: Mode) -> Result<()> {
        self.0.set_mode(mode)
    }

    /// Goes on with another provider, model or both. What is not given stays, or is the new provider's usual model.
    pub fn set_model(&mut self, provider: Option<&str>, model: Option<&str>, cancel: &Cancel) -> Result<ModelId> {
        self.0.set_model(provider, model, cancel)
    }

    /// Adds an extension to this session alone.
    pub fn add_extension(&mut self, config: ExtensionConfig, cancel: &Cancel) -> Result<()> {
        self.0.add_extension(config, cancel)
    }

    /// Offers the model functions of this program's own. Policy and rules know them as the extension `name`.
    pub fn add_functions(&mut self, name: &str, functions: impl IntoIterator<Item = Function>) -> Result<()> {
        self.0.add_functions(name, functions)
    }

    /// Takes up new versions of the plugins in use, and says which ones changed. Calls under way end on the old ones.
    pub fn reload(&mut self, cancel: &Cancel) -> Result<Vec<String>> {
        self.0.reload(cancel)
    }
}
