use std::io::{self, Write};

use tracing_subscriber::EnvFilter;

use crate::base::text::clip;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn start(self, has_bar: bool) {
        let default = match has_bar {
            true => "warn,inferslo=info,inferslo::run::local=warn,inferslo::run::calibration=warn",
            false => "warn,inferslo=info",
        };
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default));
        let logger = tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(io::stderr);
        // It would report a line that cannot be written to the same stream, and panic.
        let logger = logger.log_internal_errors(false);
        match self {
            Self::Text => logger.init(),
            Self::Json => logger.json().flatten_event(true).with_span_list(false).init(),
        }
    }

    /// The error that ends the command, which no filter hides.
    pub fn print_error(self, error: &anyhow::Error) {
        let lines: Vec<_> = format!("{error:#}").lines().take(50).map(|line| clip(line, 500)).collect();
        let _ = match self {
            Self::Text => writeln!(io::stderr(), "error: {}", lines.join("\n  ")),
            Self::Json => {
                let line = serde_json::json!({"timestamp": jiff::Timestamp::now(), "level": "ERROR", "message": lines.join("\n")});
                writeln!(io::stderr(), "{line}")
            }
        };
    }
}
