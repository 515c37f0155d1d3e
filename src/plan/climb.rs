//! A load that finds its own level. It climbs from one request at a time, until more in flight give no more tokens.

use std::time::Duration;

use crate::{
    api::{Span, Stage, StageReport},
    measure::millis,
};

pub const FEWEST_POINTS: usize = 4;
const MOST_IN_FLIGHT: u32 = 1024;
/// Twice the requests in flight must give so many times the tokens.
const RISING: f64 = 1.1;
/// A level lasts for this part of the budget: there is time for every doubling, and for their last replies.
const LEVELS: u32 = 15;
/// One at a time, the first four doublings take so many replies' time.
const REPLIES_OF_FOUR_DOUBLINGS: f64 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summit {
    Flat,
    OutOfTime,
    MostInFlight,
    Failures,
    /// The last level says nothing of the server.
    ClientBehind,
}

/// What comes after the levels that are `done`.
pub fn next(done: &[StageReport], elapsed: Duration, budget: Duration, max_lag: Duration) -> Result<Stage, Summit> {
    let level = |concurrency| {
        let duration = Some(Span(Duration::from_millis((budget / LEVELS).as_millis().max(1) as u64)));
        Stage { concurrency: Some(concurrency), duration, ..Stage::BLANK }
    };
    let Some((first, last)) = done.first().zip(done.last()) else { return Ok(level(1)) };
    let (in_flight, summary) = (last.concurrency.unwrap_or(1), &last.summary);
    if summary.requests.failed > 0 {
        return Err(Summit::Failures);
    }
    if [summary.send_lag_ms, summary.read_lag_ms].into_iter().flatten().any(|lag| lag.p99 > millis(max_lag)) {
        return Err(Summit::ClientBehind);
    }
    let at_half = done.iter().rfind(|stage| stage.concurrency <= Some(in_flight / 2));
    let is_flat = at_half.is_some_and(|half| throughput(last) < throughput(half) * RISING);
    let reply = |stage: &StageReport| Duration::from_secs_f64(stage.summary.e2e_ms.map_or(0.0, |ms| ms.p90 / 1000.0));
    // At worst, twice the requests each take twice as long.
    let has_time = elapsed + budget / LEVELS + 2 * reply(last) <= budget;
    let is_slow = reply(first).mul_f64(REPLIES_OF_FOUR_DOUBLINGS) > budget / 2;
    match done.len() >= FEWEST_POINTS {
        true if is_flat => Err(Summit::Flat),
        true if in_flight >= MOST_IN_FLIGHT => Err(Summit::MostInFlight),
        true if !has_time => Err(Summit::OutOfTime),
        false if is_flat || is_slow => Ok(level(in_flight + in_flight.div_ceil(2))),
        _ => Ok(level(in_flight * 2)),
    }
}

/// Of output tokens, or of requests where there are none to count.
pub fn throughput(stage: &StageReport) -> f64 {
    stage.summary.throughput.map_or(0.0, |rates| rates.written().unwrap_or(rates.requests_per_second))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{from_value, json};

    use super::*;

    const BUDGET: Duration = Duration::from_mins(3);

    /// On a server that takes `lone_s` for a reply, and has room for `seats` at that speed.
    fn climbed(lone_s: f64, seats: u32) -> (Vec<u32>, Summit, Duration) {
        let (mut done, mut elapsed) = (Vec::<StageReport>::new(), Duration::ZERO);
        loop {
            let stage = match next(&done, elapsed, BUDGET, Duration::from_millis(100)) {
                Ok(stage) => stage,
                Err(summit) => return (done.iter().filter_map(|it| it.concurrency).collect(), summit, elapsed),
            };
            let in_flight = f64::from(stage.concurrency.unwrap());
            let reply_s = lone_s * (in_flight / f64::from(seats)).max(1.0);
            elapsed += Duration::from_secs_f64((stage.duration.unwrap().0.as_secs_f64() / reply_s).ceil() * reply_s);
            let ms = reply_s * 1000.0;
            let summary = json!({
                "requests": {"sent": 9, "succeeded": 9, "failed": 0, "good": 9},
                "throughput": {"requestsPerSecond": in_flight / reply_s},
                "e2eMs": {"mean": ms, "p50": ms, "p90": ms, "p95": ms, "p99": ms, "max": ms},
            });
            done.push(from_value(json!({"concurrency": stage.concurrency, "summary": summary, "models": []})).unwrap());
        }
    }

    #[test]
    fn it_doubles_until_throughput_is_flat_and_takes_small_steps_on_a_server_that_gains_nothing() {
        for (lone_s, seats, levels, summit) in [
            (1.0, 16, &[1, 2, 4, 8, 16, 32][..], Summit::Flat),
            (1.0, 1, &[1, 2, 3, 5], Summit::Flat),
            (0.1, 9999, &[1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024], Summit::MostInFlight),
            (25.0, 9999, &[1, 2, 3, 5, 10], Summit::OutOfTime),
        ] {
            let (found, end, _) = climbed(lone_s, seats);
            assert_eq!((&found[..], end), (levels, summit));
        }
    }

    proptest! {
        #[test]
        fn any_server_gives_four_points_within_the_budget_and_is_never_swamped(lone_s in 0.01..15.0f64, seats in 1..2000u32) {
            let (levels, _, elapsed) = climbed(lone_s, seats);
            prop_assert!(levels.len() >= FEWEST_POINTS && elapsed <= BUDGET.mul_f64(1.1), "{levels:?} {elapsed:?}");
            prop_assert!(levels.iter().all(|in_flight| *in_flight <= (4 * seats).max(6)), "{levels:?}");
        }
    }
}
