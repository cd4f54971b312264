//! Feature selection: Boruta (Kursa and Rudnicki) on the corrected importance.

mod codec;
mod shadows;

use std::sync::Arc;

pub(crate) use self::codec::SavedSelection;
use self::shadows::Shadowed;
use crate::data::{Rows, Schema};
use crate::random::{self, Stream};
use crate::{Dataset, Error, Forest, ForestSettings, Result, Target};

const MOST_ROUNDS: usize = 100_000;

/// How each feature fared against shadows, which are shuffled copies of all the features.
///
/// Each round grows a forest on the features and new shadows. Every round has the same rows, so a
/// feature that suits the target by chance does so each time, and its hits are no independent
/// trials. But each round's best shadow is an independent draw of the most that chance can do. The
/// p-value is therefore the fraction of those that reach the feature's mean importance, which is
/// Westfall and Young's adjustment for testing all the features at once.
///
/// ```
/// use weald::selection::{Decision, Selection};
/// use weald::{Column, Dataset, ForestSettings, Table, Target};
///
/// let rooms = Column::numbers("rooms", [1.0, 2.0].repeat(30));
/// let door = Column::text("door", ["red", "red", "blue", "blue"].repeat(15));
/// let homes = Dataset::new(&Table::new([rooms, door])?)?;
/// let prices = Target::numbers([5.0, 9.0].repeat(30))?;
///
/// let settings = ForestSettings { n_trees: 20, ..ForestSettings::regression() };
/// let selection = Selection::fit(&homes, &prices, &settings, 40, 0.05)?;
/// assert_eq!(selection.decisions(), [Decision::Confirmed, Decision::Rejected]);
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Selection {
    schema: Arc<Schema>,
    importance: Vec<f64>,
    /// For each round, ascending. None is below 0, which any unused feature has.
    best_shadows: Vec<f64>,
    alpha: f64,
}

/// What the rounds say of a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Its p-value is at most `alpha`.
    Confirmed,
    /// It beats the best shadow of most rounds, but chance would do that too often.
    Tentative,
    /// Its p-value is above a half.
    Rejected,
}

impl Selection {
    /// Grows a forest of these settings in each of `rounds` rounds. Where no feature matters, the
    /// chance of confirming any is at most `alpha`.
    pub fn fit(
        dataset: &Dataset,
        target: &Target,
        settings: &ForestSettings,
        rounds: usize,
        alpha: f64,
    ) -> Result<Self> {
        if !(alpha > 0.0 && alpha < 1.0) {
            return Err(Error::setting("alpha", alpha, "use a probability between 0 and 1"));
        } else if rounds > MOST_ROUNDS {
            return Err(Error::setting("n_rounds", rounds, format!("use at most {MOST_ROUNDS}")));
        } else if p_value(0, rounds) > alpha {
            let least = (alpha.recip() - 1.0).ceil();
            let remedy =
                format!("no p-value could reach alpha={alpha}; use at least {least} rounds");
            return Err(Error::setting("n_rounds", rounds, remedy));
        }
        settings.check(dataset, target)?;
        let mut settings = ForestSettings { out_of_bag: true, ..settings.clone() };
        // A shadow is a fair rival only under the settings of its own feature.
        settings.growth.monotonic_cst.extend_from_within(..);
        settings.growth.feature_weights.extend_from_within(..);
        let (seed, n_features) = (settings.seed, dataset.schema().features.len());
        let mut shadowed = Shadowed::new(dataset);
        let (mut importance, mut best_shadows) = (vec![0.0; n_features], Vec::new());
        for round in 0..rounds {
            let mut stream = Stream::new(random::derive(seed, round as u64));
            shadowed.shuffle(target, &mut stream)?;
            settings.seed = stream.key();
            let forest = Forest::fit(&Dataset::from_rows(&shadowed)?, target, &settings)?;
            let Some(measured) = forest.corrected_importance() else {
                let problem = "features are judged on rows that a tree did not draw, but every \
                               tree drew every row; this needs more than one sample or group";
                return Err(Error::Data(problem.into()));
            };
            let (own, shadows) = measured.split_at(n_features);
            importance.iter_mut().zip(own).for_each(|(mean, own)| *mean += own / rounds as f64);
            best_shadows.push(shadows.iter().copied().fold(0.0, f64::max));
        }
        best_shadows.sort_unstable_by(f64::total_cmp);
        Ok(Self { schema: Arc::clone(dataset.schema()), importance, best_shadows, alpha })
    }

    /// The features.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Each feature's [corrected importance](Forest::corrected_importance), as a mean over rounds.
    pub fn importance(&self) -> &[f64] {
        &self.importance
    }

    /// Each feature's adjusted p-value. None is below 1 / (rounds + 1).
    pub fn p_values(&self) -> Vec<f64> {
        let rounds = self.best_shadows.len();
        let hits = |importance: f64| self.best_shadows.partition_point(|&best| best < importance);
        self.importance.iter().map(|&own| p_value(rounds - hits(own), rounds)).collect()
    }

    /// Each feature's decision.
    pub fn decisions(&self) -> Vec<Decision> {
        let decide = |p_value| match p_value {
            _ if p_value <= self.alpha => Decision::Confirmed,
            ..=0.5 => Decision::Tentative,
            _ => Decision::Rejected,
        };
        self.p_values().into_iter().map(decide).collect()
    }
}

/// The features as they are count as one more draw, as in any permutation test.
fn p_value(misses: usize, rounds: usize) -> f64 {
    (misses + 1) as f64 / (rounds + 1) as f64
}

#[cfg(test)]
mod tests {
    use super::{Decision, Selection};
    use crate::{Column, Dataset, ForestSettings, Table, Target};

    #[test]
    fn a_feature_of_weight_zero_is_rejected_though_it_tells_the_target() -> crate::Result<()> {
        let column = |name| Column::numbers(name, [1.0, 2.0].repeat(30));
        let dataset = Dataset::new(&Table::new([column("drawn"), column("never drawn")])?)?;
        let target = Target::numbers([5.0, 9.0].repeat(30))?;
        let settings = ForestSettings { n_trees: 20, ..ForestSettings::regression() }
            .with_feature_weights([1.0, 0.0]);
        let selection = Selection::fit(&dataset, &target, &settings, 40, 0.05)?;
        assert_eq!(selection.decisions(), [Decision::Confirmed, Decision::Rejected]);
        Ok(())
    }
}
