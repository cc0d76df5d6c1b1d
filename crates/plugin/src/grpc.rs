//! gRPC calls on one HTTP/2 connection.

use std::ops::ControlFlow;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use h2::RecvStream;
use h2::client::SendRequest;
use h2::server::{Connection, SendResponse};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, Uri, header, response};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode, percent_encode};
use prost::Message;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::AbortHandle;

/// The largest reply, be it one message or many. The largest known, a schema, has 7 MB.
const REPLY_LIMIT: usize = 256 << 20;
/// Wide enough that a plugin never waits for leave to go on sending.
const WINDOW: u32 = 16 << 20;
const FRAME: u32 = 1 << 20;
/// A flag for compression, then the length.
const PREFIX: usize = 5;

const STATUS: &str = "grpc-status";
const MESSAGE: &str = "grpc-message";
const UNIMPLEMENTED: &[u8] = b"12";
const INTERNAL: &[u8] = b"13";
const GRPC: &str = "application/grpc";

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{0}")]
    Connection(#[from] h2::Error),
    #[error("it does not have this feature")]
    Unimplemented,
    #[error("{0}")]
    Refused(String),
    #[error("its reply is malformed ({0})")]
    Malformed(String),
    #[error("the message is larger than the limit of {} MiB", REPLY_LIMIT >> 20)]
    TooLarge,
}

#[derive(Clone)]
pub struct Channel {
    sender: SendRequest<Bytes>,
    connection: AbortHandle,
}

impl Channel {
    /// The current runtime does the connection's I/O. Calls can be awaited anywhere.
    pub async fn open(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self, h2::Error> {
        let mut builder = h2::client::Builder::new();
        builder
            .initial_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME)
            .enable_push(false);
        let (sender, connection) = builder.handshake(stream).await?;
        Ok(Self { sender, connection: tokio::spawn(connection).abort_handle() })
    }

    /// Fails the calls that still wait, and all later ones.
    pub fn close(&self) {
        self.connection.abort();
    }

    /// Sends one message and returns the one that answers it, undecoded.
    pub async fn call(
        &self,
        path: &'static str,
        request: &impl Message,
    ) -> Result<Bytes, CallError> {
        let (head, mut body) = self.send(path, request).await?;
        // A call that fails at once has its status among the headers, and its stream may already be reset.
        if head.headers.contains_key(STATUS) {
            check_status(&head.headers)?;
        }
        let reply = whole_body(&mut body).await?;
        check_status(&body.trailers().await?.unwrap_or_default())?;
        only_message(reply)
    }

    /// Sends one message, and passes on each that answers it until `receive` has had enough.
    pub async fn stream(
        &self,
        path: &'static str,
        request: &impl Message,
        mut receive: impl FnMut(Bytes) -> Result<ControlFlow<()>, CallError>,
    ) -> Result<(), CallError> {
        let (head, mut body) = self.send(path, request).await?;
        if head.headers.contains_key(STATUS) {
            return check_status(&head.headers);
        }
        let (mut pending, mut total) = (BytesMut::new(), 0);
        while let Some(chunk) = next_chunk(&mut body).await? {
            total += chunk.len();
            if total > REPLY_LIMIT {
                return Err(CallError::TooLarge);
            }
            pending.put(chunk);
            while let Some(message) = take_message(&mut pending)? {
                if receive(message)?.is_break() {
                    return Ok(());
                }
            }
            // A sender that is quicker than we are would keep the rest of this thread from ever running.
            tokio::task::yield_now().await;
        }
        check_status(&body.trailers().await?.unwrap_or_default())?;
        match pending.is_empty() {
            true => Ok(()),
            false => Err(CallError::Malformed("it ends within a message".into())),
        }
    }

    /// Opens a stream and throws away what it brings.
    pub async fn drain(self, path: &'static str) -> Result<(), CallError> {
        let (_, mut body) = self.send(path, &()).await?;
        while next_chunk(&mut body).await?.is_some() {}
        Ok(())
    }

    async fn send(
        &self,
        path: &'static str,
        message: &impl Message,
    ) -> Result<(response::Parts, RecvStream), CallError> {
        let frame = frame(message)?;
        let (response, mut body) =
            self.sender.clone().ready().await?.send_request(request(path), false)?;
        // A server may answer and close the stream before it has read the request. The response then says why.
        body.send_data(frame, true).ok();
        Ok(response.await?.into_parts())
    }
}

/// The server's side of a connection.
pub async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
    stream: S,
) -> Result<Connection<S, Bytes>, h2::Error> {
    let mut builder = h2::server::Builder::new();
    builder
        .initial_window_size(WINDOW)
        .initial_connection_window_size(WINDOW)
        .max_frame_size(FRAME);
    builder.handshake(stream).await
}

