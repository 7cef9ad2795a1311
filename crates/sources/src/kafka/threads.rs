//! Blocking calls that must not hold up a sample or the exit.

use std::sync::mpsc;
use std::thread;

use super::clock::Deadline;

/// A blocking call on a thread of its own, which need not be waited for.
pub struct Background<T>(mpsc::Receiver<T>);

impl<T: Send + 'static> Background<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Background<T> {
        let (sender, receiver) = mpsc::sync_channel(1);
        let thread = thread::Builder::new().name("kafka-call".to_owned());
        if let Err(error) = thread.spawn(move || drop(sender.send(work()))) {
            tracing::warn!("could not start a thread: {error}");
        }
        Background(receiver)
    }

    pub fn wait(self, deadline: Deadline) -> Option<T> {
        loop {
            match self.0.recv_timeout(deadline.next_wait()) {
                Err(mpsc::RecvTimeoutError::Timeout) if !deadline.has_passed() => {}
                outcome => return outcome.ok(),
            }
        }
    }
}
