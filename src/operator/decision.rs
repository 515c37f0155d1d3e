//! What a controller decides in one pass.

use std::time::Duration;

/// What a pass is to bring about. The actions come first, and the status is written only if they all succeed.
#[derive(Debug)]
pub struct Decision<Status, Act> {
    pub actions: Vec<Act>,
    pub status: Status,
    pub wake: Option<Duration>,
}
