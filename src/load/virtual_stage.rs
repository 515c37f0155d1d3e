//! A stage in virtual time. Its requests are drawn as a real stage's are, and go to a model of the servers.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use tokio::time::Instant;

use super::{
    agenda::Agenda,
    schedule::{ScheduledRequest, WorkerShard},
    sessions::{History, SessionTurn, Sessions},
    stage_load::{Extent, Pace, StageLoad},
};
use crate::{
    api::{BenchmarkRunSpec, Span},
    base::Seed,
    engine::{Answered, Demand, Fleet, Piece, Ticket},
    measure::{Activity, Failure, FailureClass, ModelSlo, RECORD_VERSION, Record, ServerActivity, whole_micros},
    workload::{ContextLimit, RequestContent, RequestStream},
};

/// Each is remembered until its stage ends.
const MAX_REQUESTS: u64 = 5_000_000;
/// The gauges are read as often as a real run reads them, but only about so many times.
const READING_MS: f64 = 500.0;
const READINGS: f64 = 300.0;

/// What does not change from one stage to the next.
pub struct VirtualTarget<'a> {
    pub spec: &'a BenchmarkRunSpec,
    pub models: &'a [Arc<str>],
    pub context: ContextLimit,
    pub bytes_per_token: f64,
}

struct VirtualStage<'a, F> {
    target: &'a VirtualTarget<'a>,
    fleet: &'a mut Fleet,
    stage: usize,
    seed: Seed,
    contents: RequestStream,
    slos: Vec<ModelSlo>,
    replicas: Vec<Arc<str>>,
    /// Sessions count their time from here.
    start: Instant,
    sessions: Sessions,
    agenda: Option<Agenda>,
    /// Of each session between two turns, all that was said.
    said: HashMap<u64, Vec<Piece>>,
    in_flight: HashMap<Ticket, Pending>,
    /// By replica.
    loads: Vec<u32>,
    sent: u64,
    watch: Watch,
    on_end: F,
}

struct Pending {
    record: Record,
    model: usize,
    session: Option<(SessionTurn, RequestContent, Vec<Piece>)>,
}

struct Watch {
    activity: Option<Activity>,
    next_ms: f64,
    interval_ms: f64,
    /// As in a real run, a stage that has a duration is watched only for that long.
    end_ms: f64,
}

fn check_size(requests: u64) -> anyhow::Result<()> {
    ensure!(requests <= MAX_REQUESTS, "a stage of over {MAX_REQUESTS} requests is too long to simulate");
    Ok(())
}

impl VirtualTarget<'_> {
    /// Sends `agenda`, or else `schedule`, which is `load`'s or a part of it. It gives each record with the place of its model.
    pub fn play(
        &self,
        fleet: &mut Fleet,
        (load, contents): (&StageLoad, RequestStream),
        (agenda, schedule): (Option<Agenda>, impl Iterator<Item = ScheduledRequest>),
        on_end: impl FnMut(usize, Record),
    ) -> anyhow::Result<Option<ServerActivity>> {
        check_size(load.requests().unwrap_or(0))?;
        fleet.begin_stage(millis(self.spec.load.request_timeout.0));
        let end_ms = if let Extent::For(time) = load.extent { millis(time) } else { f64::INFINITY };
        let activity = Some(Activity::starting_at(fleet.scrapes()));
        let mut stage = VirtualStage {
            target: self,
            stage: load.stage,
            seed: load.seed.named("replies"),
            contents,
            slos: ModelSlo::of_each(self.spec, self.models.len()),
            agenda,
            replicas: (1..=fleet.replicas()).map(|number| format!("replica-{number}").into()).collect(),
            start: Instant::now(),
            sessions: Sessions::of(&self.spec.workload, self.context),
            said: HashMap::new(),
            in_flight: HashMap::new(),
            loads: vec![0; fleet.replicas()],
            sent: 0,
            watch: Watch { activity, next_ms: 0.0, interval_ms: READING_MS, end_ms },
            on_end,
            fleet,
        };
        let mut schedule = schedule.peekable();
        stage.watch.space_out(load.span().unwrap_or_default());
        match load.pace {
            _ if stage.agenda.is_some() => stage.conversations()?,
            Pace::Concurrency(slots) => stage.closed_loop(slots, end_ms, schedule)?,
            _ => schedule.try_for_each(|scheduled| stage.send_when_due(scheduled))?,
        }
        while !stage.in_flight.is_empty() {
            stage.catch_up(stage.watch.next_ms);
        }
        let activity = stage.watch.activity.and_then(Activity::summarize);
        // The advisor learns only from what was measured.
        Ok(activity.map(|it| ServerActivity { telemetry: Default::default(), ..it.of_pods(stage.replicas.iter()) }))
    }
}

