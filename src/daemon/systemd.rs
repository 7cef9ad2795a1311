//! Tells systemd how the daemon is doing.

use std::sync::Arc;

use sd_notify::NotifyState;
use tracing::warn;

use super::published::Published;

pub fn ready() {
    notify(&[NotifyState::Ready]);
}

/// [`ready`] must follow, whether or not the reload succeeds.
pub fn reloading() {
    if let Ok(now) = NotifyState::monotonic_usec_now() {
        notify(&[NotifyState::Reloading, now]);
    }
}

pub fn stopping() {
    notify(&[NotifyState::Stopping]);
}

/// Does nothing where systemd is not listening.
fn notify(states: &[NotifyState<'_>]) {
    if let Err(error) = sd_notify::notify(states) {
        warn!("cannot notify systemd: {error}");
    }
}

/// An unreachable cluster is no reason for a restart, but a stuck loop is.
pub async fn feed_watchdog(published: Arc<Published>) {
    let Some(limit) = sd_notify::watchdog_enabled() else { return };
    loop {
        if published.edit().is_alive() {
            notify(&[NotifyState::Watchdog]);
        }
        tokio::time::sleep(limit / 3).await;
    }
}
