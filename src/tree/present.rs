//! The features that have a nonzero in a small node of a sparse table.
//!
//! All others are constant there, and to draw them one by one could take a step for each column of
//! the table. So each present feature is given the turn at which it would have been drawn, and the
//! sets of candidates are read off from those. They have the same distribution.

use std::ops::Range;

use crate::data::SparseRanks;
use crate::random::Stream;
use crate::sort::Sorter;
use crate::split::Draw;

/// Drawing a feature and finding it constant takes about as long as listing this many nonzeros.
const NONZEROS_PER_DRAW: usize = 2;

#[derive(Default)]
pub(super) struct PresentFeatures {
    pub features: Vec<u32>,
    /// For each of `features`, the number of its set of candidates. They ascend.
    sets: Vec<u32>,
    /// The first of `features` that is yet to be drawn, once they are listed for the node.
    next: Option<usize>,
    /// By feature, or by turn. All false between calls.
    is_taken: Vec<bool>,
    unordered: Vec<u32>,
    turns: Vec<u32>,
    sorter: Sorter,
}

impl PresentFeatures {
    /// Turns to another node.
    #[inline(always)]
    pub fn reset(&mut self) {
        self.next = None;
    }

    /// Of `all` features, which ascend, at least those that can vary in the node, in that order.
    pub fn among<'a>(
        &'a mut self,
        table: &SparseRanks,
        draws: &[Draw],
        all: &'a [u32],
    ) -> &'a [u32] {
        if !table.has_fewer(draws.iter().map(|draw| draw.row), all.len() / NONZEROS_PER_DRAW) {
            return all;
        }
        self.list(table, draws, all, &[]);
        self.unordered.sort_unstable();
        &self.unordered
    }

    /// The place in `features` of the next set of candidates, which is empty once none is left.
    /// `None` for as long as it is cheaper to go on drawing from `all`, of which some are `drawn`.
    pub fn draw(
        &mut self,
        (table, draws): (&SparseRanks, &[Draw]),
        (all, drawn): (&[u32], &[u32]),
        n_candidates: usize,
        stream: &mut Stream,
    ) -> Option<Range<usize>> {
        if self.next.is_none() {
            let bound = NONZEROS_PER_DRAW * (drawn.len() + n_candidates);
            table.has_fewer(draws.iter().map(|draw| draw.row), bound).then_some(())?;
            self.list(table, draws, all, drawn);
            self.order(all.len() - drawn.len(), n_candidates as u32, stream);
        }
        let start = self.next.unwrap_or(0);
        let end =
            start + self.sets[start..].iter().take_while(|&&set| set == self.sets[start]).count();
        self.next = Some(end);
        Some(start..end)
    }

    /// Lists the present features that are among `all`, and not yet `drawn`.
    fn list(&mut self, table: &SparseRanks, draws: &[Draw], all: &[u32], drawn: &[u32]) {
        self.is_taken.resize(table.n_features(), false);
        let (is_taken, listed) = (&mut self.is_taken[..], &mut self.unordered);
        drawn.iter().for_each(|&feature| is_taken[feature as usize] = true);
        listed.clear();
        for draw in draws {
            let features = table.row(draw.row).iter().map(|entry| entry.at);
            listed.extend(
                features.filter(|&at| !std::mem::replace(&mut is_taken[at as usize], true)),
            );
        }
        listed.iter().chain(drawn).for_each(|&feature| is_taken[feature as usize] = false);
        if all.len() < table.n_features() {
            listed.retain(|feature| all.binary_search(feature).is_ok());
        }
    }

    /// Gives the listed features distinct turns among `n_turns`, and puts them in that order.
    fn order(&mut self, n_turns: usize, n_candidates: u32, stream: &mut Stream) {
        self.turns.clear();
        while self.turns.len() < self.unordered.len() {
            let turn = stream.below(n_turns);
            if !std::mem::replace(&mut self.is_taken[turn], true) {
                self.turns.push(turn as u32);
            }
        }
        self.turns.iter().for_each(|&turn| self.is_taken[turn as usize] = false);
        let sorted = self.sorter.sort(self.turns.iter().copied(), n_turns as u32);
        self.features.clear();
        self.features.extend(sorted.iter().map(|item| self.unordered[item.place as usize]));
        self.sets.clear();
        self.sets.extend(sorted.iter().map(|item| item.key / n_candidates));
    }
}
