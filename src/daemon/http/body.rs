//! Answers that are written on another thread, after their headers have been sent.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use flate2::Compression;
use flate2::write::GzEncoder;
use http_body_util::{Either, Full};
use hyper::body::Frame;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::task::spawn_blocking;

const PIECE_BYTES: usize = 32 << 10;
/// The writer runs this far ahead of the client, which bounds an answer's memory.
const PIECES_AHEAD: usize = 4;

pub type Body = Either<Full<Bytes>, Pieces>;

/// A share of something scarce, which an answer keeps until it has been sent.
pub type Place = Option<OwnedSemaphorePermit>;

pub fn text(text: String) -> Body {
    Either::Left(Full::from(text))
}

/// What `write` writes, as it writes it.
pub fn streamed<W>(gzip: bool, place: Place, write: W) -> Body
where
    W: FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
{
    let (sender, receiver) = mpsc::channel(PIECES_AHEAD);
    spawn_blocking(move || {
        let outcome = if gzip {
            let mut encoder = GzEncoder::new(Pipe(&sender), Compression::fast());
            buffered(&mut encoder, write).and_then(|()| encoder.try_finish())
        } else {
            buffered(&mut Pipe(&sender), write)
        };
        if outcome.is_ok() {
            _ = sender.blocking_send(None);
        }
    });
    Either::Right(Pieces { receiver, _place: place })
}

/// What `write` writes, compressed.
pub fn packed(write: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<Bytes> {
    let encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut buffer = BufWriter::with_capacity(PIECE_BYTES, encoder);
    write(&mut buffer)?;
    let encoder = buffer.into_inner().map_err(io::IntoInnerError::into_error)?;
    Ok(encoder.finish()?.into())
}

fn buffered(
    output: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut buffer = BufWriter::with_capacity(PIECE_BYTES, output);
    write(&mut buffer)?;
    buffer.flush()
}

struct Pipe<'a>(&'a mpsc::Sender<Option<Bytes>>);

impl Write for Pipe<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let piece = &bytes[..bytes.len().min(2 * PIECE_BYTES)];
        let sent = self.0.blocking_send(Some(Bytes::copy_from_slice(piece)));
        sent.map(|()| piece.len()).map_err(|_| ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` marks the end. Without it the connection is cut, so that half a scrape cannot pass for a whole one.
pub struct Pieces {
    receiver: mpsc::Receiver<Option<Bytes>>,
    _place: Place,
}

impl hyper::body::Body for Pieces {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        self.receiver.poll_recv(context).map(|message| match message {
            Some(piece) => piece.map(|piece| Ok(Frame::data(piece))),
            None => Some(Err(ErrorKind::UnexpectedEof.into())),
        })
    }
}
