//! What each kind of error costs, and the class whose expected cost is least.

use ndarray::{ArrayView1, ArrayView2};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::data::Outcome;
use crate::float::ROUNDING;
use crate::metrics::Metrics;
use crate::{Error, Result};

/// Costs are multiplied by weights and squared, which must not overflow.
const LARGEST_COST: f64 = 1e100;

/// The cost of each pair of an observed and a predicted class. An error that is not listed costs 1,
/// and a right answer that is not listed costs 0.
///
/// A model with costs predicts the class of least expected cost, and the first of them on a tie.
///
/// ```
/// use weald::{Column, Costs, Dataset, Forest, ForestSettings, Table, Target};
///
/// let table = Table::new([Column::numbers("income", vec![1.0; 40])])?;
/// let target = Target::labels(&["bad", "good", "good", "good"].repeat(10));
/// let costs = Costs::new([(("bad", "good"), 10.0)]);
/// let settings = ForestSettings::classification().with_costs(costs.clone());
/// let forest = Forest::fit(&Dataset::new(&table)?, &target, &settings)?;
///
/// let rows = forest.rows(&table)?;
/// assert_eq!(forest.predict_labels(&rows)?[0], "bad");
/// assert_eq!(costs.mean(&forest.evaluate(&rows, &target)?, forest.outcome()), Some(0.75));
/// # Ok::<(), weald::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Costs(Vec<Entry>);

/// The observed label, the predicted label and the cost.
type Entry = (String, String, f64);

impl From<Vec<Entry>> for Costs {
    /// Sorts the pairs, so that equal costs compare equal. The last cost of a pair holds.
    fn from(mut entries: Vec<Entry>) -> Self {
        entries.reverse();
        entries.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
        entries.dedup_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1));
        Self(entries)
    }
}

impl From<Costs> for Vec<Entry> {
    fn from(costs: Costs) -> Self {
        costs.0
    }
}

impl Costs {
    /// From `((observed, predicted), cost)`. Fitting checks them against the target's classes.
    pub fn new<S: Into<String>>(costs: impl IntoIterator<Item = ((S, S), f64)>) -> Self {
        let entry = |((observed, predicted), cost): ((S, S), f64)| {
            (observed.into(), predicted.into(), cost)
        };
        costs.into_iter().map(entry).collect::<Vec<Entry>>().into()
    }

    /// The mean cost of the predictions that `metrics` measured, for a model of `outcome`. `None`
    /// unless they are of one target of classes.
    pub fn mean(&self, metrics: &Metrics, outcome: &Outcome) -> Option<f64> {
        let Metrics::Classification { confusion, .. } = metrics else { return None };
        Some(CostMatrix::of(Some(self), outcome)?.mean(confusion.view()))
    }

    /// Fails unless these are costs for the classes of `outcome`.
    pub(crate) fn check(&self, outcome: &Outcome) -> Result<()> {
        let whole = |problem| Error::setting("costs", "{...}", problem);
        let positions = positions(outcome.expect_labels().map_err(whole)?);
        for (observed, predicted, cost) in &self.0 {
            let unknown = [observed, predicted].into_iter().find(|x| !positions.contains_key(x));
            let remedy = match unknown {
                Some(label) => format!("y has no class {label:?}"),
                None if (0.0..=LARGEST_COST).contains(cost) => continue,
                None => "use a cost from 0 to 1e100".into(),
            };
            let entry = format!("{{({observed:?}, {predicted:?}): {cost:?}}}");
            return Err(Error::setting("costs", entry, remedy));
        }
        Ok(())
    }

    /// The same costs, where each of `labels` has taken the name at its place in `names`.
    pub(crate) fn renamed(&self, labels: &[String], names: &[&String]) -> Self {
        let positions = positions(labels);
        let rename = |label: &String| positions.get(label).map_or(label, |&at| names[at]).clone();
        let entry =
            |(observed, predicted, cost): &Entry| (rename(observed), rename(predicted), *cost);
        self.0.iter().map(entry).collect::<Vec<_>>().into()
    }
}

