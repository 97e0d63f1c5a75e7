//! What the browser can ask for: the app's files, and once, with the ticket, the way to the agent.

use std::collections::HashSet;

use tiny_http::{Header, Method, Request, Response};

macro_rules! bundled {
    ($name:literal) => {
        include_str!(concat!(env!("OUT_DIR"), "/dist/", $name))
    };
}

/// A chart or an MCP app may run its own code, with no origin and nothing to load.
const FRAME_POLICY: &str = "sandbox allow-scripts allow-forms; default-src 'none'; script-src 'unsafe-inline'; \
    style-src 'unsafe-inline'; img-src data: blob:; media-src data: blob:; font-src data:; form-action 'none'; \
    base-uri 'none'; frame-ancestors 'self'";

pub struct Site {
    host: String,
    policy: String,
    /// The agent's address, secret included.
    socket: String,
    /// At most one. A keyed hash finds it, so the time that a guess takes tells nothing.
    tickets: HashSet<String>,
}

impl Site {
    pub fn new(host: String, agent: &str, secret: &str, ticket: String) -> Self {
        let socket = format!("{}/acp", agent.replacen("http", "ws", 1));
        let policy = format!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self' {socket}; \
             frame-src http://{host}/frame; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
        );
        Self { host, policy, socket: format!("{socket}?token={secret}"), tickets: HashSet::from([ticket]) }
    }

    pub fn was_entered(&self) -> bool {
        self.tickets.is_empty()
    }

    pub fn answer(&mut self, request: Request) {
        let header = |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str());
        let (status, kind, body) = match (request.method(), request.url()) {
            _ if header("Host") != Some(&self.host) => (403, "plain", "Use the address that was printed."),
            (Method::Post, "/enter") => match header("X-Ticket").is_some_and(|it| self.tickets.remove(it)) {
                true => (200, "plain", self.socket.as_str()),
                false => (401, "plain", "This ticket is wrong, or has been used."),
            },
            (Method::Get, "/") => (200, "html", bundled!("index.html")),
            (Method::Get, "/frame") => (200, "html", bundled!("frame.html")),
            (Method::Get, "/main.js") => (200, "javascript", bundled!("main.js")),
            (Method::Get, "/main.css") => (200, "css", bundled!("main.css")),
            (Method::Get, "/licences.txt") => (200, "plain", bundled!("licences.txt")),
            _ => (404, "plain", "Not found."),
        };
        let is_frame = request.url() == "/frame";
        let kind = format!("text/{kind}; charset=utf-8");
        let mut headers = vec![
            ("Content-Type", kind.as_str()),
            ("Content-Security-Policy", if is_frame { FRAME_POLICY } else { &self.policy }),
            ("Cache-Control", "no-store"),
            ("Referrer-Policy", "no-referrer"),
            ("X-Content-Type-Options", "nosniff"),
            ("X-DNS-Prefetch-Control", "off"),
        ];
        // This covers what a content policy does not, such as `preconnect`.
        headers.extend(is_frame.then_some(("Connection-Allowlist", "()")));
        let headers = headers.into_iter().flat_map(|(name, value)| Header::from_bytes(name, value));
        let response = headers.fold(Response::from_data(body).with_status_code(status), Response::with_header);
        // A browser that has gone needs no answer.
        let _ = request.respond(response);
    }
}
