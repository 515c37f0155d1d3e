//! The page of a plan.

use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{
    chart::{Chart, Mark},
    figures::money,
    page::{Mood, Page, or_dash},
};
use crate::api::{About, BenchmarkRunSpec, HourPlan, ReplicaPlan};

/// A plan by one engine.
#[skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Priced {
    pub engine: String,
    pub price_per_hour: Option<f64>,
    #[serde(flatten)]
    pub plan: ReplicaPlan,
}

impl Page {
    pub fn of_plan(title: &str, spec: &BenchmarkRunSpec, cheapest: &Priced, options: &[Priced]) -> Self {
        let Priced { engine, plan, .. } = cheapest;
        let (verdict, mood, needs) = match plan.replicas {
            Some(1) => ("Plan", Mood::Good, "needs 1 replica".into()),
            Some(replicas) => ("Plan", Mood::Good, format!("needs {replicas} replicas")),
            None => ("No plan", Mood::Bad, "misses its targets on any number of replicas".into()),
        };
        let chosen = (options.len() > 1 && plan.replicas.is_some()).then(|| format!("{engine} is the cheapest; "));
        let mut page = Self::new(title, verdict, &(chosen.unwrap_or_default() + &plan.message), mood);
        page.lead(&format!("By a forecast, and not a measurement, this traffic {needs}."));
        let About { workload, load, .. } = About::of(spec);
        page.fact("Workload", workload);
        page.fact("Load", load);
        let header = [
            "forecast by",
            "replicas",
            "if faster",
            "if slower",
            "cost an hour",
            "a million out",
            "a million in and out",
        ];
        let row = |Priced { engine, plan, .. }: &Priced| {
            let replicas = [plan.replicas, plan.replicas_if_faster, plan.replicas_if_slower].map(or_dash);
            let costs =
                [plan.cost_per_hour, plan.cost_per_million_output_tokens, plan.cost_per_million_tokens].map(money);
            [&[engine.clone()][..], &replicas, &costs].concat()
        };
        page.table("Replicas, and the cost of tokens", &header, options.iter().map(row));
        page.describe_plan(plan);
        page
    }

    pub(super) fn describe_plan(&mut self, plan: &ReplicaPlan) {
        let row = |HourPlan { hour, requests, replicas }: &HourPlan| {
            vec![hour.to_string(), requests.to_string(), or_dash(*replicas)]
        };
        self.table("Each hour", &["hour", "requests", "replicas"], plan.hours.iter().map(row));
        let hours = plan.hours.iter().filter_map(|it| Some((it.hour.into(), it.replicas?.into())));
        self.charts.push(Chart::new("Replicas for each hour", ["hour", "replicas"]).with(Mark::Joined, "", hours));
        self.diagnose("What binds", plan.binds.as_slice());
        if let Some(threshold) = plan.autoscaler {
            self.note(format!(
                "Scale at {} requests in flight on each replica; --autoscaler prints a manifest",
                threshold.in_flight
            ));
        }
        if let Some(band) = plan.band_percent {
            self.note(format!(
                "The server may be {band}% faster or slower than the engine. Confirm the plan with a measured run"
            ));
        }
        plan.warnings.iter().for_each(|warning| self.note(format!("Warning: {warning}")));
    }
}
