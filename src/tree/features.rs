//! Draws the features that a node searches.

use crate::random::Stream;

/// A deck of features, dealt without replacement.
pub(super) struct Deck {
    fresh: Vec<u32>,
    cards: Vec<u32>,
    /// For each dealt card, the position that it was swapped in from.
    picks: Vec<u32>,
    n_dealt: usize,
}

impl Deck {
    pub fn new(features: Vec<u32>) -> Self {
        Self { cards: features.clone(), picks: features.clone(), fresh: features, n_dealt: 0 }
    }

    /// All features, in column order.
    pub fn all(&self) -> &[u32] {
        &self.fresh
    }

    /// Deals up to `count` more features, in random order.
    #[inline(always)]
    pub fn deal(&mut self, count: usize, stream: &mut Stream) -> &[u32] {
        let cards = &mut self.cards[..];
        let hand = self.n_dealt..cards.len().min(self.n_dealt + count);
        for (next, pick) in hand.clone().zip(&mut self.picks[hand.clone()]) {
            *pick = (next + stream.below(cards.len() - next)) as u32;
            cards.swap(next, *pick as usize);
        }
        self.n_dealt = hand.end;
        &cards[hand]
    }

    /// Restores the first order, so that a node's hand depends on its own stream alone.
    #[inline(always)]
    pub fn gather(&mut self) {
        let cards = &mut self.cards[..];
        for (dealt, &pick) in
            self.picks[..std::mem::take(&mut self.n_dealt)].iter().enumerate().rev()
        {
            cards.swap(dealt, pick as usize);
        }
    }
}
