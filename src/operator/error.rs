//! Why a pass failed, sorted by who can mend it.

use super::build::InvalidPodOptions;
use crate::base::text::with_causes;

#[derive(Debug, thiserror::Error)]
#[error("{}", with_causes(&**cause))]
pub struct PassError {
    pub kind: ErrorKind,
    cause: anyhow::Error,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorKind {
    /// Only a change of the resource mends it.
    Terminal,
    /// The API server refuses a request. A quota or a policy may relent, and no watch would tell us.
    Waiting,
    /// The API server is away or overloaded, or the cause is unknown.
    Transient,
    /// Somebody wrote between our read and our write, which is no fault.
    Conflict,
}

impl From<anyhow::Error> for PassError {
    fn from(cause: anyhow::Error) -> Self {
        let kind = match cause.downcast_ref() {
            Some(kube::Error::Api(status)) if status.is_conflict() => ErrorKind::Conflict,
            Some(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 413 | 422) => ErrorKind::Waiting,
            _ if cause.is::<InvalidPodOptions>() => ErrorKind::Terminal,
            _ => ErrorKind::Transient,
        };
        Self { kind, cause }
    }
}

impl From<kube::Error> for PassError {
    fn from(cause: kube::Error) -> Self {
        anyhow::Error::from(cause).into()
    }
}

/// Whether an object could not be built, or the API server found it invalid.
pub fn is_invalid_object(error: &anyhow::Error) -> bool {
    let is_refused = matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if matches!(status.code, 400 | 422));
    is_refused || error.is::<InvalidPodOptions>()
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::{ErrorKind::*, *};
    use crate::operator::build::{PodRequest, PodSettings};

    #[test]
    fn an_error_is_sorted_by_its_root_cause() {
        let refusal = |code: u16, reason| {
            anyhow::Error::from(kube::Error::Api(from_value(json!({"code": code, "reason": reason})).unwrap()))
        };
        let pod = PodRequest {
            options: from_value(json!({"affinity": {"nodeAffinity": 1}})).unwrap(),
            ..PodRequest::default()
        };
        let bad_pod = pod.template("job", [].into(), &PodSettings::for_tests()).unwrap_err();
        for (cause, kind, is_invalid) in [
            (bad_pod.into(), Terminal, true),
            (refusal(422, "Invalid"), Waiting, true),
            (refusal(400, "BadRequest"), Waiting, true),
            (refusal(403, "Forbidden"), Waiting, false),
            (refusal(409, "Conflict"), Conflict, false),
            (refusal(409, "AlreadyExists"), Transient, false),
            (refusal(429, "TooManyRequests"), Transient, false),
            (refusal(503, "ServiceUnavailable"), Transient, false),
            (anyhow::anyhow!("connection refused"), Transient, false),
        ] {
            let cause = cause.context("could not create Job job");
            assert_eq!(is_invalid_object(&cause), is_invalid, "{cause:#}");
            let error = PassError::from(cause);
            assert_eq!(error.kind, kind, "{error}");
        }
    }
}
