//! Draws the features that a node searches.

use crate::random::Stream;

/// A deck of features, dealt without replacement.
pub(super) struct Deck {
    fresh: Vec<u32>,
    cards: Vec<u32>,
    /// For each dealt card, the position that it was swapped in from.
    swaps: Vec<u32>,
}

impl Deck {
    pub fn new(features: Vec<u32>) -> Self {
        Self { cards: features.clone(), fresh: features, swaps: Vec::new() }
    }

    /// All features, in column order.
    pub fn all(&self) -> &[u32] {
        &self.fresh
    }

    /// Deals up to `count` more features, in random order.
    #[inline]
    pub fn deal(&mut self, count: usize, stream: &mut Stream) -> &[u32] {
        let hand = self.swaps.len()..self.cards.len().min(self.swaps.len() + count);
        self.swaps.extend(hand.clone().map(|next| {
            let pick = next + stream.below(self.cards.len() - next);
            self.cards.swap(next, pick);
            pick as u32
        }));
        &self.cards[hand]
    }

    /// Restores the first order, so that a node's hand depends on its own stream alone.
    #[inline]
    pub fn gather(&mut self) {
        for (dealt, pick) in self.swaps.drain(..).enumerate() {
            self.cards[dealt] = self.fresh[dealt];
            self.cards[pick as usize] = self.fresh[pick as usize];
        }
    }
}
