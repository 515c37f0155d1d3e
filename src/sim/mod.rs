//! A stand-in for vLLM, so that the demo and the tests need no GPU.
//!
//! It proves the plumbing. Its latencies are made up, and are no evidence of a model's accuracy.

mod metrics;
mod prefix_cache;
mod reply;
mod request;
mod routes;
mod server;
mod settings;
mod totals;

use std::{io, sync::Arc};

use axum::{Router, extract::DefaultBodyLimit, routing::get, serve::ListenerExt};
use tokio::net::TcpListener;

use server::Server;
pub use settings::Settings;

const MAX_REQUEST_BYTES: usize = 64 << 20;

/// Serves until the future is dropped.
pub async fn serve(listener: TcpListener, settings: Settings) -> io::Result<()> {
    let server = Arc::new(Server::new(settings));
    let routes = Router::new()
        .route("/v1/models", get(routes::models))
        .route("/metrics", get(metrics::page))
        .route("/health", get(async || ()))
        .fallback(routes::answer)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(Arc::clone(&server));
    // Nagle's algorithm would hold tokens back.
    let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
    tokio::select! {
        ended = axum::serve(listener, routes) => ended,
        () = server.keep_stepping() => Ok(()),
    }
}
