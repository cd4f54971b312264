//! A tree as indented text.

use std::{fmt, iter};

use super::digits::figure;
use super::level_set::FEW_LEVELS;
use super::model::DecisionTree;
use super::outline::Visit;
use crate::task::{CostMatrix, Risk, likeliest, likeliest_of_each};

/// Deeper nodes are indented no further, or the text of a long chain would grow with its square.
const DEEPEST_INDENT: usize = 40;
/// With more classes than this, a line has only its node's leading ones.
const FEW_CLASSES: usize = 12;
const LEADING_CLASSES: usize = 3;

impl DecisionTree {
    /// One line for each node down to a depth, indented, under a key.
    pub fn to_text(&self, max_depth: usize) -> String {
        self.lines(max_depth).collect::<Vec<_>>().join("\n")
    }

    /// The lines of [`to_text`](Self::to_text), each written only when it is asked for.
    pub fn lines(&self, max_depth: usize) -> impl Iterator<Item = String> {
        self.lines_with(max_depth, FEW_LEVELS, None)
    }

    /// The same, with up to `most_levels` levels in a list, and a column for the `events` of each
    /// node.
    pub(crate) fn lines_with(
        &self,
        max_depth: usize,
        most_levels: usize,
        events: Option<Vec<f64>>,
    ) -> impl Iterator<Item = String> {
        let stats = self.stats();
        let costs = CostMatrix::of(self.settings.costs.as_ref(), &self.outcome);
        let (lists, counts) = (self.outcome.class_lists(), self.class_counts());
        let risk = match self.settings.risk {
            Risk::Auto | Risk::Misclassification if costs.is_some() => "cost",
            Risk::Auto | Risk::Misclassification => "misclassified",
            Risk::Brier => "brier",
        };
        let columns = match lists[..] {
            [] if events.is_some() => "events  deviance  value".to_owned(),
            [] => "deviance  value".to_owned(),
            [labels] => {
                let classes = if labels.len() > FEW_CLASSES {
                    "leading classes".into()
                } else {
                    labels.join(" ")
                };
                match counts {
                    None => format!("{risk}  class ({classes})"),
                    Some(_) => {
                        format!("{risk}  class (weighted: {classes})  counts (observed shares)")
                    }
                }
            }
            _ => format!("{risk}  classes"),
        };
        let line = move |visit: Visit| {
            let (node, value) = (visit.node, stats.value(visit.node));
            let value = match lists[..] {
                [] => value.iter().map(|&mean| figure(mean)).collect::<Vec<_>>().join(", "),
                [labels] => {
                    let each = by_class(labels, value, |probability| format!("{probability:.3}"));
                    let observed = counts.as_ref().map_or(String::new(), |counts| {
                        let (counts, n) = (counts.row(node).to_vec(), f64::from(stats.draws[node]));
                        let shares = by_class(labels, &counts, |rows| format!("{:.3}", rows / n));
                        format!("  {} ({shares})", by_class(labels, &counts, figure))
                    });
                    let class = match &costs {
                        Some(costs) => costs.decide(value.into()),
                        None => likeliest(value),
                    };
                    format!("{} ({each}){observed}", labels[class])
                }
                _ => likeliest_of_each(&lists, value.into()).collect::<Vec<_>>().join(", "),
            };
            let mark = match self.tree.children(node) {
                None => "  *",
                Some(_) if visit.depth == max_depth => "  ...",
                Some(_) => "",
            };
            let indent = "  ".repeat(visit.depth.min(DEEPEST_INDENT));
            let condition =
                visit.condition(&self.schema, most_levels).unwrap_or_else(|| "root".into());
            let (n, risk) = (stats.draws[node], figure(stats.deviances[node]));
            let events = events.as_ref().map_or(String::new(), |all| figure(all[node]) + "  ");
            format!("{indent}{node}) {condition}  {n}  {events}{risk}  {value}{mark}")
        };
        let nodes = self.preorder(move |_, depth| depth < max_depth);
        iter::once(format!("node) condition  n  {columns}  * leaf")).chain(nodes.map(line))
    }
}

/// A figure for each class, or of many classes, the largest few with their labels.
fn by_class(labels: &[String], values: &[f64], figure: impl Fn(f64) -> String) -> String {
    if labels.len() <= FEW_CLASSES {
        return values.iter().map(|&value| figure(value)).collect::<Vec<_>>().join(" ");
    }
    let mut present: Vec<_> = labels.iter().zip(values).filter(|class| *class.1 > 0.0).collect();
    present.sort_by(|a, b| b.1.total_cmp(a.1));
    let leading = present.iter().take(LEADING_CLASSES);
    let mut parts: Vec<_> = leading.map(|(label, x)| format!("{label} {}", figure(**x))).collect();
    let n_others = present.len() - parts.len();
    parts.extend((n_others > 0).then(|| format!("... {n_others} more")));
    parts.join(", ")
}

impl fmt::Display for DecisionTree {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.to_text(usize::MAX))
    }
}
