//! A node's split, and the contest from which it comes.

use super::terms::NodeTerms;
use crate::data::MISSING;

/// Gains that differ by less than this fraction of the node's impurity are tied: sums of the same
/// rows in another order can differ by nearly as much.
const TIE: f64 = 1e-11;

/// A node's split.
#[derive(Clone, Debug)]
pub(crate) struct BestSplit {
    pub feature: u32,
    pub cut: Cut,
    /// The fall in weighted impurity, less any penalty for chance.
    pub gain: f64,
}

/// A division of one feature's ranks.
#[derive(Clone, Debug)]
pub(crate) enum Cut {
    Rank(RankCut),
    /// Whether each rank in the node goes right. A rank may be listed more than once.
    Levels(Vec<(u32, bool)>),
}

/// Ranks up to `at` go left.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RankCut {
    pub at: u32,
    pub missing_left: bool,
    /// For a random cut, how far its threshold lies from the value of `at` to the next.
    pub fraction: Option<f64>,
}

impl Cut {
    #[inline]
    pub(super) fn after(rank: u32, missing_left: bool) -> Self {
        // Missing against the rest is stated with the rest on the left, as a threshold can say
        // that.
        let (at, missing_left) =
            if rank == MISSING { (u32::MAX, false) } else { (rank, missing_left) };
        Self::Rank(RankCut { at, missing_left, fraction: None })
    }
}

/// The best split so far. Gains are offered in the units of the node's terms.
pub(super) struct BestSoFar {
    pub choice: Option<BestSplit>,
    /// The gain that a split must exceed to take the lead. The earlier one wins a tie.
    pub to_beat: f64,
    pub tie: f64,
    gain_unit: f64,
    /// The position, among the features, of the one being searched and of the one in the lead.
    pub turn: usize,
    leader: usize,
}

impl BestSoFar {
    /// A split that gains nothing is still taken, since its children may gain.
    #[inline(always)]
    pub fn new(node: &NodeTerms) -> Self {
        Self {
            choice: None,
            to_beat: -0.5 * node.squares,
            tie: TIE * node.squares,
            gain_unit: node.gain_unit,
            turn: 0,
            leader: 0,
        }
    }

    /// Runs a late search of the feature at `turn`, in which it wins a tie against any later one.
    #[inline(always)]
    pub fn revisit(&mut self, turn: usize, search: impl FnOnce(&mut Self)) {
        let to_beat = self.to_beat;
        self.turn = turn;
        if self.leader > turn {
            self.to_beat -= 2.0 * self.tie;
        }
        search(self);
        if self.leader > turn {
            self.to_beat = to_beat;
        }
    }

    #[inline(always)]
    pub fn offer(&mut self, feature: u32, gain: f64, cut: impl FnOnce() -> Cut) {
        if gain > self.to_beat {
            self.choice =
                Some(BestSplit { feature, cut: cut(), gain: gain.max(0.0) * self.gain_unit });
            (self.to_beat, self.leader) = (gain.max(0.0) + self.tie, self.turn);
        }
    }
}
