//! Gives the service its ticks, exactly when it needs one.

use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Shared, clock};

/// The wall clock can be set, so a long wait looks at it again now and then.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);

pub async fn run(shared: Rc<Shared>) {
    let mut timer = pin!(sleep(Duration::ZERO));
    loop {
        poll_fn(|context| {
            let Some(at_ms) = shared.service.borrow_mut().poll_next_tick_ms(context.waker()) else {
                return Poll::Pending;
            };
            match clock::until(at_ms) {
                Duration::ZERO => Poll::Ready(()),
                wait => {
                    timer.as_mut().reset(Instant::now() + wait.min(LONGEST_SLEEP));
                    timer.as_mut().poll(context)
                }
            }
        })
        .await;
        shared.service.borrow_mut().handle_tick(clock::now_ms());
        tokio::task::yield_now().await;
    }
}
