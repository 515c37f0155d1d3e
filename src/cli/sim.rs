use std::process::ExitCode;

use super::{
    exit::{CommandResult, aborted, print},
    listen::listen,
};
use crate::{
    process::{make_room_for_sockets, stop_requested},
    sim,
};

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8000")]
    listen: String,
    #[command(flatten)]
    settings: sim::Settings,
}

pub async fn run(args: Args) -> CommandResult {
    make_room_for_sockets();
    let stop = stop_requested().map_err(aborted)?;
    let listener = listen(&args.listen).await?;
    print(format_args!("http://{}\n", listener.local_addr()?))?;
    tokio::select! {
        served = sim::serve(listener, args.settings) => served.map_err(aborted)?,
        () = stop => {}
    }
    Ok(ExitCode::SUCCESS)
}
