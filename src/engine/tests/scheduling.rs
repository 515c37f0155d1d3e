use std::collections::BTreeMap;

use proptest::prelude::*;

use super::ROOMY;
use crate::engine::{CacheHit, Limits, Prefix, RequestId, Scheduler};

/// The prompt tokens and the decoding requests of each step, for requests that all wait from the start.
fn steps(limits: Limits, lengths: &[(u32, u32)], hit: CacheHit) -> (Vec<(u32, u32)>, u64) {
    let (mut scheduler, mut steps) = (Scheduler::new(limits), Vec::new());
    lengths.iter().for_each(|(input, output)| _ = scheduler.submit(*input, *output));
    while let Some(work) = scheduler.begin_step(|_| hit) {
        steps.push((work.prefill_tokens as u32, work.decoding as u32));
        while scheduler.take_ended().is_some() {}
    }
    (steps, scheduler.preemptions())
}

#[test]
fn each_limit_shapes_the_steps() {
    for (limits, expected) in [
        (ROOMY, &[(128, 0), (0, 2)][..]),
        (Limits { max_num_seqs: 1, ..ROOMY }, &[(64, 0), (0, 1), (64, 0), (0, 1)]),
        (Limits { kv_cache_tokens: Some(100), ..ROOMY }, &[(64, 0), (0, 1), (64, 0), (0, 1)]),
        (Limits { max_num_batched_tokens: 50, ..ROOMY }, &[(50, 0), (50, 0), (28, 1), (0, 1)]),
    ] {
        assert_eq!(steps(limits, &[(64, 2), (64, 2)], CacheHit::default()).0, expected, "{limits:?}");
    }
}

#[test]
fn a_head_that_does_not_fit_holds_up_those_that_would() {
    let limits = Limits { kv_cache_tokens: Some(200), ..ROOMY };
    let (steps, _) = steps(limits, &[(100, 2), (150, 1), (10, 1)], CacheHit::default());
    assert_eq!(steps, [(100, 0), (0, 1), (160, 0)]);
}

#[test]
fn a_seat_comes_free_one_step_late_under_asynchronous_scheduling() {
    let third_starts_at = |async_scheduling| {
        let limits = Limits { max_num_seqs: 2, async_scheduling, ..ROOMY };
        steps(limits, &[(10, 1), (10, 9), (33, 1)], CacheHit::default()).0.iter().position(|step| step.0 == 33)
    };
    assert_eq!([false, true].map(third_starts_at), [Some(1), Some(2)]);
}

#[test]
fn a_hit_is_not_computed_and_a_shared_prefix_is_stored_once() {
    let limits = Limits { kv_cache_tokens: Some(150), ..ROOMY };
    let first_step = |shared| {
        let hit = CacheHit { cached_tokens: 96, shared: Prefix { key: 1, tokens: shared } };
        steps(limits, &[(100, 2); 3], hit).0[0]
    };
    assert_eq!([0, 96].map(first_step), [(4, 0), (12, 0)]);
}

#[test]
fn a_full_cache_preempts_the_newest_which_later_computes_only_what_it_has_lost() {
    let limits = Limits { kv_cache_tokens: Some(256), ..ROOMY };
    let (steps, preemptions) = steps(limits, &[(100, 60), (100, 60)], CacheHit::default());
    let prefills = Vec::from_iter(steps.iter().enumerate().filter(|(_, it)| it.0 > 0).map(|(at, it)| (at, it.0)));
    // It had 120 tokens. The oldest has stored 40 since, and its next token is due too.
    assert_eq!((preemptions, prefills, steps.len()), (1, vec![(0, 200), (60, 41)], 100));
}

#[test]
fn a_cancelled_request_gets_no_more_tokens_wherever_it_was() {
    let limits = Limits { max_num_batched_tokens: 100, kv_cache_tokens: Some(1000), ..ROOMY };
    let mut scheduler = Scheduler::new(limits);
    let [decoding, prefilling, waiting, kept] = [(); 4].map(|()| scheduler.submit(64, 2));
    let step = |scheduler: &mut Scheduler| {
        scheduler.begin_step(|_| CacheHit::default())?;
        let emitting = Vec::from_iter(scheduler.emitting());
        while scheduler.take_ended().is_some() {}
        Some(emitting)
    };
    assert_eq!((step(&mut scheduler), scheduler.running(), scheduler.waiting()), (Some(vec![decoding]), 2, 2));
    [decoding, prefilling, waiting].into_iter().for_each(|id| scheduler.cancel(id));
    assert_eq!(Vec::from_iter(std::iter::from_fn(|| step(&mut scheduler))), [[kept], [kept]]);
    assert_eq!(scheduler.kv_usage(), 0.0);
}

proptest! {
    #[test]
    fn every_request_gets_exactly_its_tokens_and_no_step_passes_a_limit(
        lengths in prop::collection::vec((1..150_u32, 1..40_u32), 1..30),
        (max_num_seqs, max_num_batched_tokens, size) in (1..12_u32, 1..300_u32, 190..900_u32),
        async_scheduling: bool,
        shares: bool,
    ) {
        let limits = Limits { max_num_seqs, max_num_batched_tokens, kv_cache_tokens: Some(size), async_scheduling };
        let (mut scheduler, mut tokens, mut starts) = (Scheduler::new(limits), BTreeMap::new(), Vec::new());
        lengths.iter().for_each(|(input, output)| _ = scheduler.submit(*input, *output));
        let hit = |id: RequestId| {
            let tokens = if shares { (lengths[id.0].0 - 1) / 32 * 32 } else { 0 };
            CacheHit { cached_tokens: tokens, shared: Prefix { key: 0, tokens } }
        };
        while let Some(work) = scheduler.begin_step(hit) {
            prop_assert!((1.0..=max_num_batched_tokens.into()).contains(&(work.prefill_tokens + work.decoding)));
            prop_assert!(scheduler.running() <= max_num_seqs && work.stored_context <= size.into());
            let mut new = Vec::from_iter(scheduler.emitting().filter(|id| !tokens.contains_key(id)));
            new.sort();
            starts.extend(new);
            scheduler.emitting().for_each(|id| *tokens.entry(id).or_insert(0) += 1);
            while scheduler.take_ended().is_some() {}
        }
        prop_assert!(starts.is_sorted());
        prop_assert_eq!(Vec::from_iter(tokens.into_values()), Vec::from_iter(lengths.iter().map(|it| it.1)));
        prop_assert_eq!((scheduler.waiting(), scheduler.kv_usage()), (0, 0.0));
    }
}
