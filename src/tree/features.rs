//! Which features a node searches.
//!
//! A node is dealt a random hand, whose order also breaks ties without favouring a column. Splits on
//! many levels must beat chance, so unlike a number such a feature often offers nothing. Two rules
//! keep that from starving a tree: see [`Deck::screen`] and [`Deck::play`].

use super::policy::Site;
use super::settings::MaxFeatures;
use crate::random::{Dice, Stream};
use crate::split::{Bounds, Choice, Draw, Problem, Role, Searcher, Summary};
use crate::{Result, Splitter};

/// A feature with more values than this has had a fair chance to split a node in which it varies.
const FEW_VALUES: usize = 10;
/// A gain of this many times that of chance is seldom reached by the best cut of a noise column.
const CLEAR_GAIN: f64 = 8.0;

/// A deck of features, dealt without replacement.
pub(super) struct Deck {
    fresh: Vec<u32>,
    hand_size: usize,
    /// From `n_dealt` on, those that are left.
    cards: Vec<u32>,
    dealt: Vec<u32>,
    /// For each dealt card, the position that it was taken from.
    picks: Vec<u32>,
    n_dealt: usize,
    /// The features that are searched when dealt, but take no place in the hand. Sorted.
    extras: Vec<u32>,
}

impl Deck {
    pub fn new(features: Vec<u32>, max_features: MaxFeatures) -> Self {
        let (hand_size, [cards, dealt, picks]) =
            (max_features.resolve(features.len()), [(); 3].map(|()| features.clone()));
        Self { fresh: features, hand_size, cards, dealt, picks, n_dealt: 0, extras: Vec::new() }
    }

    /// All features, in column order.
    pub fn all(&self) -> &[u32] {
        &self.fresh
    }

    pub fn is_one_hand(&self) -> bool {
        self.hand_size == self.fresh.len()
    }

    /// Makes extras of the many-level features that look like noise on a tree's whole sample.
    ///
    /// In a narrow table such a column would fill most hands. It is not dropped, since it may yet
    /// matter within some branch.
    pub fn screen(
        &mut self,
        problem: &Problem,
        sample: &[Draw],
        summary: &mut Summary,
        searcher: &mut Searcher,
    ) -> Result<()> {
        self.extras.clear();
        let is_charged = problem.role == Role::Ensemble && problem.splitter == Splitter::Best;
        let has_many_levels = |&&feature: &&u32| {
            problem.column(feature).categorical && problem.column(feature).n_values() > FEW_VALUES
        };
        if !is_charged || !self.fresh.iter().any(|feature| has_many_levels(&feature)) {
            return Ok(());
        }
        summary.measure(problem, sample);
        if summary.is_pure() {
            return Ok(());
        }
        searcher.begin(problem, summary, sample, Bounds::FREE);
        for &feature in self.fresh.iter().filter(has_many_levels) {
            // Two standard deviations of a chi-squared with a degree of freedom for each level.
            let n_levels = problem.column(feature).n_values().min(sample.len());
            let bar = 2.0 * (2.0 * n_levels as f64).sqrt() * searcher.chance_gain();
            let choice = searcher.search(problem, sample, &[feature], &mut Stream::new(0))?;
            if choice.is_none_or(|choice| choice.gain < bar) {
                self.extras.push(feature);
            }
        }
        Ok(())
    }

    /// Deals hands until `search` finds a split in one.
    ///
    /// Stopping at the first hand without a split would underfit narrow tables, and taking any split
    /// of a later hand would overfit noisy ones. So once a feature of many values has varied in the
    /// node and still failed, a later split must gain clearly more than `chance_gain`.
    #[inline(always)]
    pub fn play(
        &mut self,
        Site { problem, draws, .. }: Site,
        chance_gain: f64,
        mut search: impl FnMut(&[u32], &mut Stream) -> Result<Option<Choice>>,
        stream: &mut Stream,
    ) -> Result<Option<Choice>> {
        self.gather();
        let mut bar = 0.0;
        while self.n_dealt < self.cards.len() {
            let hand = self.deal(stream);
            let hand = &self.dealt[hand..self.n_dealt];
            let choice = search(hand, stream)?;
            if choice.as_ref().is_some_and(|choice| choice.gain >= bar) {
                return Ok(choice);
            }
            let had_its_chance = |&feature: &u32| {
                let column = problem.column(feature);
                let reader = problem.reader(feature, draws.len());
                let first = reader.rank(draws[0].row);
                column.n_values() > FEW_VALUES
                    && !self.is_extra(feature)
                    && draws.iter().any(|draw| reader.rank(draw.row) != first)
            };
            if bar == 0.0 && hand.iter().any(had_its_chance) {
                if draws.len() as f64 <= CLEAR_GAIN + 1.0 {
                    // The bar would be the node's whole impurity.
                    break;
                }
                bar = CLEAR_GAIN * chance_gain;
            }
        }
        Ok(None)
    }

    #[inline(always)]
    fn is_extra(&self, feature: u32) -> bool {
        self.extras.binary_search(&feature).is_ok()
    }

    /// Deals a hand, and returns where it starts. Extras at most double it.
    #[inline(always)]
    fn deal(&mut self, stream: &mut Stream) -> usize {
        let n_cards = self.cards.len();
        let (start, most) = (self.n_dealt, n_cards.min(self.n_dealt + 2 * self.hand_size));
        let mut end = most.min(start + self.hand_size);
        while self.n_dealt < end {
            let (cards, dealt) = (&mut self.cards[..], self.n_dealt..end);
            let (hand, picks) = (&mut self.dealt[dealt.clone()], &mut self.picks[dealt.clone()]);
            let mut dice = Dice::new(stream, n_cards);
            for ((next, card), pick) in dealt.clone().zip(hand).zip(picks) {
                let at = next + dice.below(n_cards - next);
                let top = cards[next];
                (*card, *pick) = (std::mem::replace(&mut cards[at], top), at as u32);
            }
            self.n_dealt = end;
            if !self.extras.is_empty() {
                let is_extra = |&&feature: &&u32| self.is_extra(feature);
                end = most.min(end + self.dealt[dealt].iter().filter(is_extra).count());
            }
        }
        start
    }

    /// Restores the first order, so that a node's hand depends on its own stream alone.
    #[inline(always)]
    fn gather(&mut self) {
        let (fresh, cards) = (&self.fresh[..], &mut self.cards[..self.fresh.len()]);
        for &pick in &self.picks[..std::mem::take(&mut self.n_dealt)] {
            cards[pick as usize] = fresh[pick as usize];
        }
    }
}
