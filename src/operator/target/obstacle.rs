//! Why a target cannot be given load.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    /// Something that the cluster may yet provide.
    #[error("{0}")]
    Wait(String),
    /// Something that only a change of the spec mends.
    #[error("{0}")]
    Unusable(String),
}

impl Obstacle {
    /// Tells an obstacle from a failure of the API server.
    pub(super) fn within<T>(result: anyhow::Result<T>) -> anyhow::Result<Result<T, Self>> {
        result.map(Ok).or_else(|error| match error.downcast_ref() {
            // Such as a Gateway in a namespace that the operator has not been let into.
            Some(kube::Error::Api(refusal)) if refusal.code == 403 => Ok(Err(Self::Wait(refusal.message.clone()))),
            _ => error.downcast().map(Err),
        })
    }
}

pub fn missing(title: &str) -> Obstacle {
    Obstacle::Wait(format!("{title} does not exist"))
}
