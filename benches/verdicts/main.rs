//! How often a verdict is right. `docs/performance.md` has the method.
//!
//! Arguments pick parts by name: `verdicts`, `capacity`, `causes`, `plans`, and with a server at `URL`, `noise`.

mod capacity;
mod causes;
mod commands;
mod comparisons;
mod plans;
mod pool;

fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    type Part = fn() -> anyhow::Result<()>;
    let parts: [(&str, Part); 5] = [
        ("verdicts", comparisons::on_the_simulator),
        ("capacity", capacity::held),
        ("causes", causes::staged),
        ("plans", plans::measured),
        ("noise", comparisons::on_a_server),
    ];
    parts
        .iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|choice| choice == name))
        .try_for_each(|(_, part)| part())
}
