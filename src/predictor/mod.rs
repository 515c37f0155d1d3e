//! The prediction server that the gateway's endpoint picker calls.

mod answers;
mod metrics;
mod mismatch;
mod routes;
mod rows;
mod state;

use std::{io, sync::Arc};

use axum::serve::ListenerExt;
use tokio::net::TcpListener;

pub use mismatch::Mismatch;
pub use state::Predictor;

impl Predictor {
    /// Returns once `stop` has, and the calls in flight are answered.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        axum::serve(listener, routes::all(self)).with_graceful_shutdown(stop).await
    }
}
