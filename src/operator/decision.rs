//! What a controller decides in one pass.

use std::time::Duration;

/// What a pass is to bring about. The actions come first, and the status is written only if they all succeed.
#[derive(Debug)]
pub struct Decision<Status, Act> {
    pub actions: Vec<Act>,
    pub status: Status,
    pub wake: Option<Duration>,
}

impl<Status, Act> Decision<Status, Act>
where
    for<'a> &'a Act: Into<&'static str>,
{
    /// Gives only the actions' names, since their contents may repeat a spec's headers and URLs.
    pub fn log(&self) {
        let names = || self.actions.iter().map(Into::into).collect::<Vec<&str>>();
        tracing::debug!(actions = ?names(), wake = ?self.wake, "decided");
    }
}
