//! A stand-in for vLLM, so that the demo and the tests need no GPU.
//!
//! It proves the plumbing. Its latencies are made up, and are no evidence of a model's accuracy.

mod engine;
mod openai;

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    routing::{get, post},
    serve::ListenerExt,
};
use clap::{Args, FromArgMatches, value_parser};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Notify};

use engine::{BLOCK_TOKENS, Engine, STEP_BUCKETS, Sequence};

const MAX_REQUEST_BYTES: usize = 64 << 20;

#[derive(Args, Clone, Debug)]
pub struct Settings {
    /// A model to serve; repeat for several [default: any name, listed as "sim"]
    #[arg(long = "model", value_name = "NAME")]
    pub models: Vec<String>,
    /// The most requests in a batch
    #[arg(long, alias = "max_num_seqs", default_value_t = 256, value_parser = value_parser!(u32).range(1..))]
    pub max_num_seqs: u32,
    /// The most tokens computed in a step
    #[arg(long, alias = "max_num_batched_tokens", default_value_t = 2048, value_parser = value_parser!(u32).range(1..))]
    pub max_num_batched_tokens: u32,
    /// The size of the KV cache, and so of the longest request
    #[arg(long, default_value_t = 262_144, value_parser = value_parser!(u32).range(16..=100_000_000))]
    pub kv_cache_tokens: u32,
    /// Microseconds that every step takes
    #[arg(long, default_value_t = 5000)]
    pub step_us: u32,
    /// Microseconds more for each prompt token in a step
    #[arg(long, default_value_t = 40)]
    pub prefill_us: u32,
    /// Microseconds more for each request that a step decodes
    #[arg(long, default_value_t = 100)]
    pub decode_us: u32,
}

impl Default for Settings {
    fn default() -> Self {
        let no_flags = Self::augment_args(clap::Command::new("sim")).get_matches_from(["sim"]);
        Self::from_arg_matches(&no_flags).expect("every flag has a default")
    }
}

impl Settings {
    fn serves(&self, model: &str) -> bool {
        self.models.is_empty() || self.models.iter().any(|served| served == model)
    }

    fn kv_blocks(&self) -> u32 {
        self.kv_cache_tokens / BLOCK_TOKENS
    }
}

struct Server {
    settings: Settings,
    engine: Mutex<Engine>,
    work_arrived: Notify,
}

/// Serves until the future is dropped.
pub async fn serve(listener: TcpListener, settings: Settings) -> io::Result<()> {
    let server =
        Arc::new(Server { engine: Mutex::new(Engine::new(settings.clone())), settings, work_arrived: Notify::new() });
    let routes = Router::new()
        .route("/v1/completions", post(openai::complete::<false>))
        .route("/v1/chat/completions", post(openai::complete::<true>))
        .route("/v1/models", get(models))
        .route("/metrics", get(metrics))
        .route("/health", get(async || ()))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(Arc::clone(&server));
    // Nagle's algorithm would hold tokens back.
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    tokio::select! {
        ended = axum::serve(listener, routes) => ended,
        () = server.keep_stepping() => Ok(()),
    }
}

impl Server {
    fn engine(&self) -> MutexGuard<'_, Engine> {
        self.engine.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn submit(&self, sequence: Sequence) {
        self.engine().waiting.push_back(sequence);
        self.work_arrived.notify_one();
    }

    async fn keep_stepping(&self) {
        loop {
            let step = self.engine().begin_step();
            match step {
                Some(step) => {
                    tokio::time::sleep(step).await;
                    self.engine().end_step();
                }
                None => self.work_arrived.notified().await,
            }
        }
    }
}

async fn models(State(server): State<Arc<Server>>) -> Json<Value> {
    let names = &server.settings.models;
    let names = names.iter().map(String::as_str).chain(names.is_empty().then_some("sim"));
    let model = |id| json!({"id": id, "object": "model", "max_model_len": server.settings.kv_cache_tokens});
    Json(json!({"object": "list", "data": names.map(model).collect::<Vec<_>>()}))
}

async fn metrics(State(server): State<Arc<Server>>) -> String {
    let engine = server.engine();
    let cache = format!("{{block_size=\"{BLOCK_TOKENS}\",num_gpu_blocks=\"{}\"}}", server.settings.kv_blocks());
    let series = [
        ("num_requests_running", "", engine.running.len() as f64),
        ("num_requests_waiting", "", engine.waiting.len() as f64),
        ("kv_cache_usage_perc", "", engine.kv_usage()),
        ("cache_config_info", &cache, 1.0),
        ("prompt_tokens_total", "", engine.totals.prompt_tokens as f64),
        ("prompt_tokens_cached_total", "", engine.totals.cached_tokens as f64),
        ("generation_tokens_total", "", engine.totals.generated_tokens as f64),
        ("num_preemptions_total", "", 0.0),
        ("request_success_total", "", engine.totals.requests as f64),
    ];
    let line = |(name, labels, value): (&str, &str, f64)| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        format!("# TYPE vllm:{name} {kind}\nvllm:{name}{labels} {value}\n")
    };
    let (totals, name) = (engine.totals, "vllm:iteration_tokens_total");
    let bounds = STEP_BUCKETS.map(|most| format!("{most}.0")).into_iter().chain(["+Inf".into()]);
    let buckets = bounds.zip(totals.steps_up_to.into_iter().chain([totals.steps]));
    let buckets: String = buckets.map(|(most, steps)| format!("{name}_bucket{{le=\"{most}\"}} {steps}\n")).collect();
    let (steps, tokens) = (totals.steps, totals.computed_tokens());
    series.map(line).concat()
        + &format!("# TYPE {name} histogram\n{buckets}{name}_count {steps}\n{name}_sum {tokens}\n")
}