fn positions(labels: &[String]) -> FxHashMap<&String, usize> {
    labels.iter().zip(0..).collect()
}

/// [`Costs`] by the positions of a model's classes. It stores only the costs that are listed.
pub(crate) struct CostMatrix {
    /// For each predicted class, the (observed class, cost) of itself and of all that are listed.
    columns: Vec<Vec<(usize, f64)>>,
}

impl CostMatrix {
    /// That of a model with these costs and this outcome, if it has any.
    pub fn of(costs: Option<&Costs>, outcome: &Outcome) -> Option<Self> {
        let (costs, labels) = (costs?, outcome.labels()?);
        let positions = positions(labels);
        let mut columns: Vec<_> = (0..labels.len()).map(|class| vec![(class, 0.0)]).collect();
        for (observed, predicted, cost) in &costs.0 {
            match positions.get(observed).zip(positions.get(predicted)) {
                Some((row, column)) if row == column => columns[*column][0].1 = *cost,
                Some((row, column)) => columns[*column].push((*row, *cost)),
                None => {}
            }
        }
        Some(Self { columns })
    }

    /// The cost of predicting a class, for each of `n_classes` that may be observed.
    pub fn column(&self, predicted: usize, n_classes: usize) -> Vec<f64> {
        let mut costs = vec![1.0; n_classes];
        self.columns[predicted].iter().for_each(|&(observed, cost)| costs[observed] = cost);
        costs
    }

    /// The cost of predicting each class, where the classes have these weights or probabilities.
    fn expected(&self, weights: ArrayView1<f64>) -> impl Iterator<Item = f64> + Clone {
        let total = weights.sum();
        self.columns.iter().map(move |column| {
            let (listed, cost) = column.iter().fold((0.0, 0.0), |sums, &(observed, cost)| {
                (sums.0 + weights[observed], sums.1 + weights[observed] * cost)
            });
            // Where nothing is left, a rounding error must not stand in for it.
            if column.len() < weights.len() { cost + (total - listed).max(0.0) } else { cost }
        })
    }

    /// The cost of the best class.
    pub fn least(&self, weights: ArrayView1<f64>) -> f64 {
        self.expected(weights).fold(f64::INFINITY, f64::min)
    }

    /// The class of least expected cost. The first wins a tie, which rounding does not break.
    pub fn decide(&self, weights: ArrayView1<f64>) -> usize {
        let bar = self.least(weights) * (1.0 + ROUNDING);
        self.expected(weights).position(|cost| cost <= bar).unwrap_or(0)
    }

    /// What is at stake on a row of each class: the sum of the costs of all its predictions, each
    /// less the cheapest. Breiman's altered priors are in proportion to these.
    pub fn stakes(&self) -> Vec<f64> {
        let mut rows = vec![Vec::new(); self.columns.len()];
        self.columns.iter().flatten().for_each(|&(observed, cost)| rows[observed].push(cost));
        let stake = |listed: &Vec<f64>| {
            let n_unlisted = (self.columns.len() - listed.len()) as f64;
            let start = if n_unlisted > 0.0 { 1.0 } else { f64::INFINITY };
            let least = listed.iter().copied().fold(start, f64::min);
            listed.iter().map(|cost| cost - least).sum::<f64>() + n_unlisted * (1.0 - least)
        };
        rows.iter().map(stake).collect()
    }

    /// `confusion` may go on to classes that the model never met, and so never predicts.
    fn mean(&self, confusion: ArrayView2<f64>) -> f64 {
        let n_classes = confusion.nrows().max(self.columns.len());
        let cost = |(predicted, weights): (usize, ArrayView1<f64>)| {
            let costs = self.column(predicted, n_classes);
            weights.iter().zip(costs).map(|(weight, cost)| weight * cost).sum::<f64>()
        };
        let columns = confusion.columns().into_iter().take(self.columns.len());
        columns.enumerate().map(cost).sum::<f64>() / confusion.sum()
    }
}
