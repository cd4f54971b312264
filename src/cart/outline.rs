//! A tree for people to read: as tables, as rules and as text.

use std::{fmt, iter};

use serde::Serialize;

use super::condition::{Path, labels, rounded};
use super::fork::Test;
use super::model::DecisionTree;
use crate::data::Outcome;
use crate::metrics::likeliest;
use crate::{Result, job};

/// Deeper nodes are indented no further, or the text of a long chain would grow with its square.
const DEEPEST_INDENT: usize = 40;

/// A tree's nodes in preorder, as the columns of a table. Those of a split are `None` at a leaf.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Outline {
    /// Its number, by which [`DecisionTree::stats`] and [`DecisionTree::apply`] know it.
    pub node: Vec<usize>,
    /// Its parent's number.
    pub parent: Vec<Option<usize>>,
    /// Its distance from the root.
    pub depth: Vec<usize>,
    /// The answer to its parent's question that leads to it, in words.
    pub condition: Vec<Option<String>>,
    /// The name of the feature that it splits on.
    pub feature: Vec<Option<String>>,
    /// Values up to this go left. Times are in microseconds, and ordered levels are positions.
    pub threshold: Vec<Option<f64>>,
    /// The levels that go left.
    pub left_levels: Vec<Option<Vec<String>>>,
    /// The levels that go right.
    pub right_levels: Vec<Option<Vec<String>>>,
    /// Whether a row goes left when it can answer nothing.
    pub missing_left: Vec<Option<bool>>,
}

/// A tree's surrogates, best first within each split, as the columns of a table.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SurrogateTable {
    /// The number of the split's node.
    pub node: Vec<usize>,
    /// The name of the feature that stands in.
    pub feature: Vec<String>,
    /// What sends a row left, in words.
    pub condition: Vec<String>,
    /// See [`Surrogate::agreement`](super::Surrogate::agreement).
    pub agreement: Vec<f64>,
    /// See [`Surrogate::adjusted`](super::Surrogate::adjusted).
    pub adjusted: Vec<f64>,
}

/// A node as a walk from the root meets it.
struct Visit {
    node: usize,
    /// Its parent, and the side of it.
    from: Option<(usize, usize)>,
    depth: usize,
    path: Path,
}

impl DecisionTree {
    fn preorder(&self, max_depth: usize) -> impl Iterator<Item = Visit> {
        let mut pending = vec![Visit { node: 0, from: None, depth: 0, path: Path::default() }];
        iter::from_fn(move || {
            let visit = pending.pop()?;
            if let Some((fork, children)) =
                self.fork(visit.node).filter(|_| visit.depth < max_depth)
            {
                pending.extend([1, 0].map(|side| Visit {
                    node: children[side],
                    from: Some((visit.node, side)),
                    depth: visit.depth + 1,
                    path: visit.path.and(fork.condition(side)),
                }));
            }
            Some(visit)
        })
    }

    fn condition(&self, visit: &Visit) -> Option<String> {
        let (parent, side) = visit.from?;
        Some(self.fork(parent)?.0.condition(side).text(&self.schema))
    }

    /// Describes every node.
    pub fn outline(&self) -> Result<Outline> {
        let mut outline = Outline::default();
        for visit in self.preorder(usize::MAX) {
            job::checkpoint()?;
            let fork = self.fork(visit.node).map(|(fork, _)| fork);
            let feature = fork.map(|fork| &self.schema.features[fork.question.feature]);
            let levels = |side| {
                let (fork, kind) = (fork?, &feature.filter(|f| f.kind.n_levels() > 0)?.kind);
                let path = visit.path.and(fork.condition(side));
                Some(labels(kind, &path.levels(&self.schema, fork.question.feature)))
            };
            outline.node.push(visit.node);
            outline.parent.push(visit.from.map(|(parent, _)| parent));
            outline.depth.push(visit.depth);
            outline.condition.push(self.condition(&visit));
            outline.feature.push(feature.map(|feature| feature.name.clone()));
            outline.threshold.push(fork.and_then(|fork| match fork.question.test {
                Test::AtMost(threshold) => Some(threshold),
                _ => None,
            }));
            outline.left_levels.push(levels(0));
            outline.right_levels.push(levels(1));
            outline.missing_left.push(fork.map(|fork| fork.missing_left));
        }
        Ok(outline)
    }

    /// Each leaf's number and the conditions that lead to it, with each feature named once.
    pub fn rules(&self) -> Result<Vec<(usize, String)>> {
        let leaves = self.preorder(usize::MAX).filter(|visit| self.fork(visit.node).is_none());
        let text =
            |visit: &Visit| visit.from.map_or("all rows".into(), |_| visit.path.text(&self.schema));
        leaves.map(|visit| job::checkpoint().map(|()| (visit.node, text(&visit)))).collect()
    }

    /// Describes every surrogate.
    pub fn surrogates(&self) -> Result<SurrogateTable> {
        let mut table = SurrogateTable::default();
        for Visit { node, .. } in self.preorder(usize::MAX) {
            job::checkpoint()?;
            for surrogate in self.fork(node).iter().flat_map(|(fork, _)| &fork.surrogates) {
                table.node.push(node);
                table.feature.push(self.schema.features[surrogate.question.feature].name.clone());
                table.condition.push(surrogate.question.condition(0, 0.0).text(&self.schema));
                table.agreement.push(surrogate.agreement);
                table.adjusted.push(surrogate.adjusted);
            }
        }
        Ok(table)
    }

    /// One line for each node down to a depth, indented, under a key.
    pub fn to_text(&self, max_depth: usize) -> String {
        self.lines(max_depth).collect::<Vec<_>>().join("\n")
    }

    /// The lines of [`to_text`](Self::to_text), each written only when it is asked for.
    pub fn lines(&self, max_depth: usize) -> impl Iterator<Item = String> {
        let (stats, figure) = (self.stats(), |value| rounded(value, f64::MAX));
        let key = match &self.outcome {
            Outcome::Number => "node) condition  n  deviance  value  * leaf".to_owned(),
            Outcome::Classes(labels) => {
                format!("node) condition  n  misclassified  class ({})  * leaf", labels.join(" "))
            }
        };
        let line = move |visit: Visit| {
            let (node, shares) = (visit.node, stats.value(visit.node));
            let value = match &self.outcome {
                Outcome::Number => figure(shares[0]),
                Outcome::Classes(labels) => {
                    let each: Vec<_> = shares.iter().map(|share| format!("{share:.3}")).collect();
                    format!("{} ({})", labels[likeliest(shares)], each.join(" "))
                }
            };
            let mark = match self.fork(node) {
                None => "  *",
                Some(_) if visit.depth == max_depth => "  ...",
                Some(_) => "",
            };
            let indent = "  ".repeat(visit.depth.min(DEEPEST_INDENT));
            let condition = self.condition(&visit).unwrap_or_else(|| "root".into());
            let (n, risk) = (stats.draws[node], figure(stats.deviances[node]));
            format!("{indent}{node}) {condition}  {n}  {risk}  {value}{mark}")
        };
        iter::once(key).chain(self.preorder(max_depth).map(line))
    }
}

impl fmt::Display for DecisionTree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.to_text(usize::MAX))
    }
}
