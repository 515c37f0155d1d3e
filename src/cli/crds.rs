use std::process::ExitCode;

use super::exit::{CommandResult, print};
use crate::api;

#[derive(clap::Args)]
pub struct Args {
    /// Prints a reference of their fields instead
    #[arg(long)]
    markdown: bool,
}

pub fn run(args: &Args) -> CommandResult {
    if args.markdown {
        return print(super::reference::markdown()).map(|()| ExitCode::SUCCESS);
    }
    print("# Written by `make crds` from the types in src/api.\n")?;
    for crd in api::crds() {
        print(format_args!("---\n{}", serde_saphyr::to_string(&crd)?))?;
    }
    Ok(ExitCode::SUCCESS)
}
