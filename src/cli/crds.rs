use std::process::ExitCode;

use super::{Ending, print};
use crate::api;

pub fn run() -> Ending {
    print("# Written by `make crds` from the types in src/api.\n")?;
    for crd in api::crds() {
        print(format_args!("---\n{}", serde_saphyr::to_string(&crd)?))?;
    }
    Ok(ExitCode::SUCCESS)
}
