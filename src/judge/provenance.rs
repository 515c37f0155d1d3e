//! A verdict is about the named pods, so their own token counters have to account for the replies.

use super::{
    finished_stage::FinishedStage,
    ledger::Ledger,
    verdict::{Reason, Verdict},
};
use crate::{
    api::{BenchmarkRunSpec, Outcome, Route, ServiceRoute},
    measure::{FailureClass, PodTokens, Step},
};

/// What a server's crash does to the requests in flight.
const CRASH_FAILURES: [FailureClass; 4] =
    [FailureClass::Connect, FailureClass::Truncated, FailureClass::StreamError, FailureClass::Http5xx];

/// Past this many tokens for each of ours, others' load could hide that much of ours went elsewhere.
const BUSY_RATIO: f64 = 1.5;
const DISOWNED: &str = "do not train on this run's samples";

/// Ends a run early, so that whoever answers in the pods' place gets no more load.
pub fn served_by_others(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Option<Verdict> {
    let (_, shortfall) = shortfalls(ledger).find(|(stage, _)| !may_have_crashed(stage))?;
    spec.target.url.is_none().then(|| not_served(spec, &shortfall))
}

/// A crash loses a server's count. It may then still miss, but it passes only if no router can have stood in for it.
pub fn if_earned(spec: &BenchmarkRunSpec, ledger: &Ledger, verdict: Verdict) -> Verdict {
    let is_pass = matches!(verdict.outcome(), Outcome::SloMet | Outcome::Measured);
    match shortfalls(ledger).next() {
        None => verdict.with_warnings(unconfirmed(spec, ledger)),
        Some((_, shortfall)) if spec.target.url.is_some() => {
            verdict.with_warnings([format!("{shortfall}, so the url may lead to several servers; {DISOWNED}")])
        }
        Some((_, shortfall)) if is_pass && has_a_router(spec) => Reason::NotServed
            .because(format!("{shortfall}; either a restart lost the count, or something else answered")),
        Some((_, shortfall)) => {
            verdict.with_warnings([format!("{shortfall}, as after a restart{}", router_advice(spec))])
        }
    }
}

fn has_a_router(spec: &BenchmarkRunSpec) -> bool {
    spec.target.inference_pool.iter().any(|pool| pool.route == Route::Gateway)
        || spec.target.service.iter().any(|service| service.servers.is_some() && service.route != ServiceRoute::Pods)
}

fn shortfalls(ledger: &Ledger) -> impl Iterator<Item = (&FinishedStage, String)> {
    let short = ledger.stages.iter().enumerate().filter(|(_, stage)| stage.has_unexplained_replies());
    short.filter_map(|(index, stage)| {
        let (step, made, replied) = (Step::Stage(index), stage.pod_tokens?.made, stage.replied_tokens());
        Some((stage, format!("{step}: {replied} tokens came back, but the servers' own counters show {made}")))
    })
}

/// A young counter can pass its old value again. But if none has moved at all, the failures were another's.
fn may_have_crashed(stage: &FinishedStage) -> bool {
    let broke_off = stage.slo_counts.iter().any(|it| CRASH_FAILURES.iter().any(|class| it.failures.get(*class) > 0));
    stage.pod_tokens.is_some_and(|tokens| tokens.has_fallen || (broke_off && tokens.made > 0))
}

fn not_served(spec: &BenchmarkRunSpec, shortfall: &str) -> Verdict {
    let address = spec.target.inference_pool.as_ref().and_then(|pool| pool.address.as_ref());
    let at = address.map(|address| format!(" at {address}")).unwrap_or_default();
    Reason::NotServed.because(format!("{shortfall}, so something else answered{at}{}", router_advice(spec)))
}

/// Why the counters, though they show no shortfall, do not show that the pods made the replies either.
fn unconfirmed(spec: &BenchmarkRunSpec, ledger: &Ledger) -> Option<String> {
    let (target, advice) = (&spec.target, router_advice(spec));
    let may_be_routed = target.url.is_none() && (has_a_router(spec) || target.service.is_some());
    let is_ranked = target.inference_pool.iter().any(|pool| pool.address.is_none() || pool.http_route.is_some());
    ledger.stages.iter().find_map(|stage| {
        let (tokens @ PodTokens { made, pods, unread, .. }, replied) = (stage.pod_tokens?, stage.replied_tokens());
        if tokens.has_fallen {
            Some(format!("a token counter went back, so a server restarted or one address leads to several; {DISOWNED}{advice}"))
        } else if may_be_routed && !tokens.covers(replied) {
            Some(format!(
                "{unread} of {pods} pods gave no count of their tokens, so nothing confirms that they made the replies; \
                 some servers give none until they have answered; else check their port, target.metrics, and whether a mesh or a \
                 network policy keeps the workers from them{advice}"
            ))
        } else {
            let is_busy = replied > 0 && made as f64 > replied as f64 * BUSY_RATIO;
            (is_busy && may_be_routed && has_a_router(spec) && !is_ranked).then(|| {
                "the pods also served others, and no HTTPRoute was checked, so nothing confirms that they made the replies".into()
            })
        }
    })
}

fn router_advice(spec: &BenchmarkRunSpec) -> &'static str {
    match &spec.target.service {
        Some(service) if service.servers.is_none() => {
            "; if the Service's pods are a router, name the servers in target.service.servers"
        }
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        measure::{CounterReadings, ModelSlo, Record},
        plan::{self, Next},
        testing::{answered, failed, spec, tally},
    };

    /// Two stages of 100 fast or slow replies, of 5 tokens each. Each worker gives its readings of two pods.
    fn run(target: &Value, ttft_ms: u64, last: Record, workers: &[[[i64; 2]; 2]]) -> (Verdict, Ledger) {
        let stage = json!({"rate": 10, "requests": 101});
        let spec = spec(
            json!({"target": target, "slo": {"ttft": "1s", "attainmentPercent": 50}, "load": {"stages": [stage, stage]}}),
        );
        let mut tallies = vec![tally(1); workers.len()];
        for record in vec![answered(ttft_ms); 100].into_iter().chain([last]) {
            tallies[0].add(0, &ModelSlo::all(&spec)[0].judge(Record { dropped_sample: None, ..record }));
        }
        for (tally, readings) in tallies.iter_mut().zip(workers) {
            let [before, after] = readings.map(|pods| pods.map(|count| count.try_into().ok()).to_vec());
            tally.counters = Some(CounterReadings { before, after });
        }
        let mut ledger = Ledger::new(&spec, vec!["a".into()], None, None);
        loop {
            match plan::next(&spec, &ledger) {
                Next::Run(step) => plan::fold(&spec, &mut ledger, step, &tallies),
                Next::End(verdict) => return (verdict, ledger),
            }
        }
    }

    #[test]
    fn a_verdict_stands_only_on_replies_that_the_pods_can_have_made() {
        use Reason::*;
        const UNREAD: i64 = -1;
        let (fast, slow) = (1, 2000);
        let (refused, cut_off) = (FailureClass::Http429, FailureClass::Truncated);
        for (case, ttft, failure, workers, reason, stages, warning) in [
            ("all theirs", fast, refused, vec![[[7, 0], [207, 300]]], SloMet, 2, ""),
            ("with others' load", fast, refused, vec![[[0, 0], [9000, 0]]], SloMet, 2, ""),
            ("a counter trails", fast, refused, vec![[[0, 0], [250, 200]]], SloMet, 2, ""),
            (
                "no start is known",
                fast,
                refused,
                vec![[[UNREAD, 0], [9000, 0]]],
                SloMet,
                2,
                "1 of 2 pods gave no count",
            ),
            ("a worker ends early", fast, refused, vec![[[0, 0], [9, 9]], [[0, 0], [250, 250]]], SloMet, 2, ""),
            ("a restart beforehand", fast, refused, vec![[[9000, 0], [250, 250]]], SloMet, 2, "counter went back"),
            ("the pods read suffice", fast, refused, vec![[[0, 0], [500, UNREAD]]], SloMet, 2, ""),
            ("a pod is not read", fast, refused, vec![[[0, 0], [250, UNREAD]]], SloMet, 2, "1 of 2 pods gave no count"),
            ("idle pods", fast, refused, vec![[[900, 900], [900, 900]]], NotServed, 1, ""),
            ("another's miss", slow, refused, vec![[[900, 900], [900, 900]]], NotServed, 1, ""),
            ("another's failure", slow, cut_off, vec![[[900, 900], [900, 900]]], NotServed, 1, ""),
            ("a part of the load", fast, refused, vec![[[0, 0], [220, 220]]], NotServed, 1, ""),
            ("the last stage's tail", fast, refused, vec![[[0, 0], [500, 0]], [[500, 0], [500, 0]]], NotServed, 1, ""),
            ("a pass in a restart", fast, refused, vec![[[900, 0], [10, 250]]], NotServed, 2, ""),
            ("a miss in a restart", slow, refused, vec![[[900, 0], [10, 250]]], SloMissed, 2, "as after a restart"),
            ("a miss in a crash", slow, cut_off, vec![[[0, 0], [10, 250]]], SloMissed, 2, "as after a restart"),
        ] {
            let (verdict, ledger) = run(&json!({"inferencePool": {"name": "llm"}}), ttft, failed(failure), &workers);
            assert_eq!((verdict.reason, ledger.stages.len()), (reason, stages), "{case}: {verdict:?}");
            let warnings = verdict.warnings.concat();
            assert!(warnings.contains(warning) && warnings.is_empty() == warning.is_empty(), "{case}: {warnings}");
        }
    }

    #[test]
    fn each_kind_of_target_is_told_what_stands_in_front_of_its_servers() {
        let (half, unread) = ([[[0, 0], [250, 0]]], [[[-1, -1], [-1, -1]]]);
        let (restarted, swapped, busy) = ([[[900, 0], [9, 250]]], [[[9000, 0], [8000, 0]]], [[[0, 0], [9000, 0]]]);
        let at_address = json!({"inferencePool": {"name": "llm", "address": "http://edge"}});
        let servers = json!({"selector": {"app": "vllm"}, "port": 8000});
        for (target, workers, reason, says) in [
            (json!({"service": {"name": "llm"}}), half, Reason::NotServed, Some("target.service.servers")),
            (json!({"service": {"name": "llm"}}), unread, Reason::SloMet, Some("target.service.servers")),
            (json!({"service": {"name": "llm", "servers": servers}}), unread, Reason::SloMet, Some("target.metrics")),
            (
                json!({"inferencePool": {"name": "llm", "address": "http://edge"}}),
                half,
                Reason::NotServed,
                Some("at http://edge"),
            ),
            (json!({"inferencePool": {"name": "llm", "route": "Pods"}}), unread, Reason::SloMet, None),
            (json!({"url": "http://balancer"}), half, Reason::SloMet, Some("may lead to several servers")),
            (json!({"inferencePool": {"name": "llm", "route": "Pods"}}), restarted, Reason::SloMet, Some("restart")),
            (json!({"service": {"name": "llm"}}), restarted, Reason::SloMet, Some("restart")),
            (json!({"service": {"name": "llm", "servers": servers}}), restarted, Reason::NotServed, Some("restart")),
            (json!({"service": {"name": "relay"}}), swapped, Reason::SloMet, Some("target.service.servers")),
            (json!({"service": {"name": "llm"}}), busy, Reason::SloMet, None),
            (at_address, busy, Reason::SloMet, Some("no HTTPRoute was checked")),
            (json!({"url": "http://ollama"}), unread, Reason::SloMet, None),
        ] {
            let (verdict, ledger) = run(&target, 1, answered(1), &workers);
            let said = verdict.message.clone() + &verdict.warnings.concat();
            assert_eq!(verdict.reason, reason, "{target}");
            assert!(says.map_or(verdict.warnings.is_empty(), |says| said.contains(says)), "{target}: {said}");
            assert_eq!(
                ledger.report(0, None).samples.unwrap().taken > 0,
                workers == unread || workers == busy,
                "{target}"
            );
        }
    }
}
