//! The size of what is stored, at the most workers, stages and models that a spec may have.

use k8s_openapi::api::core::v1::ConfigMap;
use rand::Rng;

use super::*;
use crate::{
    base::Seed,
    judge::Ledger,
    measure::{FailureClass, Record},
    pod::{ConfigMapValue, WorkerState},
    testing::failed,
};

/// Of the API's 1 MiB for a ConfigMap, and etcd's 1.5 MiB for anything.
const ROOM: usize = 900 << 10;

fn stored_bytes(value: &impl ConfigMapValue) -> usize {
    let mut config_map = ConfigMap::default();
    value.put(&mut config_map).unwrap();
    let text = config_map.data.iter().flatten().map(|(_, text)| text.len());
    text.chain(config_map.binary_data.iter().flatten().map(|(_, bytes)| bytes.0.len())).sum()
}

/// Every latency is spread evenly over the octaves up from a millisecond. Sixteen reach a minute.
fn scattered(octaves: f64, rng: &mut impl Rng) -> Record {
    let mut time = || Duration::from_micros((10.0 + rng.random_range(0.0..octaves)).exp2() as u64);
    let (sent, read_lag, ttft, decoding) = (time(), time(), time(), time());
    let [ttft, tpot, e2e] = [ttft, decoding / 4, ttft + decoding].map(Some);
    Record { sent, read_lag, ttft, tpot, e2e, token_gaps_us: vec![time().as_micros() as u32], ..answered(1) }
}

fn largest() -> World {
    let mut world = World::new();
    let models: Vec<_> = (0..32).map(|index| json!({"name": format!("{index:x>256}")})).collect();
    let load = json!({"workers": 64, "maxSendLag": "1h", "stages": vec![json!({"rate": 10, "requests": 64}); 64]});
    world.edit(
        json!({"models": models, "load": load, "slo": {"ttft": "1s", "tpot": "1s", "e2e": "1s"}, "historyLimit": 100}),
    );
    world.seen.target.as_mut().unwrap().as_mut().unwrap().workers = 64;
    world
}

#[test]
fn the_largest_run_counts_every_request_and_fits_in_the_api() {
    let (mut world, mut rng) = (largest(), Seed(1).rng());
    let slos = ModelSlo::all(&world.run.spec);
    let models: Vec<_> = world.run.spec.models.iter().map(|model| model.name.clone()).collect();
    while world.run.status.iter().all(|status| status.completed_at.is_none()) {
        let command = world.seen.orders.as_ref().map(|orders| orders.command);
        for (index, worker) in world.seen.workers.iter_mut().enumerate() {
            worker.phase = Some(match command {
                Some(Command::Run(step)) => {
                    // A tally has no entry for models past the last that it has heard of, which saves this test time.
                    let mut tally = Box::new(testing::tally(index % 32 + 1));
                    // So do narrow histograms in all but the last stages.
                    let octaves = if matches!(step, Step::Stage(62..)) { 16.0 } else { 0.5 };
                    let record = if index == 0 { failed(FailureClass::Http5xx) } else { scattered(octaves, &mut rng) };
                    tally.add(index % 32, &slos[index % 32].judge(record));
                    Phase::Finished { step, started_at: None, tally }
                }
                _ => Phase::Ready { models: models.clone(), rows: None, baseline: None },
            });
        }
        world.pass();
    }
    let mut status = world.status();
    status.history = vec![status.history[0].clone(); 100];
    assert_eq!(status.report.summary.as_ref().unwrap().requests.sent, 64 * 64);
    let (config, ledger) = (world.seen.orders.unwrap().config, world.seen.ledger.unwrap());
    let sizes = [json!(status).to_string().len(), stored_bytes(&config), stored_bytes(&ledger)];
    println!("status, orders and ledger: {sizes:?} bytes");
    assert!(sizes.iter().all(|size| *size < ROOM), "{sizes:?}");
}

#[test]
fn histograms_too_large_for_a_config_map_lose_under_one_percent_and_say_so() {
    let (spec, mut rng, mut exact) = (largest().run.spec, Seed(1).rng(), testing::tally(32));
    let slos = ModelSlo::all(&spec);
    (0..320_000).for_each(|index| exact.add(index % 32, &slos[index % 32].judge(scattered(16.0, &mut rng))));
    let mut fitted = exact.clone();
    fitted.fit();
    let [(fine, whole), (coarse, size)] = [exact, fitted].map(|tally| {
        let mut ledger = Ledger::new(&spec, vec!["m".into(); 32], None, None);
        ledger.add(&spec.load, Step::Stage(0), &tally);
        let phase = Phase::Finished { step: Step::Stage(0), started_at: None, tally: tally.into() };
        (ledger.report(0, None), stored_bytes(&WorkerState { pod_uid: String::new(), phase }))
    });
    println!("a worker's result: {whole} bytes whole, and {size} fitted");
    assert!(whole > ROOM && size < ROOM / 2, "{whole} {size}");
    assert!(coarse.warnings.iter().any(|warning| warning.contains("within 1%")));
    for (fine, coarse) in fine.models.iter().zip(&coarse.models) {
        let [fine, coarse] = [fine, coarse].map(|model| model.summary.ttft_ms.unwrap());
        assert_eq!((fine.mean, fine.max), (coarse.mean, coarse.max));
        assert!([coarse.p50 / fine.p50, coarse.p99 / fine.p99].iter().all(|ratio| (ratio - 1.0).abs() < 0.009));
    }
}
