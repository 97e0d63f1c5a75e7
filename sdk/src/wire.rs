//! The envelope around every message, and the three methods that every plugin has.

use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;

/// Declares message types: JSON objects whose missing fields take their default and whose unknown fields are ignored.
macro_rules! messages {
    ($($(#[$attribute:meta])* pub struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        $(#[$attribute])*
        pub struct $name { $($fields)* }
    )*};
}

/// Ties each method name to its parameter and result types, and lists them as the module's `METHODS`.
macro_rules! methods {
    ($($name:literal: $params:ty => $output:ty;)*) => {
        $(impl $crate::wire::Method for $params {
            const NAME: &'static str = $name;
            type Output = $output;
        })*

        /// The methods that this module defines.
        pub const METHODS: &[$crate::wire::MethodSchema] = &[$($crate::wire::MethodSchema {
            name: $name,
            params: schemars::SchemaGenerator::subschema_for::<$params>,
            result: schemars::SchemaGenerator::subschema_for::<$output>,
        }),*];
    };
}

/// The parameters of a method, tied to its name and its result.
pub trait Method: Serialize + DeserializeOwned {
    /// The name that the ABI's `call` receives.
    const NAME: &'static str;
    /// What a successful call returns.
    type Output: Serialize + DeserializeOwned;
}

/// A method's name, and how to generate the JSON Schemas of its messages.
pub struct MethodSchema {
    /// The method's name.
    pub name: &'static str,
    /// The schema of its parameters.
    pub params: fn(&mut SchemaGenerator) -> Schema,
    /// The schema of its result.
    pub result: fn(&mut SchemaGenerator) -> Schema,
}

/// A request, in either direction.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Request<P> {
    /// The instance, numbered by the host in `open`.
    #[serde(default)]
    pub instance: u64,
    /// The host's number for this call. A service request repeats it, so as to be cancelled with it; 0 between calls.
    #[serde(default)]
    pub call: u64,
    /// The method's parameters.
    pub params: P,
}

/// One message in a sink: exactly one field is set.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reply<T> {
    /// Something that happened while the call ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<T>,
    /// The outcome of a call that succeeded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<T>,
    /// The outcome of a call that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
}

impl<T> Reply<T> {
    /// An event.
    pub fn event(event: T) -> Self {
        Self { event: Some(event), result: None, error: None }
    }

    /// A result or an error.
    pub fn outcome(outcome: Result<T, Error>) -> Self {
        match outcome {
            Ok(result) => Self { event: None, result: Some(result), error: None },
            Err(error) => Self { event: None, result: None, error: Some(error) },
        }
    }
}

messages! {
    /// A message with nothing to say.
    pub struct Empty {}

    /// Makes an instance of one offer, for one session and its folder. No other call names the instance until this one
    /// has returned, so keep it quick and off the network. Every plugin must answer it.
    pub struct Open {
        /// The interface and its revision, such as `provider/1`.
        pub interface: String,
        /// Which of the manifest's providers, extensions, guards or commands is wanted.
        pub id: String,
        /// The session's id; empty outside a session.
        pub session_id: String,
        /// The session's folder. One process serves many sessions, so never use the process's own.
        pub working_dir: PathBuf,
        /// A provider's definition, or an extension's entry in the configuration.
        pub config: Value,
    }

    /// Ends an instance. The host handle is dead once this returns.
    pub struct Close {}

    /// Asks a call that is running on another thread to return soon. It may arrive just before or after that call.
    pub struct Cancel {
        /// The number of the call.
        pub call: u64,
    }
}

methods! {
    "open": Open => Empty;
    "close": Close => Empty;
    "cancel": Cancel => Empty;
}

/// For `skip_serializing_if`: leaves out what the reader would assume anyway.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