impl<F: FnMut(usize, Record)> VirtualStage<'_, F> {
    fn send_when_due(&mut self, ScheduledRequest { position, fixed }: ScheduledRequest) -> anyhow::Result<()> {
        let (due_ms, spec) = (millis(fixed.map(|fixed| fixed.due).unwrap_or_default()), self.target.spec);
        while self.watch.next_ms < due_ms {
            self.catch_up(self.watch.next_ms);
        }
        // A lone request is known only in this way too, and few requests make it cheap.
        let has_sessions = spec.workload.has_sessions();
        let is_light = self.in_flight.len() <= self.loads.len().min(16);
        if is_light || has_sessions || self.fleet.routes_by_state() || spec.load.max_in_flight.is_some() {
            self.catch_up(due_ms);
        }
        self.send(position, due_ms).map(drop)
    }

    fn conversations(&mut self) -> anyhow::Result<()> {
        loop {
            let due = self.agenda.as_ref().and_then(Agenda::next_due);
            let Some(now) = due.map(millis).into_iter().chain(self.fleet.next_event()).reduce(f64::min) else {
                return Ok(());
            };
            let now = now.min(self.watch.next_ms);
            self.catch_up(now);
            let by = due.filter(|due| millis(*due) <= now).unwrap_or(duration(now));
            while let Some((position, _)) = self.agenda.as_mut().and_then(|agenda| agenda.take(by)) {
                self.send(position, now)?;
            }
        }
    }

    fn closed_loop(
        &mut self,
        slots: u32,
        end_ms: f64,
        mut schedule: impl Iterator<Item = ScheduledRequest>,
    ) -> anyhow::Result<()> {
        let mut openings = WorkerShard::ALONE.openings(slots);
        loop {
            let opening = openings.front().copied().map(millis);
            let Some(now) = opening.into_iter().chain(self.fleet.next_event()).reduce(f64::min) else { return Ok(()) };
            let now = now.min(self.watch.next_ms);
            let freed = self.catch_up(now) + usize::from(openings.pop_front_if(|_| opening <= Some(now)).is_some());
            for _ in 0..freed {
                // A refusal frees its slot at once, so a stage of nothing else would never reach its end.
                loop {
                    let Some(next) = schedule.next().filter(|_| now < end_ms) else { return Ok(()) };
                    if self.send(next.position, now)? {
                        break;
                    }
                }
            }
        }
    }

    /// Brings the servers to that time, and says how many requests ended on the way.
    fn catch_up(&mut self, now: f64) -> usize {
        self.fleet.advance(now);
        let mut ended = 0;
        while let Some(answered) = self.fleet.take_answered(now) {
            self.finish(answered);
            ended += 1;
        }
        self.watch.read_if_due(now, self.fleet);
        ended
    }

    /// False if it failed at once.
    fn send(&mut self, position: u64, now: f64) -> anyhow::Result<bool> {
        self.sent += 1;
        check_size(self.sent)?;
        let (content, turn, mut pieces) = self.next_content(position, now)?;
        let input_tokens = content.input_tokens.unwrap_or(1);
        let output_tokens = (content.output.exact())
            .context("a row of the file has no reply to take the length of; for a dataset, set outputTokens")?;
        pieces.push(Piece { key: self.seed.nth(position).0, tokens: output_tokens });
        let record = Record {
            schema_version: RECORD_VERSION,
            stage: self.stage,
            position,
            session: turn.map(|it| it.session),
            turn: turn.map(|it| it.turn),
            ends_session: content.turns.is_some(),
            group: content.group,
            model: Arc::clone(&self.target.models[content.model]),
            due: duration(now),
            sent: duration(now),
            asked_input_tokens: Some(input_tokens),
            asked_output_tokens: Some(output_tokens),
            ..Record::default()
        };
        let has_group = self.target.spec.workload.shared_prefix.is_some();
        let demand = Demand { model: content.model, input_tokens, output_tokens, pieces: &pieces, has_group };
        match self.admit(now, &demand) {
            Ok(ticket) => {
                let load = &mut self.loads[ticket.replica];
                let record =
                    Record { endpoint: Some(Arc::clone(&self.replicas[ticket.replica])), alone: *load == 0, ..record };
                *load += 1;
                let model = content.model;
                let session = turn.filter(|_| content.turns.is_some()).map(|turn| (turn, content, pieces));
                self.in_flight.insert(ticket, Pending { record, model, session });
                Ok(true)
            }
            Err(failure) => {
                self.end(content.model, record.failed(failure, Duration::ZERO));
                Ok(false)
            }
        }
    }

    fn next_content(
        &mut self,
        position: u64,
        now: f64,
    ) -> anyhow::Result<(RequestContent, Option<SessionTurn>, Vec<Piece>)> {
        let (opener, pieces) = self.contents.outline(position, self.target.bytes_per_token)?;
        Ok(match self.sessions.resume(&opener, 0, self.start + duration(now)) {
            Some((content, turn)) => {
                let mut said = self.said.remove(&turn.session).unwrap_or_default();
                said.extend(pieces.last());
                (content, Some(turn), said)
            }
            None => {
                let recorded = self.agenda.as_ref().map(|agenda| agenda.turn(position));
                let turn = recorded.or(SessionTurn::opened_by(&opener, position));
                (opener, turn, pieces)
            }
        })
    }

    fn admit(&mut self, now: f64, demand: &Demand) -> Result<Ticket, Failure> {
        let Demand { input_tokens, output_tokens, .. } = *demand;
        if self.target.spec.load.max_in_flight.is_some_and(|most| self.in_flight.len() >= most as usize) {
            return Err(Failure::held_back());
        }
        if output_tokens > self.target.context.room(input_tokens) {
            let message = format!("{input_tokens} input and {output_tokens} output tokens do not fit in the server");
            return Err(FailureClass::Http4xx.because(message));
        }
        self.fleet.send(now, demand).map_err(|error| FailureClass::Http4xx.because(error.to_string()))
    }

    fn finish(&mut self, Answered { ticket, sent_ms, frees_at_ms, cached_tokens, latency }: Answered) {
        let Some(Pending { record, model, session }) = self.in_flight.remove(&ticket) else { return };
        self.loads[ticket.replica] -= 1;
        let (spec, record) = (self.target.spec, Record { due: duration(sent_ms), sent: duration(sent_ms), ..record });
        let Some(latency) = latency else {
            let timeout @ Span(after) = spec.load.request_timeout;
            return self.end(
                model,
                record.failed(FailureClass::Timeout.because(format!("no complete reply in {timeout}")), after),
            );
        };
        let (input_tokens, output_tokens) = (record.asked_input_tokens, record.asked_output_tokens);
        let mut ends_session = record.ends_session;
        if let Some((last, content, said)) = session {
            let tokens = input_tokens.into_iter().chain(output_tokens).sum();
            let content = RequestContent { messages: Vec::new(), ..content };
            if let Some(history) = History::after(last, content, String::new(), tokens) {
                self.sessions.keep(history, 0, self.start + duration(frees_at_ms));
                self.said.insert(last.session, said);
                ends_session = false;
            }
        }
        let streamed = |millis: Option<f64>| millis.filter(|_| spec.target.stream).map(duration);
        let record = Record {
            ttft: streamed(Some(latency.ttft_ms)),
            tpot: streamed(latency.tpot_ms(output_tokens.unwrap_or(1))),
            e2e: Some(duration(latency.e2e_ms)),
            input_tokens,
            output_tokens,
            cached_tokens: Some(cached_tokens),
            ends_session,
            ..record
        };
        self.end(model, record);
    }

    fn end(&mut self, model: usize, mut record: Record) {
        if let Some(agenda) = &mut self.agenda {
            record.ends_session = agenda.end(record.position, record.ended());
        }
        (self.on_end)(model, self.slos[model].judge(record));
    }
}

impl Watch {
    fn space_out(&mut self, span: Duration) {
        self.interval_ms = READING_MS.max(millis(span) / READINGS);
        self.next_ms = self.interval_ms.min(self.end_ms);
    }

    fn read_if_due(&mut self, now: f64, fleet: &Fleet) {
        if now < self.next_ms {
            return;
        }
        if now <= self.end_ms {
            self.activity = self.activity.take().and_then(|activity| activity.with(fleet.scrapes(), duration(now)));
        }
        // A stage whose length was not known must not be read without end.
        self.next_ms = now + self.interval_ms.max(now / READINGS);
    }
}

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

fn duration(millis: f64) -> Duration {
    whole_micros(Duration::try_from_secs_f64(millis / 1000.0).unwrap_or_default())
}
