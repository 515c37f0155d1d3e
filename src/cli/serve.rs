use std::{fs::File, io::Read, path::PathBuf, process::ExitCode, time::Duration};

use super::{
    exit::{CommandResult, aborted, print},
    listen::listen,
};
use crate::{
    latency::{MAX_MODEL_MEBIBYTES, model_file},
    predictor::Predictor,
    process::{make_room_for_sockets, stop_requested},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// A model file, or a directory where a model's ConfigMap is mounted. It is followed, and need not exist yet
    #[arg(long, value_name = "MODEL")]
    model: PathBuf,
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8001")]
    listen: String,
}

pub async fn run(Args { model, listen: address }: Args) -> CommandResult {
    make_room_for_sockets();
    let (stop, listener) = (stop_requested().map_err(aborted)?, listen(&address).await?);
    let predictor = Predictor::new(false);
    let (follower, mut complaint) = (predictor.clone(), None);
    let mut follow = move || {
        let path = model_file(&model);
        // It is left packed, since nearly every look finds it unchanged.
        let mut file = Vec::new();
        match File::open(&path).and_then(|it| it.take((MAX_MODEL_MEBIBYTES << 20) + 1).read_to_end(&mut file)) {
            Ok(_) => follower.offer(&file),
            Err(error) if complaint.replace(error.kind()) != Some(error.kind()) => {
                tracing::warn!("cannot read {}: {error}", path.display());
            }
            Err(_) => {}
        }
    };
    follow();
    let keep_following = move || loop {
        std::thread::sleep(POLL_INTERVAL);
        follow();
    };
    crate::process::spawn_background::<()>(keep_following).map_err(aborted)?;
    print(format_args!("http://{}\n", listener.local_addr()?))?;
    predictor.serve(listener, stop).await.map_err(aborted)?;
    Ok(ExitCode::SUCCESS)
}
