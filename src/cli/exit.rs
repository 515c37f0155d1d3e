//! How a command ends: its result on standard output, or an error with an exit code.

use std::{
    io::{self, Write},
    process::ExitCode,
};

/// The exit code for a spec or an input that is refused. Clap uses it for flags.
pub const REFUSED: u8 = 2;
/// The exit code for a command that could not do its work.
pub const ABORTED: u8 = 3;

/// An error and the exit code that it ends in. `?` takes an error for a refusal, unless the disk is full.
pub struct Exit(pub u8, pub anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Exit {
    fn from(error: E) -> Self {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let error: anyhow::Error = error.into();
        let kind = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        Self(if matches!(kind, Some(StorageFull | QuotaExceeded | FileTooLarge)) { ABORTED } else { REFUSED }, error)
    }
}

pub fn aborted(error: impl Into<anyhow::Error>) -> Exit {
    Exit(ABORTED, error.into())
}

pub type CommandResult = Result<ExitCode, Exit>;

/// Prints a result. A reader that has seen enough, as `head` does, is no error.
pub fn print(result: impl std::fmt::Display) -> Result<(), Exit> {
    printed(write!(io::stdout(), "{result}"))
}

pub fn print_all(mut result: impl io::Read) -> Result<(), Exit> {
    printed(io::copy(&mut result, &mut io::stdout()).map(drop))
}

fn printed(written: io::Result<()>) -> Result<(), Exit> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(aborted(error)),
        _ => Ok(()),
    }
}
