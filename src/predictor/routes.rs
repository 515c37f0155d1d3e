//! The routes of llm-d's prediction and training servers, as far as the endpoint picker calls them.

use std::sync::{Arc, atomic::Ordering};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};
use serde_with::skip_serializing_none;
use tokio::time::Instant;

use super::{Loaded, Predictor, rows};
use crate::{
    api::{DEFAULT_QUANTILE, Objective},
    telemetry::Situation,
};

/// Twice what the most rows that a call may have take.
const MAX_BODY_BYTES: usize = 8 << 20;
const ANSWER_BYTES: usize = 256;
/// Of the three types that the picker accepts, the one for which it does not try to evaluate the model itself.
const MODEL_TYPE: &str = "lightgbm";

type Shared = State<Arc<Predictor>>;

pub fn all(predictor: Arc<Predictor>) -> Router {
    Router::new()
        .route("/predict/bulk/strict", post(predict_bulk::<true>))
        .route("/predict/bulk", post(predict_bulk::<false>))
        .route("/predict", post(predict))
        .route("/add_training_data_bulk", post(add_samples))
        .route("/status", get(status))
        .route("/model/download/info", get(model_info))
        .route("/model/ttft/xgb/json", get(Json([(); 0])))
        .route("/model/tpot/xgb/json", get(Json([(); 0])))
        .route("/healthz", get(Json(json!({"status": "ok", "service": "inferslo"}))))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .fallback(async || Refusal(StatusCode::NOT_FOUND, "there is no such route"))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(predictor)
}

struct Refusal(StatusCode, &'static str);

const NO_MODEL: Refusal = Refusal(StatusCode::SERVICE_UNAVAILABLE, "there is no model yet");

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"detail": self.1}))).into_response()
    }
}

#[derive(Clone, Copy, Serialize)]
struct Kind {
    model_type: &'static str,
    objective_type: &'static str,
    quantile: f64,
}

impl Kind {
    fn of(loaded: Option<&Loaded>) -> Self {
        let quantile = loaded.map_or(DEFAULT_QUANTILE, |it| {
            if it.model.objective == Objective::Median { 0.5 } else { it.model.quantile }
        });
        Self { model_type: MODEL_TYPE, objective_type: "quantile", quantile }
    }

    fn with(self, fields: Value) -> Json<Value> {
        let mut all = json!(self);
        fields.as_object().into_iter().flatten().for_each(|(name, value)| all[name] = value.clone());
        Json(all)
    }
}

#[derive(Serialize)]
struct Answer<'a> {
    ttft_ms: f64,
    tpot_ms: f64,
    predicted_at: &'a str,
    last_model_load: &'a str,
    #[serde(flatten)]
    kind: Kind,
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Answers<'a> {
    predictions: Vec<Answer<'a>>,
    errors: Option<[(); 0]>,
    total_requests: usize,
    successful_predictions: usize,
    failed_predictions: usize,
    processing_time_ms: f64,
}

/// One call's rows all get the same model, even during a swap.
fn answer(
    predictor: &Predictor,
    rows: &[Situation],
    respond: impl FnOnce(Vec<Answer<'_>>) -> Response,
) -> Result<Response, Refusal> {
    let loaded = predictor.loaded().ok_or(NO_MODEL)?;
    if predictor.withheld.load(Ordering::Relaxed) {
        return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "the model is stale"));
    }
    let (predicted_at, last_model_load) = (&Timestamp::now().to_string(), &loaded.at.to_string());
    let answer = |row| {
        let [ttft_ms, tpot_ms] = loaded.model.for_gateway(row)?;
        Some(Answer { ttft_ms, tpot_ms, predicted_at, last_model_load, kind: Kind::of(Some(&loaded)) })
    };
    predictor.counts.predictions.fetch_add(rows.len() as u64, Ordering::Relaxed);
    Ok(respond(rows.iter().map(answer).collect::<Option<_>>().ok_or(NO_MODEL)?))
}

async fn predict(State(predictor): Shared, body: Bytes) -> impl IntoResponse {
    rows::situation(&body).map(|row| answer(&predictor, &[row], |answers| Json(answers.first()).into_response()))
}

async fn predict_bulk<const STRICT: bool>(State(predictor): Shared, body: Bytes) -> impl IntoResponse {
    let start = Instant::now();
    let respond = |predictions: Vec<Answer<'_>>| {
        let answers = Answers {
            total_requests: predictions.len(),
            successful_predictions: predictions.len(),
            failed_predictions: 0,
            errors: (!STRICT).then_some([]),
            processing_time_ms: start.elapsed().as_secs_f64() * 1000.0,
            predictions,
        };
        // `Json` grows its buffer in small steps, which costs more than the formatting.
        let mut body = Vec::with_capacity(answers.total_requests * ANSWER_BYTES);
        let written = serde_json::to_writer(&mut body, &answers).or(Err(StatusCode::INTERNAL_SERVER_ERROR));
        written.map(|()| ([(CONTENT_TYPE, "application/json")], body)).into_response()
    };
    rows::situations(&body).map(|rows| answer(&predictor, &rows, respond))
}

async fn add_samples(State(predictor): Shared, body: Bytes) -> impl IntoResponse {
    rows::samples(&body, Timestamp::now()).map(|samples| {
        let count = samples.len();
        predictor.counts.samples.fetch_add(count as u64, Ordering::Relaxed);
        predictor.keep(samples);
        (StatusCode::ACCEPTED, Json(json!({"message": format!("Accepted {count} training samples.")})))
    })
}

async fn status(State(predictor): Shared) -> Json<Value> {
    let loaded = predictor.loaded();
    let has_model = loaded.is_some();
    Kind::of(loaded.as_deref()).with(json!({
        "is_ready": has_model,
        "last_model_load": loaded.map(|loaded| loaded.at),
        "training_server_url": "",
        "models_exist": {"ttft_model": has_model, "tpot_model": has_model, "ttft_gated": false, "tpot_gated": false},
        "ensemble_active": false,
    }))
}

async fn model_info(State(predictor): Shared) -> Json<Value> {
    let loaded = predictor.loaded();
    Kind::of(loaded.as_deref()).with(json!({
        "model_status": {"ttft_model_ready": loaded.is_some(), "tpot_model_ready": loaded.is_some()},
        "available_endpoints": {},
        "evaluation_info": {},
    }))
}

async fn ready(State(predictor): Shared) -> Result<Json<Value>, Refusal> {
    Ok(Kind::of(Some(&*predictor.loaded().ok_or(NO_MODEL)?)).with(json!({"status": "ready"})))
}

async fn metrics(State(predictor): Shared) -> String {
    let counts = &predictor.counts;
    let counters = [
        ("predictions", &counts.predictions),
        ("samples", &counts.samples),
        ("refused_models", &counts.refused_models),
    ];
    let line = |(name, count): (&str, &std::sync::atomic::AtomicU64)| {
        let name = format!("inferslo_predictor_{name}_total");
        format!("# TYPE {name} counter\n{name} {}\n", count.load(Ordering::Relaxed))
    };
    counters.map(line).concat()
}
