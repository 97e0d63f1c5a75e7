//! rmcp's errors, in words for a user and in terms that decide what to do next.

use brant_base::http;
use brant_sdk::{Error, ErrorKind};
use rmcp::ServiceError;
use rmcp::model::ErrorData;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use serde_json::Value;

use super::reading;

/// In revision 2025-11-25, the error with which a server sends the user to a web page.
const URL_ELICITATION_REQUIRED: i32 = -32042;

pub struct Failure {
    pub error: Error,
    pub cause: Cause,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Cause {
    /// The server wants a sign-in, or one with more scopes. Holds its `WWW-Authenticate` header, if it sent one.
    Challenge(String),
    /// The authorization server no longer knows our client.
    UnknownClient,
    /// The user must first visit these pages. Each is the `params` of an elicitation.
    Visits(Vec<Value>),
    /// The server answered, with an error.
    Refused,
    /// The connection is of no more use.
    Lost,
    Other,
}

impl Failure {
    fn new(cause: Cause, error: Error) -> Self {
        Self { error, cause }
    }

    pub fn closed() -> Self {
        Self::new(Cause::Lost, Error::other("the server closed the connection"))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::new(Cause::Other, error)
    }
}

impl From<ErrorData> for Failure {
    fn from(error: ErrorData) -> Self {
        let data = error.data.unwrap_or_default();
        if data == reading::UNREADABLE {
            return Error::other(error.message).into();
        }
        let cause = match data["elicitations"].as_array() {
            Some(pages) if error.code.0 == URL_ELICITATION_REQUIRED && !pages.is_empty() => {
                Cause::Visits(pages.clone())
            }
            _ => Cause::Refused,
        };
        Self::new(cause, Error::other(format_args!("the server answered: {} (error {})", error.message, error.code.0)))
    }
}

impl From<ServiceError> for Failure {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => error.into(),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::closed(),
            ServiceError::ResponseTooLarge { max_line_length } => {
                Error::other(format_args!("the server's answer is larger than {} MB", max_line_length >> 20)).into()
            }
            other => Error::other(other).into(),
        }
    }
}

impl From<ClientInitializeError> for Failure {
    fn from(error: ClientInitializeError) -> Self {
        match error {
            ClientInitializeError::JsonRpcError(error) => error.into(),
            ClientInitializeError::TransportError { error, .. } => error.into(),
            ClientInitializeError::LegacyFallbackFailed { fallback, .. } => (*fallback).into(),
            ClientInitializeError::ConnectionClosed(_) => Self::closed(),
            other => Self::new(Cause::Refused, Error::other(other)),
        }
    }
}

impl From<DynamicTransportError> for Failure {
    fn from(error: DynamicTransportError) -> Self {
        let Ok(error) = error.error.downcast::<StreamableHttpError<reqwest::Error>>() else { return Self::closed() };
        let refused =
            |why: &str| Error::new(ErrorKind::Auth, format_args!("the server refused the credentials: {why}"));
        match *error {
            StreamableHttpError::AuthRequired(answer) => {
                Self::new(Cause::Challenge(answer.www_authenticate_header), refused("HTTP 401"))
            }
            // rmcp gives a 401 without a challenge only as text.
            StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP 401") => {
                Self::new(Cause::Challenge(String::new()), refused("HTTP 401"))
            }
            StreamableHttpError::UnexpectedServerResponse(text)
                if text.starts_with("HTTP 404") || text.starts_with("HTTP 405") =>
            {
                let fix = "check its address, which must be for streamable HTTP and not for the older SSE";
                Self::new(Cause::Refused, Error::other(format_args!("the server answered {text:.8}; {fix}")))
            }
            StreamableHttpError::InsufficientScope(answer) => match answer.required_scope {
                Some(scope) => Self::new(
                    Cause::Challenge(answer.www_authenticate_header),
                    refused(&format!("it wants the scope {scope}")),
                ),
                None => refused("HTTP 403").into(),
            },
            StreamableHttpError::Auth(AuthError::TokenRefreshFailed(why)) if why.contains("_client") => {
                Self::new(Cause::UnknownClient, refused(&why))
            }
            StreamableHttpError::Client(error) => Self::new(Cause::Lost, http::explain(&error)),
            StreamableHttpError::TransportChannelClosed => Self::closed(),
            error @ (StreamableHttpError::HttpStatus(_) | StreamableHttpError::Auth(_)) => Error::other(error).into(),
            other => Self::new(Cause::Refused, Error::other(format_args!("{:.500}", other.to_string()))),
        }
    }
}
