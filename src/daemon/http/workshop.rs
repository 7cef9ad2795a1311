//! Makes the answers that take work, and bounds the memory that they hold until they are sent.

use std::sync::{Arc, Weak};

use bytes::Bytes;
use hyper::StatusCode;
use partwise_core::model::review::Review;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::spawn_blocking;

use super::body::Place;
use super::routes::Refusal;

/// Requests that may wait for their turn, with the one that has it.
const QUEUE: usize = 8;
/// Of answers that their clients have yet to read. Past this, the next answer waits for them.
const UNSENT_BYTES: usize = 32 << 20;

/// A finished answer, in gzip.
#[derive(Debug, Clone)]
pub struct Packed {
    pub status: StatusCode,
    pub bytes: Bytes,
}

pub struct Workshop {
    queue: Semaphore,
    /// One answer is made at a time, since each may hold a second review in memory.
    turn: Arc<Semaphore>,
    unsent_bytes: Arc<Semaphore>,
    /// The page that asks nothing, with the review that it shows.
    page: Mutex<Option<(Weak<Review>, Packed)>>,
}

impl Workshop {
    pub fn new() -> Workshop {
        Workshop {
            queue: Semaphore::new(QUEUE),
            turn: Arc::new(Semaphore::new(1)),
            unsent_bytes: Arc::new(Semaphore::new(UNSENT_BYTES)),
            page: Mutex::new(None),
        }
    }

    /// What `make` makes, once its turn has come. Keep the place until the answer has been sent.
    pub async fn in_turn(&self, make: impl Job) -> Result<(Packed, Place), Refusal> {
        let _queued = self.queue.try_acquire().map_err(|_| busy())?;
        let turn = self.turn.clone().acquire_owned().await.map_err(failed)?;
        // The turn moves with the work, which goes on even if its client leaves.
        let (made, _turn) = spawn_blocking(move || (make(), turn)).await.map_err(failed)?;
        let answer = made?;
        let bytes = answer.bytes.len().min(UNSENT_BYTES) as u32;
        let room = self.unsent_bytes.clone().acquire_many_owned(bytes).await.map_err(failed)?;
        Ok((answer, Some(room)))
    }

    /// The page of a review. Only the first request for that review runs `make`.
    pub async fn page_of(&self, review: &Arc<Review>, make: impl Job) -> Result<Packed, Refusal> {
        let review = Arc::downgrade(review);
        let mut kept = self.page.lock().await;
        if let Some((shown, page)) = &*kept
            && shown.ptr_eq(&review)
        {
            return Ok(page.clone());
        }
        let page = at_once(make).await?;
        *kept = Some((review, page.clone()));
        Ok(page)
    }
}

/// Work that makes an answer, on a thread of its own.
pub trait Job: FnOnce() -> Result<Packed, Refusal> + Send + 'static {}

impl<F: FnOnce() -> Result<Packed, Refusal> + Send + 'static> Job for F {}

/// For an answer that is small and quick, whatever the cluster's size.
pub async fn at_once(make: impl Job) -> Result<Packed, Refusal> {
    spawn_blocking(make).await.map_err(failed)?
}

pub fn busy() -> Refusal {
    let line = "too many clients are reading the review; try again in a moment";
    (StatusCode::SERVICE_UNAVAILABLE, line.to_owned())
}

pub fn failed(error: impl std::fmt::Display) -> Refusal {
    tracing::error!("cannot answer a request: {error:#}");
    (StatusCode::INTERNAL_SERVER_ERROR, "the answer could not be made; the log says why".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(text: &'static str) -> impl Job {
        move || Ok(Packed { status: StatusCode::OK, bytes: text.into() })
    }

    #[tokio::test]
    async fn the_page_is_made_once_for_each_review() {
        let workshop = Workshop::new();
        let (old, new) = (Arc::new(Review::default()), Arc::new(Review::default()));
        let mut served = Vec::new();
        for (review, text) in [(&old, "first"), (&old, "second"), (&new, "third")] {
            served.push(workshop.page_of(review, answer(text)).await.unwrap().bytes);
        }
        assert_eq!(served, ["first", "first", "third"]);
    }

    #[tokio::test]
    async fn a_full_queue_refuses_and_answers_that_are_not_read_keep_no_turn() {
        let workshop = Arc::new(Workshop::new());
        let turn = workshop.turn.clone().acquire_owned().await.unwrap();
        let ask = |_| {
            let workshop = workshop.clone();
            tokio::spawn(async move { workshop.in_turn(answer("what if")).await })
        };
        let waiting: Vec<_> = (0..QUEUE).map(ask).collect();
        while workshop.queue.available_permits() > 0 {
            tokio::task::yield_now().await;
        }
        assert_eq!(workshop.in_turn(answer("one more")).await.unwrap_err(), busy());

        drop(turn);
        let mut unread = Vec::new();
        for request in waiting {
            unread.push(request.await.unwrap().unwrap());
        }
        assert!(unread.iter().all(|(answer, _)| answer.bytes == "what if"));
    }

    #[tokio::test]
    async fn a_failure_is_a_status_and_frees_the_turn() {
        let workshop = Workshop::new();
        let (status, _) = workshop.in_turn(|| panic!("a fault")).await.unwrap_err();
        assert_eq!(status, StatusCode::INTERNAL_SERVER_ERROR);
        assert!(workshop.in_turn(answer("next")).await.is_ok());
    }
}
