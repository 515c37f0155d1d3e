//! The prediction server that the gateway's endpoint picker calls.

mod answers;
mod connections;
mod metrics;
mod mismatch;
mod routes;
mod rows;
mod state;

use std::{io, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::{net::TcpListener, time::sleep};

use connections::Connections;
pub use mismatch::Mismatch;
pub use state::Predictor;

const STOP_DEADLINE: Duration = Duration::from_secs(5);

impl Predictor {
    /// Returns once `stop` has, and the calls in flight are answered or have had their time.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> io::Result<()> {
        let stop = stop.shared();
        tokio::select! {
            served = axum::serve(Connections::new(listener), routes::all(self)).with_graceful_shutdown(stop.clone()) => served,
            () = stop.then(|()| sleep(STOP_DEADLINE)) => Ok(()),
        }
    }
}
