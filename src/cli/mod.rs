//! The commands. Results go to standard output, progress and errors to standard error.

mod advise;
mod calibrate;
mod cluster;
mod compare;
mod crds;
mod exit;
mod files;
mod first_run;
mod fit;
mod forecast;
mod format;
mod import;
mod limits;
mod listen;
mod logging;
mod manifest;
mod operator;
mod plan;
mod pods;
mod predict;
mod progress;
mod proxy;
mod reference;
mod report;
mod run;
mod score;
mod serve;
mod sim;
mod stored;
mod submit;
mod train;
mod unsent;
mod validate;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use self::exit::{CommandResult, Exit, aborted, print};
use crate::{
    pod::LOG_FORMAT_VARIABLE,
    process::runtime::{self, Work},
};

/// Checks LLM servers against their SLOs, and learns their latency.
#[derive(Parser)]
#[command(name = "inferslo", version)]
struct Invocation {
    #[command(subcommand)]
    command: Command,
    /// The form of progress and errors
    #[arg(long, global = true, env = LOG_FORMAT_VARIABLE, value_name = "FORMAT", default_value = "text")]
    log_format: logging::Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Prints a BenchmarkRun to start from
    Init,
    /// Turns a configuration of inference-perf into a BenchmarkRun
    Import(import::Args),
    /// Measures the server at --url, or runs a BenchmarkRun manifest, with no cluster
    Run(Box<run::Args>),
    /// Runs a BenchmarkRun afresh on the cluster, follows it, and exits with its verdict
    Submit(submit::Args),
    /// Shows the result of a run, a latency model or a study
    Report(report::Args),
    /// Shows two runs side by side, and exits with 1 if the second has regressed
    Compare(compare::Args),
    /// Checks manifests offline, by the API server's rules
    Validate(validate::Args),
    /// Measures a server, and writes a model of its engine and a latency model
    Calibrate(calibrate::Args),
    /// Fits a model of a server's engine to its runs, and prints its errors
    Fit(fit::Args),
    /// Runs a BenchmarkRun on an engine in virtual time, and sends nothing
    Forecast(forecast::Args),
    /// Finds the fewest replicas that meet a BenchmarkRun's SLO, and what they cost
    Plan(plan::Args),
    /// Trains a latency model from samples, and prints its scores
    Train(train::Args),
    /// Prints a latency model's error and coverage on new samples
    Score(score::Args),
    /// Predicts the latency of each row of a file, by a latency model or an engine
    Predict(predict::Args),
    /// Serves a latency model to the gateway's endpoint picker
    Serve(serve::Args),
    /// Picks the batching limits that earlier trials favour
    Advise(advise::Args),
    /// Serves a stand-in for vLLM that needs no GPU
    Sim(sim::Args),
    /// Prints the CustomResourceDefinitions
    Crds(crds::Args),
    /// Prints a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Runs the operator
    Operator(operator::Args),
    /// What a load pod runs
    Worker(pods::WorkerArgs),
    /// What a training pod runs
    Trainer(pods::TrainerArgs),
    /// What a predictor pod runs
    Predictor(pods::PredictorArgs),
}

pub fn main() -> ExitCode {
    let Invocation { command, log_format } = invocation();
    // A bar says what the lines of progress would.
    log_format.start(matches!(command, Command::Run(_) | Command::Calibrate(_)) && progress::is_drawn());
    let ending = match command {
        Command::Run(args) => block_on(Work::Streams, run::run(*args)),
        Command::Calibrate(args) => block_on(Work::Streams, calibrate::run(args)),
        Command::Submit(args) => block_on(Work::Calls, submit::run(args)),
        Command::Validate(args) => validate::run(&args),
        Command::Fit(args) => fit::run(&args),
        Command::Forecast(args) => block_on(Work::Calls, forecast::run(args)),
        Command::Plan(args) => block_on(Work::Calls, plan::run(args)),
        Command::Train(args) => block_on(Work::Calls, train::run(&args)),
        Command::Score(args) => score::run(&args),
        Command::Predict(args) => predict::run(&args),
        Command::Advise(args) => advise::run(&args),
        Command::Sim(args) => block_on(Work::Calls, sim::run(args)),
        Command::Serve(args) => block_on(Work::Calls, serve::run(args)),
        Command::Predictor(args) => block_on(Work::Calls, pods::predictor(args)),
        Command::Crds(args) => crds::run(&args),
        Command::Init => print(include_str!("starter.yaml")).map(|()| ExitCode::SUCCESS),
        Command::Import(args) => import::run(&args),
        Command::Report(args) => block_on(Work::Calls, report::run(args)),
        Command::Compare(args) => block_on(Work::Calls, compare::run(args)),
        Command::Completions { shell } => completions(shell),
        Command::Operator(args) => block_on(Work::Watches, operator::run(args)),
        Command::Worker(args) => block_on(Work::Streams, pods::worker(args)),
        Command::Trainer(args) => block_on(Work::Calls, pods::trainer(args)),
    };
    ending.unwrap_or_else(|Exit(code, error)| {
        log_format.print_error(&error);
        ExitCode::from(code)
    })
}

/// kubectl runs a link named `kubectl-inferslo` as a plugin, and the help then has to say so.
fn invocation() -> Invocation {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let name = if program.ends_with("kubectl-inferslo") { "kubectl inferslo" } else { "inferslo" };
    Invocation::from_arg_matches(&Invocation::command().bin_name(name).get_matches())
        .unwrap_or_else(|error| error.exit())
}

fn completions(shell: clap_complete::Shell) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Invocation::command(), "inferslo", &mut script);
    print(String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}

fn block_on(work: Work, command: impl Future<Output = CommandResult>) -> CommandResult {
    let runtime = runtime::build(work).map_err(aborted)?;
    let ending = runtime.block_on(command);
    // A name look-up that is stuck must not hold up the exit.
    runtime.shutdown_background();
    ending
}
