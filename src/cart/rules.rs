//! Each leaf as a rule, and where that rule sends rows with missing values.

use std::iter::successors;

use super::condition::{Condition, destination};
use super::level_set::FEW_LEVELS;
use super::model::DecisionTree;
use super::outline::Visit;
use super::settings::Missing;
use crate::{Result, job};

/// A rule repeats the levels of every split above it. A tree's rules share this many between them.
const LEVELS_IN_RULES: usize = 1 << 20;
/// A rule states the surrogates of this many splits, or a long chain's would grow with its square.
const MOST_SPLITS_STATED: usize = 32;

impl DecisionTree {
    /// Each leaf's number and the conditions that lead to it, with those on one feature merged.
    /// Lists of over 100 levels are shortened where the rules could hold over a million.
    pub fn rules(&self) -> Result<Vec<(usize, String)>> {
        self.rules_within(FEW_LEVELS.max(LEVELS_IN_RULES / (self.splits.len() + 1)))
    }

    /// The [rules](Self::rules), in which only lists of over `most_levels` levels are shortened.
    pub fn rules_within(&self, most_levels: usize) -> Result<Vec<(usize, String)>> {
        self.for_leaves(|visit| match visit.depth {
            0 => "all rows".into(),
            _ => visit.path.text(&self.schema, most_levels),
        })
    }

    /// For each of the [rules](Self::rules), where a row goes that lacks one of its features.
    ///
    /// `x: here; z: elsewhere` says that a row without `x` meets the condition on `x`, and one
    /// without `z` fails that on `z`. Under [`Missing::Surrogate`], `x <= 5: by z > 6, else here`
    /// says that `z > 6` stands in for `x <= 5`, and that a row without either meets it.
    pub fn missing_rules(&self, most_levels: usize) -> Result<Vec<(usize, String)>> {
        if self.settings.missing == Missing::Learn {
            return self.for_leaves(|visit| visit.path.missing_text(&self.schema));
        }
        let mut steps = vec![None; self.tree.n_nodes()];
        for node in 0..self.tree.n_nodes() {
            job::checkpoint()?;
            for (child, left) in self.tree.children(node).into_iter().flatten().zip([true, false]) {
                steps[child] = self.fallbacks(node, left, most_levels).map(|text| (node, text));
            }
        }
        self.for_leaves(|visit| {
            let upwards = successors(steps[visit.node].as_ref(), |(node, _)| steps[*node].as_ref());
            let mut parts: Vec<_> = upwards.take(MOST_SPLITS_STATED).map(|at| &*at.1).collect();
            let earlier = format!("... {} earlier splits", visit.depth - parts.len());
            parts.extend((parts.len() < visit.depth).then_some(&*earlier));
            parts.reverse();
            parts.join("; ")
        })
    }

    /// One side of a split, and what stands in for it in turn.
    fn fallbacks(&self, node: usize, left: bool, most_levels: usize) -> Option<String> {
        let (split, details) = self.tree.split(node).zip(self.split_details(node))?;
        let text = |condition: Condition| condition.text(&self.schema, most_levels);
        let by = |surrogate| format!("by {}", text(Condition::of_surrogate(surrogate, left)));
        let mut parts: Vec<_> = details.surrogates.iter().map(by).collect();
        parts.push(destination(split.missing_left == left).into());
        let own = text(Condition::of_split(&split, details, left));
        Some(format!("{own}: {}", parts.join(", else ")))
    }

    fn for_leaves(&self, text: impl Fn(&Visit) -> String) -> Result<Vec<(usize, String)>> {
        let leaves = self.preorder(|_, _| true).filter(|at| self.tree.children(at.node).is_none());
        leaves.map(|visit| job::checkpoint().map(|()| (visit.node, text(&visit)))).collect()
    }
}
