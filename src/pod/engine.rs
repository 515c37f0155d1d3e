//! A trainer's engine: the runs that it is fitted to, the traffic that it simulates, and what the status says of it.

use anyhow::Context;

use super::{FittedEngine, TrainingOrder, mounts};
use crate::{
    api::{BenchmarkRunSpec, EngineStatus, ReplicaPlan, Routing, Target, Traffic},
    base::text::clip,
    engine::{self, EngineModel, Run},
    latency::{self, Candidate, Guide},
    load::TrafficSpec,
    measure::Sample,
    run::{Forecaster, RunInputs},
    workload::WorkloadFile,
};

/// A fit's time grows with its runs. This is a calibration of two pods.
pub const MAX_RUNS: usize = 48;
/// Of a plan, in a status.
const MAX_HOURS: usize = 168;
const NO_RUNS: &str = "no source has a run's records to fit it to; add sources.calibration or sources.runs";

/// An order's traffic, with its file read.
pub struct PlannedTraffic {
    spec: BenchmarkRunSpec,
    pods: usize,
    file: Option<WorkloadFile>,
    to_plan: Option<ToPlan>,
}

/// Traffic that has an SLO. It has its own copy of the file.
struct ToPlan {
    spec: BenchmarkRunSpec,
    inputs: RunInputs,
    routing: Routing,
    price_per_hour: Option<f64>,
}

pub fn simulated_target() -> Target {
    Target::at("http://simulated")
}

impl PlannedTraffic {
    pub async fn load(traffic: Traffic, target: Option<Target>) -> anyhow::Result<Self> {
        let Traffic { workload, load, pods, slo, price_per_hour, routing } = traffic;
        let spec =
            BenchmarkRunSpec { load, slo, ..BenchmarkRunSpec::new(target.unwrap_or_else(simulated_target), workload) };
        let inputs = async || RunInputs::load(&spec, &mounts::sources(&spec)).await.context("spec.traffic");
        let (file, routing) = (inputs().await?.workload_file, routing.unwrap_or_default());
        let to_plan = match spec.slo {
            Some(_) => Some(ToPlan { spec: spec.clone(), inputs: inputs().await?, routing, price_per_hour }),
            None => None,
        };
        Ok(Self { spec, pods: pods.unwrap_or(1) as usize, file, to_plan })
    }

    fn rehearse(self, engine: &EngineModel) -> anyhow::Result<latency::Traffic> {
        let Self { spec, pods, file, .. } = self;
        TrafficSpec { name: "spec.traffic", spec: &spec, pods, file, tokenizer: None }
            .rehearse(engine)
            .context("spec.traffic")
    }
}

impl ToPlan {
    /// A plan that cannot be made says why, and costs no model.
    fn plan(self, engine: Option<&EngineModel>) -> ReplicaPlan {
        let planned = engine.context("the engine is left out").and_then(|engine| {
            Forecaster::new(&self.spec, self.inputs, engine, self.routing)?.plan(self.price_per_hour)
        });
        let no_plan =
            |error| ReplicaPlan { message: clip(&format!("there is no plan: {error:#}"), 400), ..<_>::default() };
        let mut plan = planned.unwrap_or_else(no_plan);
        plan.hours.truncate(MAX_HOURS);
        plan
    }
}

/// At most `most` of them, evenly spread, so that every round and load keeps its part.
pub fn thin(runs: Vec<Run>, most: usize) -> Vec<Run> {
    let count = runs.len();
    runs.into_iter().enumerate().filter(|(index, _)| index * most % count < most).map(|(_, run)| run).collect()
}

