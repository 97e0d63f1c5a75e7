//! A client on a WebSocket, a message a frame.

use std::sync::Arc;
use std::time::Duration;

use brant_base::http::listen::{ConnectionSlot, Request, Response, header, plain, with};
use futures_util::{FutureExt, SinkExt, StreamExt};
use hyper::StatusCode;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use super::HEARTBEAT;
use crate::{Client, MAX_MESSAGE, Server};

pub fn accept(server: &Arc<Server>, request: Request, slot: ConnectionSlot) -> Response {
    let key = header(&request, "sec-websocket-key");
    if key.is_empty() || header(&request, "sec-websocket-version") != "13" {
        return with(plain(StatusCode::BAD_REQUEST, "This is no WebSocket handshake."), "sec-websocket-version", "13");
    }
    let response =
        with(plain(StatusCode::SWITCHING_PROTOCOLS, ""), "sec-websocket-accept", &derive_accept_key(key.as_bytes()));
    let server = server.clone();
    tokio::spawn(async move {
        if let Ok(upgraded) = hyper::upgrade::on(request).await {
            converse(&server, upgraded).await;
        }
        drop(slot);
    });
    with(with(response, "upgrade", "websocket"), "connection", "upgrade")
}

async fn converse(server: &Arc<Server>, upgraded: Upgraded) -> Option<()> {
    let limit = Some(MAX_MESSAGE);
    let config = WebSocketConfig::default().read_buffer_size(8 << 10).max_message_size(limit).max_frame_size(limit);
    let mut socket = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
    let client = Client::new(false);
    let lease = client.lease("")?;
    let (mut sink, mut stream) = (&mut socket).split();
    let read = async {
        loop {
            match stream.next().await? {
                Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                    server.receive_text(&client, &message.into_data())
                }
                Ok(_) => {}
                Err(Error::Capacity(_)) => return Some((CloseCode::Size, "the message is too large")),
                Err(_) => return None,
            }
        }
    };
    let write = async {
        loop {
            let mut next = Some(match tokio::time::timeout(HEARTBEAT, lease.next()).await {
                Ok(text) => Message::text(text?),
                Err(_) => Message::Ping(Default::default()),
            });
            // What has gathered goes out together.
            while let Some(message) = next {
                sink.feed(message).await.ok()?;
                next = lease.next().now_or_never().flatten().map(Message::text);
            }
            sink.flush().await.ok()?;
        }
    };
    let farewell = tokio::select! {
        biased;
        () = client.gone() => Some((CloseCode::Policy, "too far behind; connect again")),
        farewell = read => farewell,
        farewell = write => farewell,
    };
    client.close();
    drop((sink, stream));
    let (code, reason) = farewell?;
    let part = async {
        socket.close(Some(CloseFrame { code, reason: reason.into() })).await.ok()?;
        // A socket that is closed with input unread is reset, and the peer may never see the reason.
        tokio::io::copy(socket.get_mut(), &mut tokio::io::sink()).await.ok()
    };
    tokio::time::timeout(Duration::from_secs(5), part).await.ok()?.map(drop)
}