/// Answers a call with a [framed](frame) message or a failure. A caller that has gone needs no answer.
pub fn answer(respond: &mut SendResponse<Bytes>, outcome: Result<Bytes, CallError>) {
    let mut trailers = HeaderMap::new();
    let status = match &outcome {
        Ok(_) => b"0",
        Err(CallError::Unimplemented) => UNIMPLEMENTED,
        Err(_) => INTERNAL,
    };
    trailers
        .extend(HeaderValue::from_bytes(status).map(|it| (HeaderName::from_static(STATUS), it)));
    if let Err(error) = &outcome {
        let text = percent_encode(error.to_string().as_bytes(), NON_ALPHANUMERIC).to_string();
        trailers
            .extend(HeaderValue::try_from(text).map(|it| (HeaderName::from_static(MESSAGE), it)));
    }
    let mut head = Response::new(());
    head.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(GRPC));
    let sent = respond.send_response(head, false).and_then(|mut body| {
        outcome.into_iter().try_for_each(|frame| body.send_data(frame, false))?;
        body.send_trailers(trailers)
    });
    sent.ok();
}

pub fn frame(message: &impl Message) -> Result<Bytes, CallError> {
    let length = u32::try_from(message.encoded_len()).map_err(|_| CallError::TooLarge)?;
    let mut frame = Vec::with_capacity(PREFIX + length as usize);
    frame.put_u8(0);
    frame.put_u32(length);
    message.encode(&mut frame).expect("a vector grows as needed");
    Ok(frame.into())
}

pub async fn whole_body(body: &mut RecvStream) -> Result<BytesMut, CallError> {
    let mut whole = BytesMut::new();
    while let Some(chunk) = next_chunk(body).await? {
        whole.put(chunk);
        if declared_length(&whole)?.is_some_and(|length| whole.len() > PREFIX + length) {
            return Err(not_one_message());
        }
    }
    Ok(whole)
}

pub fn only_message(mut body: BytesMut) -> Result<Bytes, CallError> {
    match (body.try_get_u8(), body.try_get_u32()) {
        (Ok(0), Ok(length)) if length as usize == body.len() => Ok(body.freeze()),
        _ => Err(not_one_message()),
    }
}

fn not_one_message() -> CallError {
    CallError::Malformed("it is not one plain message".into())
}

fn request(path: &'static str) -> Request<()> {
    let uri = Uri::builder()
        .scheme(Scheme::HTTPS)
        .authority(Authority::from_static("localhost"))
        .path_and_query(PathAndQuery::from_static(path));
    Request::post(uri.build().expect("the parts are constants"))
        .header(header::CONTENT_TYPE, HeaderValue::from_static(GRPC))
        .header(header::TE, HeaderValue::from_static("trailers"))
        .body(())
        .expect("the headers are constants")
}

/// The first message of a stream's bytes, once all of it has arrived.
pub fn take_message(pending: &mut BytesMut) -> Result<Option<Bytes>, CallError> {
    let length = declared_length(pending)?.filter(|length| pending.len() >= PREFIX + length);
    Ok(length.map(|length| pending.split_to(PREFIX + length).freeze().slice(PREFIX..)))
}

/// The length of the first message, once its prefix has arrived.
fn declared_length(bytes: &[u8]) -> Result<Option<usize>, CallError> {
    let Some(mut prefix) = bytes.get(..PREFIX) else { return Ok(None) };
    match (prefix.get_u8(), prefix.get_u32() as usize) {
        (1.., _) => Err(CallError::Malformed("it is compressed".into())),
        (_, length) if length > REPLY_LIMIT => Err(CallError::TooLarge),
        (_, length) => Ok(Some(length)),
    }
}

async fn next_chunk(body: &mut RecvStream) -> Result<Option<Bytes>, h2::Error> {
    let chunk = body.data().await.transpose()?;
    body.flow_control().release_capacity(chunk.as_ref().map_or(0, Bytes::len))?;
    Ok(chunk)
}

fn check_status(headers: &HeaderMap) -> Result<(), CallError> {
    match headers.get(STATUS).map(HeaderValue::as_bytes) {
        Some(b"0") => Ok(()),
        Some(UNIMPLEMENTED) => Err(CallError::Unimplemented),
        Some(code) => Err(CallError::Refused(match headers.get(MESSAGE) {
            Some(message) => percent_decode(message.as_bytes()).decode_utf8_lossy().into_owned(),
            None => format!("gRPC status {}", code.escape_ascii()),
        })),
        None => Err(CallError::Malformed("it has no status".into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_of_a_stream_may_be_split_anywhere() {
        let stream = b"\0\0\0\0\x02ab\0\0\0\0\0\0\0\0\0\x01c";
        for size in 1..=stream.len() {
            let (mut pending, mut messages) = (BytesMut::new(), Vec::new());
            for chunk in stream.chunks(size) {
                pending.put(chunk);
                messages.extend(std::iter::from_fn(|| take_message(&mut pending).unwrap()));
            }
            assert_eq!(messages, ["ab", "", "c"]);
        }
    }
}
