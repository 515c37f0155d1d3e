//! Several replicas behind a router, in virtual time. All times are milliseconds from the start of a stage.

use std::{cmp::Reverse, collections::BinaryHeap};

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{
    cache::{Piece, PieceCache, chained},
    limits::{BLOCK_TOKENS, Limits},
    model::EngineModel,
    replica::{Costs, Replica},
    run::{Latency, Run, Sent},
    sequence::RequestId,
};
use crate::{
    api::Routing,
    base::Seed,
    measure::{Counters, EngineGauges, Gauges, Scrape},
};

/// Of a prompt's cached share, a short queue and a free KV cache. They are those of the gateway's default scorers.
const WEIGHTS: [f64; 3] = [3.0, 2.0, 2.0];

pub struct Fleet {
    members: Vec<Member>,
    limits: Limits,
    costs: Costs,
    caches_prefixes: bool,
    routing: Routing,
    rng: ChaCha8Rng,
    /// Each is when it frees its slot, its replica, and its place there. Times are in the order of their bits.
    endings: BinaryHeap<Reverse<(u64, usize, RequestId)>>,
    last_send: f64,
}

struct Member {
    replica: Replica,
    cache: PieceCache,
    in_flight: u32,
    prompt_tokens: u64,
    cached_tokens: u64,
}

/// A request with no text.
pub struct Demand<'a> {
    pub model: usize,
    pub input_tokens: u32,
    pub output_tokens: u32,
    /// Of its prompt, and then of its reply.
    pub pieces: &'a [Piece],
    /// Whether its first piece is a prefix that many prompts have.
    pub has_group: bool,
}

/// Where a request went.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub replica: usize,
    id: RequestId,
}

pub struct Answered {
    pub ticket: Ticket,
    pub sent_ms: f64,
    pub frees_at_ms: f64,
    pub cached_tokens: u32,
    /// `None` if the client gave up.
    pub latency: Option<Latency>,
}

impl Fleet {
    /// Its servers take `slowness` times as long as the engine does.
    pub fn new(engine: &EngineModel, slowness: f64, replicas: u32, routing: Routing, seed: Seed) -> Self {
        let (limits, costs) = (engine.limits, engine.costs.times(slowness));
        let member = |_| Member {
            replica: Replica::new(limits, costs, None, seed),
            cache: PieceCache::new(limits.kv_cache_tokens),
            in_flight: 0,
            prompt_tokens: 0,
            cached_tokens: 0,
        };
        Self {
            members: (0..replicas.max(1)).map(member).collect(),
            limits,
            costs,
            caches_prefixes: !engine.lacks_prefix_cache,
            routing,
            rng: seed.named("routing").rng(),
            endings: BinaryHeap::new(),
            last_send: 0.0,
        }
    }

    /// Starts the clock again, on idle servers that keep their caches.
    pub fn begin_stage(&mut self, timeout_ms: f64) {
        for member in &mut self.members {
            member.replica = Replica::new(self.limits, self.costs, Some(timeout_ms), Seed(self.rng.random()));
        }
        self.last_send = 0.0;
    }

    pub fn replicas(&self) -> usize {
        self.members.len()
    }

    /// Whether a send must wait until all replicas have come to its time.
    pub fn routes_by_state(&self) -> bool {
        self.routing != Routing::Random
    }

    pub fn idle_step_ms(&self) -> f64 {
        self.costs.step.millis(&super::cost::Work { decoding: 1.0, ..Default::default() })
    }

    /// It fails for a request that a server would refuse.
    pub fn send(&mut self, at_ms: f64, demand: &Demand) -> anyhow::Result<Ticket> {
        let Demand { input_tokens, output_tokens, .. } = *demand;
        let sent = Sent { input_tokens, output_tokens, ..Sent::default() };
        sent.check(self.limits)?;
        let pieces = if self.caches_prefixes { chained(demand.model, demand.pieces) } else { Vec::new() };
        let prompt = &pieces[..pieces.len().saturating_sub(1)];
        let replica = self.route(prompt, input_tokens);
        let member = &mut self.members[replica];

        let matched = member.cache.matched(prompt);
        let shared = if demand.has_group { member.cache.matched(&prompt[..prompt.len().min(1)]) } else { matched };
        let cached_tokens = matched.tokens.min(input_tokens - 1) / BLOCK_TOKENS * BLOCK_TOKENS;
        member.cache.store(&pieces);
        member.in_flight += 1;
        member.prompt_tokens += u64::from(input_tokens);
        member.cached_tokens += u64::from(cached_tokens);
        // A replica pairs its requests with their times in order.
        self.last_send = self.last_send.max(at_ms);
        member.replica.send_at(self.last_send);
        let (shared_tokens, group) = (shared.tokens.min(cached_tokens), shared.key as u32);
        member.replica.requests.push(Sent { cached_tokens, shared_tokens, group, ..sent });
        Ok(Ticket { replica, id: RequestId(member.replica.requests.len() - 1) })
    }