/// Without an engine that fits, the model is trained on the samples alone.
pub fn train_with_engine(
    order: &TrainingOrder,
    (samples, titles): (Vec<Sample>, Vec<String>),
    runs: Vec<Run>,
    mut traffic: Option<PlannedTraffic>,
) -> anyhow::Result<(Candidate, Option<FittedEngine>)> {
    let with_limits = |run: Run| Run { limits: order.limits.unwrap_or_default().or(run.limits), ..run };
    let runs = Vec::from_iter(thin(runs, MAX_RUNS).into_iter().map(with_limits));
    let is_wanted = !runs.is_empty() || traffic.is_some();
    let fitted = if runs.is_empty() { Err(anyhow::anyhow!(NO_RUNS)) } else { engine::fit(&runs) };
    let engine = fitted.as_ref().ok();
    let to_plan = traffic.as_mut().and_then(|traffic| traffic.to_plan.take());
    let to_rehearse = traffic.zip(engine.filter(|engine| engine.misfit().is_none()));
    let traffic = to_rehearse.map(|(traffic, engine)| traffic.rehearse(engine)).transpose()?;
    let guide = engine.map(|engine| Guide { engine, traffic: traffic.as_ref() });
    let candidate = latency::train(samples, order.recipe, titles, guide)?;

    let left_out = match &fitted {
        Ok(_) => candidate.card.engine.as_ref().and_then(|card| card.left_out.clone()),
        Err(error) => Some(format!("{error:#}")),
    };
    let status = EngineStatus {
        used: left_out.is_none(),
        message: left_out.map(|cause| clip(&cause, 400)),
        error_percent: engine.map(|engine| engine.errors().into()),
        blind_spots: engine.map(|engine| engine.blind_spots.clone()).unwrap_or_default(),
    };
    let model = fitted.ok().filter(|_| status.used);
    let plan = to_plan.map(|to_plan| to_plan.plan(model.as_ref()));
    Ok((candidate, is_wanted.then_some(FittedEngine { status, model, plan })))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::{
        engine::{Latency, Sent},
        measure::Situation,
    };

    #[test]
    fn runs_are_thinned_evenly() {
        let kept = |count: u32, most| {
            let runs = (0..count).map(|index| Run { concurrency: Some(index), ..Run::default() });
            Vec::from_iter(thin(runs.collect(), most).into_iter().filter_map(|run| run.concurrency))
        };
        assert_eq!([kept(9, 3), kept(5, 3), kept(2, 3), kept(0, 3)], [&[0, 3, 6][..], &[0, 2, 4], &[0, 1], &[]]);
    }

    #[tokio::test]
    async fn an_engine_that_is_missing_or_fits_badly_is_left_out_and_the_model_is_still_trained() {
        let order: TrainingOrder = from_value(json!({"generation": 1, "algorithm": "Ridge", "sources": []})).unwrap();
        let sample = |tokens| {
            let situation = Situation { input_token_length: tokens, ..Situation::default() };
            Sample { situation, actual_ttft_ms: tokens.into(), actual_tpot_ms: 5.0, timestamp: None }
        };
        // No scheduler is fastest when it has most to do.
        let run = |(input_tokens, ms): (u32, f64)| {
            let latency = Some(Latency { ttft_ms: ms, e2e_ms: 10.0 * ms });
            let sent = |index| Sent {
                arrival_s: 100.0 * f64::from(index),
                input_tokens,
                output_tokens: 10,
                latency,
                ..<_>::default()
            };
            Run { requests: (0..10).map(sent).collect(), ..Run::default() }
        };
        let backwards = [(10, 1000.0), (100, 100.0), (1000, 10.0)].map(run);
        let spec = crate::testing::spec(json!({}));
        for (runs, has_traffic, cause) in
            [(&[][..], false, None), (&[], true, Some(NO_RUNS)), (&backwards, true, Some("may schedule otherwise"))]
        {
            let traffic =
                from_value(json!({"workload": spec.workload, "load": spec.load, "slo": {"ttft": "1s"}})).unwrap();
            let traffic = Some(PlannedTraffic::load(traffic, None).await.unwrap()).filter(|_| has_traffic);
            let samples = ((10..60).map(sample).collect(), Vec::new());
            let (candidate, fitted) = train_with_engine(&order, samples, runs.to_vec(), traffic).unwrap();
            assert_eq!((candidate.card.samples, fitted.is_some()), (50, cause.is_some()));
            for (FittedEngine { status, model, plan }, cause) in fitted.into_iter().zip(cause) {
                assert_eq!(json!(plan), json!({"message": "there is no plan: the engine is left out"}));
                assert!(
                    !status.used && model.is_none() && status.message.as_ref().unwrap().contains(cause),
                    "{status:?}"
                );
                assert_eq!(status.error_percent.is_some(), !runs.is_empty());
            }
        }
    }
}
