//! The routes of llm-d's prediction and training servers, as far as the endpoint picker calls them.

use std::{
    error::Error,
    io,
    sync::{Arc, atomic::Ordering},
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, FromRequest, Request, State},
    http::{HeaderName, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::{
    sync::{Semaphore, oneshot},
    time::Instant,
};

use super::{
    answers::Answers,
    mismatch::Mismatch,
    rows,
    state::{LoadedModel, Predictor},
};
use crate::{
    api::{DEFAULT_QUANTILE, Objective},
    latency::Model,
    measure::Situation,
    process::spawn_background,
};

/// Twice what the most rows that a call may have take.
const MAX_BODY_BYTES: usize = 8 << 20;
const TOO_LARGE: Refusal = Refusal(StatusCode::PAYLOAD_TOO_LARGE, "the call is over 8 MiB");
const JSON: [(HeaderName, &str); 1] = [(CONTENT_TYPE, "application/json")];
/// Of the three types that the picker accepts, the one for which it does not try to evaluate the model itself.
const MODEL_TYPE: &str = "lightgbm";

type PredictorState = State<Arc<Predictor>>;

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

/// A body, or the limit of its connection that cut it short.
struct Call(Bytes);

impl<S: Send + Sync> FromRequest<S> for Call {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        Bytes::from_request(request, state).await.map(Self).map_err(|rejection| {
            let mut causes = std::iter::successors(rejection.source(), |&cause| cause.source());
            match causes.find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind) {
                Some(io::ErrorKind::TimedOut) => {
                    Refusal(StatusCode::REQUEST_TIMEOUT, "the call came too slowly").into_response()
                }
                Some(io::ErrorKind::OutOfMemory) => {
                    Refusal(StatusCode::SERVICE_UNAVAILABLE, "too many calls are unfinished").into_response()
                }
                _ if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => TOO_LARGE.into_response(),
                _ => rejection.into_response(),
            }
        })
    }
}

/// One call's rows all get the same model, even during a swap.
fn answer(predictor: &Predictor, rows: &[Situation]) -> Result<Answers, Refusal> {
    let loaded = predictor.loaded().ok_or(NO_MODEL)?;
    if predictor.withheld.load(Ordering::Relaxed) {
        return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, "the model is stale"));
    }
    predictor.counters.predictions.inc_by(rows.len() as u64);
    predictor.counters.outside.inc_by(loaded.known.as_ref().map_or(0, |known| known.count_outside(rows)) as u64);
    let latencies = loaded.model.for_gateway(rows).ok_or(NO_MODEL)?;
    let shared_fields =
        with_model_kind(Some(&loaded), json!({"predicted_at": Timestamp::now(), "last_model_load": loaded.at}));
    Ok(Answers::new(latencies, &shared_fields))
}

async fn predict(State(predictor): PredictorState, Call(body): Call) -> impl IntoResponse {
    rows::situation(&body).map(|row| answer(&predictor, &[row]).map(|answers| (JSON, answers.single())))
}

async fn predict_bulk<const STRICT: bool>(State(predictor): PredictorState, Call(body): Call) -> impl IntoResponse {
    let start = Instant::now();
    rows::situations(&body).map(|rows| {
        let answers = answer(&predictor, &rows)?;
        let mut totals = json!({
            "total_requests": rows.len(),
            "successful_predictions": rows.len(),
            "failed_predictions": 0,
            "processing_time_ms": start.elapsed().as_secs_f64() * 1000.0,
        });
        if !STRICT {
            totals["errors"] = json!([]);
        }
        Ok::<_, Refusal>((JSON, answers.bulk(&totals)))
    })
}

/// A second's samples take milliseconds to read, which no prediction should wait for.
async fn add_samples(State(predictor): PredictorState, Call(body): Call) -> Response {
    static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
    let (turn, (answer, answered)) = (ONE_AT_A_TIME.acquire().await, oneshot::channel());
    _ = spawn_background(move || {
        _ = answer.send(rows::samples(&body, Timestamp::now()).map(|samples| {
            let count = samples.len();
            predictor.counters.samples.inc_by(count as u64);
            predictor.receive(samples);
            (StatusCode::ACCEPTED, Json(json!({"message": format!("Accepted {count} training samples.")})))
        }));
        drop(turn);
    });
    answered.await.map_err(|_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "no thread could read them")).into_response()
}

async fn status(State(predictor): PredictorState) -> Json<Value> {
    let loaded = predictor.loaded();
    let has_model = loaded.is_some();
    Json(with_model_kind(
        loaded.as_deref(),
        json!({
            "is_ready": has_model,
            "last_model_load": loaded.as_ref().map(|loaded| loaded.at),
            "training_server_url": "",
            "models_exist": {"ttft_model": has_model, "tpot_model": has_model, "ttft_gated": false, "tpot_gated": false},
            "ensemble_active": false,
            "warnings": Vec::from_iter(predictor.mismatches().into_iter().flatten().map(Mismatch::explanation)),
        }),
    ))
}

async fn model_info(State(predictor): PredictorState) -> Json<Value> {
    let loaded = predictor.loaded();
    Json(with_model_kind(
        loaded.as_deref(),
        json!({
            "model_status": {"ttft_model_ready": loaded.is_some(), "tpot_model_ready": loaded.is_some()},
            "available_endpoints": {},
            "evaluation_info": {},
        }),
    ))
}

async fn ready(State(predictor): PredictorState) -> Result<Json<Value>, Refusal> {
    let loaded = predictor.loaded().ok_or(NO_MODEL)?;
    Ok(Json(with_model_kind(Some(&loaded), json!({"status": "ready"}))))
}

/// `fields`, and what kind of model they are about.
fn with_model_kind(loaded: Option<&LoadedModel>, mut fields: Value) -> Value {
    let served = |model: &Model| if model.objective == Objective::Median { 0.5 } else { model.quantile };
    fields["model_type"] = MODEL_TYPE.into();
    fields["objective_type"] = "quantile".into();
    fields["quantile"] = loaded.map_or(DEFAULT_QUANTILE, |loaded| served(&loaded.model)).into();
    fields
}

async fn metrics(State(predictor): PredictorState) -> Result<String, Refusal> {
    predictor.counters.page().map_err(|_| Refusal(StatusCode::INTERNAL_SERVER_ERROR, "the metrics cannot be encoded"))
}
