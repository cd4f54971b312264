//! Chooses the risk on which a classification tree is pruned.
//!
//! Misclassification sees only splits that change the predicted class. It finds nothing in a group
//! whose risk of a rare outcome is 40% against 1% elsewhere, and the Brier score does.

use super::fit::{Fit, Grown, Whole};
use super::folds::Rounds;
use super::model::DecisionTree;
use super::risk::Risk;
use super::settings::{DEFAULT_CP, TreeSettings};
use crate::Result;
use crate::tree::{Limits, survives};

/// Where one class has more of the weight than this, few nodes can change the predicted class.
const DOMINANT_FRACTION: f64 = 0.85;

impl Fit<'_> {
    /// Fits under [`Risk::Auto`], which may choose differently under each of `limits`.
    pub fn choosing_risk(&self, limits: &[Limits], rounds: &Rounds) -> Result<Vec<DecisionTree>> {
        let settings = [Risk::Misclassification, Risk::Brier]
            .map(|risk| TreeSettings { risk, ..self.settings.clone() });
        let [usual, brier] = settings.each_ref().map(|settings| Fit { settings, ..*self });
        if self.priors.is_some() {
            return usual.run(limits, rounds);
        }
        if self.has_dominant_class() {
            return brier.run(limits, rounds);
        }
        let Whole { sample, root, grown } = usual.grow_whole()?;
        // Only stopping early makes growth depend on the risk.
        let reusable = self.early_stopping_cp(self.settings.cp).is_none().then(|| grown.clone());
        let models = usual.prune(grown, root, limits)?;
        // Below the default, a split that saves next to nothing must not decide the matter.
        let is_bare = |model: &DecisionTree| {
            model.splits.first().is_none_or(|split| !survives(split.complexity, DEFAULT_CP))
        };
        if !models.iter().any(is_bare) {
            return usual.finish(models, &sample, root, rounds);
        }
        let other = match reusable {
            Some(Grown { tree, splits, .. }) => {
                let (sample, root) = (sample.clone(), brier.root(&self.all_draws()));
                Whole { sample, root, grown: brier.with_complexities(tree, splits, root) }
            }
            None => brier.grow_whole()?,
        };
        let (mut chosen, mut choices) = ([Vec::new(), Vec::new()], Vec::new());
        for pair in models.into_iter().zip(brier.prune(other.grown, other.root, limits)?) {
            let is_brier = is_bare(&pair.0) && !pair.1.splits.is_empty();
            chosen[usize::from(is_brier)].push(if is_brier { pair.1 } else { pair.0 });
            choices.push(usize::from(is_brier));
        }
        let [by_usual, by_brier] = chosen;
        let mut finished = [
            usual.finish(by_usual, &sample, root, rounds)?.into_iter(),
            brier.finish(by_brier, &other.sample, other.root, rounds)?.into_iter(),
        ];
        Ok(choices.into_iter().filter_map(|choice| finished[choice].next()).collect())
    }

    fn has_dominant_class(&self) -> bool {
        let is_dominated = |(column, labels): (usize, &[String])| {
            let mut weights = vec![0.0; labels.len()];
            for row in 0..self.cases.n_rows() {
                weights[self.cases.row(row)[column] as usize] += self.cases.weight(row);
            }
            let total: f64 = weights.iter().sum();
            weights.iter().any(|&weight| weight > DOMINANT_FRACTION * total)
        };
        self.cases.outcome().class_lists().into_iter().enumerate().any(is_dominated)
    }
}