    /// The caller promises to send nothing earlier than `horizon` from now on.
    pub fn advance(&mut self, horizon: f64) {
        for (place, Member { replica, .. }) in self.members.iter_mut().enumerate() {
            if replica.wakes_at().is_some_and(|time| time <= horizon) {
                let endings = std::iter::from_fn(|| replica.next_ending(horizon));
                self.endings.extend(endings.map(|it| Reverse((it.frees_at.to_bits(), place, it.id))));
            }
        }
    }

    /// The earliest request that had ended by then, of those that [`Self::advance`] has come to.
    pub fn take_answered(&mut self, by_ms: f64) -> Option<Answered> {
        self.next_ending().filter(|time| *time <= by_ms)?;
        let Reverse((bits, replica, id)) = self.endings.pop()?;
        let member = &mut self.members[replica];
        member.in_flight -= 1;
        let flight = &member.replica.flights[id.0];
        Some(Answered {
            ticket: Ticket { replica, id },
            sent_ms: flight.sent,
            frees_at_ms: f64::from_bits(bits),
            cached_tokens: member.replica.requests[id.0].cached_tokens,
            latency: member.replica.latency(flight),
        })
    }

    /// No request ends before then.
    pub fn next_event(&self) -> Option<f64> {
        self.members.iter().filter_map(|member| member.replica.wakes_at()).chain(self.next_ending()).reduce(f64::min)
    }

    fn next_ending(&self) -> Option<f64> {
        self.endings.peek().map(|Reverse((bits, ..))| f64::from_bits(*bits))
    }

    /// What each replica's metrics page would say.
    pub fn scrapes(&self) -> Vec<Scrape> {
        let scrape = |Member { replica: Replica { scheduler, .. }, prompt_tokens, cached_tokens, .. }: &Member| {
            let (waiting, running) = (scheduler.waiting(), scheduler.running());
            let kv_usage = self.limits.kv_cache_tokens.map(|_| scheduler.kv_usage());
            let [prompt_tokens, cached_tokens, preemptions] =
                [*prompt_tokens, *cached_tokens, scheduler.preemptions()].map(|count| Some(count as f64));
            Scrape {
                gauges: Gauges { engines: vec![EngineGauges { waiting, running, kv_usage }], gateway: None },
                counters: Counters { prompt_tokens, cached_tokens, preemptions, ..Counters::default() },
            }
        };
        self.members.iter().map(scrape).collect()
    }

    /// What each replica was sent in this stage. A request that was given up counts as answered at once.
    pub fn runs(&self) -> Vec<Run> {
        let run = |Member { replica, .. }: &Member| {
            let latency = |flight| replica.latency(flight).or(Some(Latency { ttft_ms: 0.0, e2e_ms: 0.0 }));
            let both = replica.requests.iter().zip(&replica.flights);
            let sent = both.map(|(sent, it)| Sent { arrival_s: it.sent / 1000.0, latency: latency(it), ..*sent });
            Run { requests: sent.collect(), ..Run::default() }
        };
        self.members.iter().map(run).filter(|run| !run.requests.is_empty()).collect()
    }

    fn route(&mut self, prompt: &[Piece], input_tokens: u32) -> usize {
        let (count, first) = (self.members.len(), self.rng.random_range(0..self.members.len()));
        // Starting anywhere breaks ties fairly.
        let places = (0..count).map(|offset| (first + offset) % count);
        let best = match self.routing {
            Routing::Random => None,
            Routing::LeastLoaded => places.min_by_key(|place| self.members[*place].in_flight),
            Routing::PrefixAware => {
                let queues = self.members.iter().map(|member| member.replica.scheduler.waiting());
                let (shortest, longest) = queues.fold((u32::MAX, 0), |(low, high), it| (low.min(it), high.max(it)));
                let score = |place: usize| {
                    let Member { replica: Replica { scheduler, .. }, cache, .. } = &self.members[place];
                    let cached = f64::from(cache.matched(prompt).tokens) / f64::from(input_tokens);
                    let queue = f64::from(longest - scheduler.waiting()) / f64::from((longest - shortest).max(1));
                    (WEIGHTS[0] * cached + WEIGHTS[1] * queue + WEIGHTS[2] * (1.0 - scheduler.kv_usage()), place)
                };
                places.map(score).max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, place)| place)
            }
        };
        best.unwrap_or(first)
    }
}
