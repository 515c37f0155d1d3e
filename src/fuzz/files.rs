//! What users bring. A file that is accepted must also be fit to use.

use std::sync::Arc;

use serde_json::json;

use crate::{
    api::{BenchmarkRunSpec, Protocol},
    base::Seed,
    engine::{EngineModel, KnownLimits, read_load, read_run},
    latency::{Model, read_samples},
    measure::{Situation, read_records},
    workload::{Constraints, ContextLimit, Words, Workload, WorkloadFile},
};

pub fn table(file: &[u8]) {
    for sample in read_samples(file).unwrap_or_default() {
        let figures = [sample.actual_ttft_ms, sample.actual_tpot_ms, sample.situation.kv_cache_percentage];
        assert!(figures.into_iter().all(is_an_amount), "{sample:?}");
    }
    for sent in read_run(String::new(), file, KnownLimits::default()).unwrap_or_default().requests {
        assert!(sent.arrival_s.is_finite(), "{sent:?}");
    }
    _ = read_records(file, |record| _ = (record.send_lag(), record.ended(), record.ntpot()));
}

pub fn workload(kind: &str, file: &[u8]) {
    let protocol = [Protocol::OpenAIChat, Protocol::OpenAICompletions, Protocol::AnthropicMessages][file.len() % 3];
    let spec = json!({"target": {"protocol": protocol}, "workload": {kind: {"file": {"path": ""}}}});
    let spec: BenchmarkRunSpec = serde_json::from_value(spec).expect("the spec is fixed");
    let Ok(file) = WorkloadFile::read(file, &spec) else { return };
    let constraints = Constraints {
        seed: Seed(1),
        words: Words::common(),
        tokenizer: None,
        shares: vec![1.0],
        protocol,
        context: ContextLimit { total: Some(4096), input: None },
        most_requests: 4,
    };
    let Ok(workload) = Workload::new(&spec.workload, Some(file), constraints).map(Arc::new) else { return };
    let mut requests = workload.stream(Seed(2), 0);
    for position in 0..workload.rows().map_or(0, |rows| rows.used).min(4) {
        let request = requests.at(position).expect("a row that was counted as used cannot be sent");
        assert!(!request.messages.is_empty());
    }
}

pub fn model(file: &[u8]) {
    let Ok(model) = Model::read(file) else { return };
    let busy = Situation {
        kv_cache_percentage: 1.0,
        input_token_length: 100_000,
        num_request_waiting: 1000,
        num_request_running: 1000,
        ..Situation::default()
    };
    for it in [Situation::default(), busy].map(|situation| model.predict(&situation)) {
        let times = [it.ttft_ms, it.tpot_ms, it.ttft_median_ms, it.tpot_median_ms];
        assert!(times.into_iter().flatten().all(is_an_amount), "{it:?}");
    }
    _ = model.known();
}

pub fn engine(file: &[u8]) {
    const LOAD: &[u8] = b"arrival_s,input_tokens,output_tokens\n0,300,20\n0,40,2\n0.1,900,5\n";
    let Ok(engine) = EngineModel::read(file) else { return };
    let Ok(load) = read_load(String::new(), LOAD, KnownLimits::default(), engine.limits) else { return };
    let Ok(predicted) = engine.simulate(&load, Seed(1)) else { return };
    for latency in predicted.iter().filter_map(|it| it.latency) {
        assert!(is_an_amount(latency.ttft_ms) && is_an_amount(latency.e2e_ms - latency.ttft_ms), "{latency:?}");
    }
    _ = (engine.doubts(&load, &predicted), engine.misfit(), engine.band());
}

fn is_an_amount(figure: f64) -> bool {
    figure.is_finite() && figure >= 0.0
}
