//! How soon a study finds a server's best batching limits, beside the advisor alone and random search.
//! `docs/performance.md` has the method. With arguments, it runs only if one of them is `tuning`.

mod gpu;
mod grid;
mod search;
mod simulated;

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if !chosen.is_empty() && !chosen.iter().any(|choice| choice == "tuning") {
        return Ok(());
    }
    simulated::run()?;
    gpu::run()
}
