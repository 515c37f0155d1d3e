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

pub fn missing(title: &str) -> Obstacle {
    Obstacle::Wait(format!("{title} does not exist"))
}
