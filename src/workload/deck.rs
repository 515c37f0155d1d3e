//! Shuffled choices that still keep to their shares in a short run, which independent draws do not.

use rand::{Rng, seq::SliceRandom};

use crate::base::Seed;

/// The cards `0..size`, shuffled anew for each round. Any worker can ask for the card at any position.
#[derive(Clone)]
pub struct Deck {
    seed: Seed,
    cards: Vec<usize>,
    round: Option<u64>,
}

impl Deck {
    pub fn new(seed: Seed, size: usize) -> Self {
        Self { seed, cards: vec![0; size.max(1)], round: None }
    }

    pub fn card(&mut self, position: u64) -> usize {
        let size = self.cards.len() as u64;
        let round = position / size;
        if self.round != Some(round) {
            self.cards.iter_mut().enumerate().for_each(|(place, card)| *card = place);
            self.cards.shuffle(&mut self.seed.nth(round).rng());
            self.round = Some(round);
        }
        self.cards[(position % size) as usize]
    }
}

/// A choice among unequal shares. Each round gives every choice its share, to within one request.
#[derive(Clone)]
pub struct Split {
    deck: Deck,
    /// Where each choice's part of `0..1` ends.
    ends: Vec<f64>,
    offset: f64,
}

impl Split {
    const ROUND: usize = 20;

    pub fn new(seed: Seed, shares: &[f64]) -> Self {
        let total: f64 = shares.iter().sum();
        let ends = (1..=shares.len()).map(|count| shares[..count].iter().sum::<f64>() / total).collect();
        Self { deck: Deck::new(seed, Self::ROUND), ends, offset: seed.rng().random() }
    }

    pub fn choice(&mut self, position: u64) -> usize {
        // Golden-ratio steps spread the rounds' offsets evenly, so their roundings cancel.
        let round = position / Self::ROUND as u64;
        let offset = (self.offset + round as f64 * std::f64::consts::GOLDEN_RATIO).fract();
        let point = (self.deck.card(position) as f64 + offset) / Self::ROUND as f64;
        self.ends.partition_point(|end| *end <= point).min(self.ends.len().saturating_sub(1))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn counts(seed: u64, shares: &[f64], requests: u64) -> Vec<u64> {
        let mut split = Split::new(Seed(seed), shares);
        let mut counts = vec![0; shares.len()];
        (0..requests).for_each(|position| counts[split.choice(position)] += 1);
        counts
    }

    #[test]
    fn rounds_are_shuffled_differently_and_can_be_read_in_any_order() {
        let mut deck = Deck::new(Seed(1), 10);
        let forwards: Vec<_> = (0..20).map(|position| deck.card(position)).collect();
        let mut backwards: Vec<_> = (0..20).rev().map(|position| deck.card(position)).collect();
        backwards.reverse();
        assert_eq!(forwards, backwards);
        assert_ne!(forwards[..10], forwards[10..]);
    }

    proptest! {
        #[test]
        fn round_shares_are_met_exactly(seed: u64) {
            prop_assert_eq!(counts(seed, &[0.5, 0.0, 0.3, 0.2, 0.0], 100), [50, 0, 30, 20, 0]);
        }

        #[test]
        fn awkward_shares_are_met_closely(seed: u64) {
            let counts = counts(seed, &[0.01, 0.333, 0.657], 1000);
            for (count, wanted) in counts.into_iter().zip([10, 333, 657]) {
                prop_assert!(count.abs_diff(wanted) <= 3, "{count} for {wanted}");
            }
        }
    }
}
