//! The predictor's latency at a steady rate, while it swaps models and takes samples.

use std::{
    collections::BTreeSet,
    fs,
    panic::resume_unwind,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::ensure;
use serde_json::{Value, json};
use statrs::statistics::{Data, OrderStatistics};

use crate::{
    samples::{self, MODEL},
    serving::{Server, call, post, request, with_every_field},
};

const CALLS_A_SECOND: u32 = 1000;
const SECONDS: u32 = 30;
/// The server looks at its file once a second.
const SECONDS_A_MODEL: u32 = 2;

pub fn run(data: &Path) -> anyhow::Result<()> {
    let (rows, folder) = (samples::lodestar(data)?.concat(), tempfile::tempdir()?);
    let file = folder.path().join(MODEL);
    let train = |count: usize| samples::train(&rows[..count], folder.path(), &[]).and_then(|()| Ok(fs::read(&file)?));
    let models = [train(rows.len() / 2)?, train(rows.len())?];
    let rows = Vec::from_iter(rows.into_iter().map(with_every_field));
    let calls = Vec::from_iter(rows.chunks_exact(100).step_by(5).map(request));
    // The picker posts each second's samples together.
    let samples = post("/add_training_data_bulk", &json!({"entries": rows[..CALLS_A_SECOND as usize]}));
    let server = Server::ours(folder.path(), &calls[0])?;

    let disturb = || {
        let (mut connection, next, mut loads) = (server.connect()?, folder.path().join("next"), BTreeSet::new());
        for second in 0..SECONDS {
            if second % SECONDS_A_MODEL == 0 {
                fs::write(&next, &models[(second / SECONDS_A_MODEL) as usize % 2])?;
                fs::rename(&next, &file)?;
            }
            call(&mut connection, &samples)?;
            let answer: Value = serde_json::from_slice(&call(&mut connection, &request(&rows[..1]))?)?;
            loads.insert(answer["predictions"][0]["last_model_load"].to_string());
            thread::sleep(Duration::from_secs(1));
        }
        anyhow::Ok(loads.len() - 1)
    };
    let (latencies, swaps) = thread::scope(|scope| {
        let disturbing = scope.spawn(disturb);
        (latencies_ms(&server, &calls), disturbing.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let (mut latencies, swaps) = (Data::new(latencies?), swaps?);
    ensure!(swaps > 0, "the server never swapped its model");
    let [p50, p99, p999] = [0.5, 0.99, 0.999].map(|share| latencies.quantile(share));
    println!(
        "At {CALLS_A_SECOND} calls a second, with {swaps} swaps of the model: p50 {p50:.2} ms, p99 {p99:.2} ms and \
         p99.9 {p999:.2} ms, in {:.0} MB.",
        server.peak_megabytes()?
    );
    Ok(())
}

/// Each counts from when its call was due, so that a stall shows in every call that it holds up.
fn latencies_ms(server: &Server, calls: &[String]) -> anyhow::Result<Vec<f64>> {
    let (mut connection, start) = (server.connect()?, Instant::now());
    let time = |(number, request): (u32, &String)| {
        let due = start + Duration::from_secs(number.into()) / CALLS_A_SECOND;
        while Instant::now() < due {
            thread::yield_now();
        }
        call(&mut connection, request).map(|_| due.elapsed().as_secs_f64() * 1000.0)
    };
    (0..SECONDS * CALLS_A_SECOND).zip(calls.iter().cycle()).map(time).collect()
}
