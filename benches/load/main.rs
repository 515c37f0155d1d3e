//! How exact and how cheap the load generator is, beside its peers. `docs/performance.md` has the method.
//!
//! Arguments pick parts by name: `peers`, `memory`, `streams`, `prompts`, `highest`.

mod clients;
mod server;

use std::time::Duration;

use anyhow::Context;
use clients::{Client, Scenario, Trial};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use server::Replies;

const REPLIES: Replies = Replies { input_tokens: 128, output_tokens: 100, gap: Duration::from_millis(10) };
const STANDARD: Scenario = Scenario { rate: 500, seconds: 20, replies: REPLIES };
const ROUNDS: usize = 9;

fn main() -> anyhow::Result<()> {
    // Growing the table of descriptors would stall the server, so it is grown now.
    let limit = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: limit, maximum: limit })?;
    rustix::io::fcntl_dupfd_cloexec(std::io::stderr(), 12_000).context("the benchmark needs 12,000 open files")?;
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    type Part = fn() -> anyhow::Result<()>;
    let parts: [(&str, Part); 5] =
        [("peers", peers), ("memory", memory), ("streams", streams), ("prompts", prompts), ("highest", highest)];
    parts
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|choice| choice == name))
        .try_for_each(|(_, part)| part())
}

fn peers() -> anyhow::Result<()> {
    // AIPerf cannot send at this rate on one core.
    let clients = Vec::from_iter(Client::available().into_iter().filter(|it| !matches!(it, Client::AiPerf(_))));
    let mut trials: Vec<Vec<Trial>> = clients.iter().map(|_| Vec::new()).collect();
    // Taking turns spreads the machine's moods over all of them.
    for _ in 0..ROUNDS {
        for (client, trials) in clients.iter().zip(&mut trials) {
            trials.push(client.run(STANDARD)?);
        }
    }
    let cpu = |trial: &Trial| Some(trial.cpu.as_secs_f64() * 1e6 / trial.server.tokens as f64);
    let ours = median(&trials[0], cpu).context("no trial")?;
    println!("| Client | CPU µs a token | inferslo / it | TTFT error p50, ms | TTFT error p99, ms | Peak MB |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (client, trials) in clients.iter().zip(&trials) {
        let error = |index: usize, percent| {
            median(trials, |trial| {
                Some(client.ttft_ms(trial)?[index] - percentile(trial.server.ttfts_ms.clone(), percent)?)
            })
        };
        let cpu = median(trials, cpu);
        let figures = [
            cpu,
            cpu.map(|cpu| ours / cpu),
            error(0, 50),
            error(1, 99),
            median(trials, |trial| Some(megabytes(trial))),
        ];
        let cells = figures.map(|figure| figure.map_or("-".into(), |figure| format!("{figure:.2}")));
        println!("| {} | {} |", client.name(), cells.join(" | "));
    }
    let worst_rate_error = trials[0].iter().filter_map(rate_error_percent).fold(0.0, f64::max);
    let samples = trials[0].iter().map(|trial| trial.samples).min();
    println!(
        "\nThe rate at the server was within {worst_rate_error:.3}% of the schedule's; each run wrote at least {} samples.",
        samples.unwrap_or(0)
    );
    Ok(())
}

fn memory() -> anyhow::Result<()> {
    let short = megabytes(&Client::Inferslo.run(STANDARD)?);
    let long = megabytes(&Client::Inferslo.run(Scenario { seconds: STANDARD.seconds * 10, ..STANDARD })?);
    println!("Ten times as long: {long:.1} MB against {short:.1} MB, {:+.1}%.", (long / short - 1.0) * 100.0);
    Ok(())
}

fn streams() -> anyhow::Result<()> {
    // Slower tokens keep the total at 50,000 a second, which is what the server's one core can write.
    let replies = Replies { gap: Duration::from_millis(210), ..REPLIES };
    describe("Many streams", &Client::Inferslo.run(Scenario { seconds: 30, replies, ..STANDARD })?)
}

fn prompts() -> anyhow::Result<()> {
    let replies = Replies { input_tokens: 30_000, ..REPLIES };
    describe(
        "Prompts of 30,000 tokens at 50 a second",
        &Client::Inferslo.run(Scenario { rate: 50, replies, ..STANDARD })?,
    )
}

/// Replies are short, so that the server's one core can write them faster than a client can ask.
fn highest() -> anyhow::Result<()> {
    const RATES: [u32; 16] = [25, 50, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 3000, 4000, 5000, 6000, 8000];
    let replies = Replies { output_tokens: 10, ..REPLIES };
    for client in Client::available().iter().filter(|client| !matches!(client, Client::Wrk(_))) {
        let holds = |rate: u32| {
            let trial = client.run(Scenario { rate, seconds: 8, replies });
            let trial = trial.inspect_err(|error| eprintln!("At {rate}: {:.300}", error.to_string())).ok()?;
            let seen = *trial.server.arrivals.last()? - *trial.server.arrivals.first()?;
            let error = client.ttft_ms(&trial)?[1] - percentile(trial.server.ttfts_ms.clone(), 99)?;
            eprintln!("{} at {rate}: sent in {seen:.2?}, TTFT error p99 {error:.1} ms", client.name());
            // A short Poisson schedule may itself be a few percent long.
            let slack = 1.03 + 2.0 / f64::from(rate * 8).sqrt();
            Some(seen.as_secs_f64() < 8.0 * slack && error.abs() < 10.0)
        };
        let held = RATES.partition_point(|rate| holds(*rate) == Some(true));
        let rate = |index: Option<usize>| index.and_then(|index| RATES.get(index)).map_or("-".into(), u32::to_string);
        println!(
            "{} holds {} requests a second, and not {}.",
            client.name(),
            rate(held.checked_sub(1)),
            rate(Some(held))
        );
    }
    Ok(())
}

fn describe(title: &str, trial: &Trial) -> anyhow::Result<()> {
    let (streams, lag) = (trial.server.peak_streams, &trial.report["summary"]["sendLagMs"]);
    let [_, ttft] = Client::Inferslo.ttft_ms(trial).context("no TTFT")?;
    let error = ttft - percentile(trial.server.ttfts_ms.clone(), 99).context("no request")?;
    println!(
        "{title}: {streams} open at once, none failed, send lag p50 {} ms and p99 {} ms, TTFT error p99 {error:.2} ms, {:.0} MB.",
        lag["p50"],
        lag["p99"],
        megabytes(trial)
    );
    Ok(())
}

fn rate_error_percent(trial: &Trial) -> Option<f64> {
    let seen = *trial.server.arrivals.last()? - *trial.server.arrivals.first()?;
    Some((trial.schedule_seconds? / seen.as_secs_f64() - 1.0).abs() * 100.0)
}

fn megabytes(trial: &Trial) -> f64 {
    trial.peak_bytes as f64 / 1e6
}

fn median(trials: &[Trial], figure: impl Fn(&Trial) -> Option<f64>) -> Option<f64> {
    percentile(trials.iter().filter_map(figure).collect(), 50)
}

fn percentile(mut values: Vec<f64>, percent: usize) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((values.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}
