//! What a model meets that it does not allow for. None of it stops a published model from being served.

use super::seen::Seen;
use crate::{
    api::{LatencyModel, Subject},
    predictor::Mismatch,
};

pub const WARNING: &str = "Warning";
pub const NO_PODS: &str = "NoPods";

#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub reason: String,
    pub message: String,
}

/// Why no load of ours can give samples of the target, if none can.
pub fn obstacle(model: &LatencyModel, seen: &Seen, subject: &Subject) -> Option<Warning> {
    let sources = &model.spec.sources;
    if !subject.mixed_roles.is_empty() {
        let message = format!(
            "the target's pods split requests by role ({}), which a model does not tell apart; no calibration is run, \
             and no run gives samples",
            subject.mixed_roles.join(", ")
        );
        return Some(Warning { reason: Mismatch::MixedRoles.to_string(), message });
    }
    let is_hidden = matches!(&seen.target, Some(Ok(server)) if server.endpoints == 0);
    (is_hidden && sources.calibration.is_some()).then(|| Warning {
        reason: NO_PODS.into(),
        message: "the target's Service has no selector, so no calibration is run; set spec.target.service.servers, or \
                  give one server's url"
            .into(),
    })
}

pub fn all(model: &LatencyModel, seen: &Seen, subject: &Subject) -> Vec<Warning> {
    let sources = &model.spec.sources;
    let of_runs = seen.run_of_mixed_roles.iter().map(|name| Warning {
        reason: Mismatch::MixedRoles.to_string(),
        message: format!("BenchmarkRun {name} gives no samples, since its pods split requests by role"),
    });
    // A model that learns from the picker alone is asked as it was taught.
    let has_own_rows = sources.runs.is_some() || sources.calibration.is_some();
    let of_picker = (seen.mismatches.iter())
        .filter(|mismatch| has_own_rows || **mismatch != Mismatch::PickerDiffers)
        .map(|mismatch| Warning { reason: mismatch.to_string(), message: mismatch.explanation().into() });
    obstacle(model, seen, subject).into_iter().chain(of_runs).chain(of_picker).collect()
}
