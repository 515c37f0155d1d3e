//! The load in progress: a bar on a terminal, and elsewhere or under `NO_COLOR` a line now and then.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tokio::time::sleep;

use crate::run::Progress;

const INTERVAL: Duration = Duration::from_millis(200);
const LINE_INTERVAL: Duration = Duration::from_secs(10);
const STEPS: u64 = 1000;

pub fn is_drawn() -> bool {
    console::user_attended_stderr() && console::colors_enabled_stderr()
}

/// What the bar shows at one moment.
pub struct Frame {
    pub label: String,
    /// From 0 to 1.
    pub done: f64,
    pub figures: String,
}

/// It is wiped when the future is dropped.
pub async fn draw<Never>(frame: impl Fn() -> Option<Frame>) -> Never {
    while !is_drawn() {
        sleep(LINE_INTERVAL).await;
        for Frame { label, done, figures } in frame().into_iter() {
            tracing::info!(
                "{label}, {:.0}% done{}{figures}",
                done.min(1.0) * 100.0,
                if figures.is_empty() { "" } else { ": " }
            );
        }
    }
    let style = ProgressStyle::with_template("{prefix} {bar:24.cyan/blue} {wide_msg}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
    loop {
        sleep(INTERVAL).await;
        let Some(Frame { label, done, figures }) = frame() else { continue };
        bar.set_prefix(label);
        bar.set_message(figures);
        bar.set_position((done.min(1.0) * STEPS as f64) as u64);
    }
}

pub fn of_stage(Progress { step, duration, requests, since, ended, good }: Progress) -> Frame {
    let elapsed = since.elapsed();
    let by_time = duration.map(|duration| elapsed.div_duration_f64(duration));
    let done = by_time.or(requests.map(|requests| ended as f64 / requests as f64)).unwrap_or(0.0);
    let (rate, attainment) = (ended as f64 / elapsed.as_secs_f64(), (good * 1000).checked_div(ended));
    let figures = attainment.map(|it| format!("{ended} ended, {rate:.1} a second, {:.1}% good", it as f64 / 10.0));
    Frame { label: step.to_string(), done, figures: figures.unwrap_or_default() }
}
