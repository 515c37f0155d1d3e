//! Which setting a study tries next, and when it stops.

mod advice;
mod forecast;
mod goal;
mod replica;
#[cfg(test)]
mod tests;
mod trials;

pub use forecast::Forecast;
pub use goal::Goal;
pub use replica::Replica;
pub use trials::{Measured, Next, Study, Trial};

impl Study {
    /// The engine's `forecast` decides if there is one, and else the advisor.
    pub fn next(&self, forecast: Option<&Forecast>) -> anyhow::Result<Next> {
        let next = match (self.plain_next(), forecast) {
            (Some(next), _) => next,
            (None, Some(forecast)) => forecast.next(self),
            (None, None) => self.advise()?,
        };
        Ok(match next {
            Next::Try(..) if self.trials.len() >= self.budget => Next::Stop { confident: false },
            next => next,
        })
    }
}
