//! What is true of the rows in a node, in the user's own names, labels and dates.

use std::rc::Rc;

use super::fork::{Fork, Question, Test};
use crate::data::{Kind, MICROSECONDS_PER_SECOND, Schema, Unit};

/// Numbers are printed to this many digits, and thresholds to more where their neighbours need it.
const DIGITS: usize = 7;
/// The share of the way to its nearest neighbour by which printing may move a threshold.
const LEEWAY: f64 = 0.01;

/// A threshold, and the distance from it to the nearest training value.
#[derive(Clone, Copy)]
struct Edge {
    threshold: f64,
    margin: f64,
}

#[derive(Clone)]
enum Values {
    Range { above: Option<Edge>, at_most: Option<Edge> },
    Levels(Rc<[u32]>),
}

/// The values of one feature that lead to a node.
#[derive(Clone)]
pub(super) struct Condition {
    feature: usize,
    values: Values,
    or_missing: bool,
}

impl Question {
    /// What is true of the rows that it sends to a side, of which the left is 0.
    pub(super) fn condition(&self, side: usize, margin: f64) -> Condition {
        let range = |threshold, is_low: bool| {
            let edge = Some(Edge { threshold, margin });
            Values::Range { above: edge.filter(|_| !is_low), at_most: edge.filter(|_| is_low) }
        };
        let values = match &self.test {
            Test::AtMost(threshold) => range(*threshold, side == 0),
            Test::Above(threshold) => range(*threshold, side == 1),
            Test::Levels(sides) => Values::Levels(sides[side][..].into()),
        };
        Condition { feature: self.feature, values, or_missing: false }
    }
}

impl Fork {
    pub(super) fn condition(&self, side: usize) -> Condition {
        let or_missing = self.met_missing && self.missing_left == (side == 0);
        Condition { or_missing, ..self.question.condition(side, self.margin) }
    }
}

/// The conditions on the way to a node, with one for each feature.
#[derive(Clone, Default)]
pub(super) struct Path(Vec<Condition>);

impl Path {
    /// The path one step further down.
    pub fn and(&self, mut step: Condition) -> Self {
        let mut path = self.clone();
        let Some(earlier) = path.0.iter_mut().find(|earlier| earlier.feature == step.feature)
        else {
            path.0.push(step);
            return path;
        };
        // A later split lies within the earlier ones, unless it only sets missing values apart.
        if let (Values::Range { above, at_most }, Values::Range { above: low, at_most: high }) =
            (&mut step.values, &earlier.values)
        {
            *above = above.or(*low);
            *at_most = at_most.filter(|edge| edge.threshold < f64::INFINITY).or(*high).or(*at_most);
        }
        *earlier = step;
        path
    }

    /// The levels of a feature that can come this way. A number has none.
    pub fn levels(&self, schema: &Schema, feature: usize) -> Vec<u32> {
        let all = 0..schema.features[feature].kind.n_levels() as u32;
        match self.0.iter().find(|condition| condition.feature == feature).map(|c| &c.values) {
            None => all.collect(),
            Some(Values::Levels(levels)) => levels.to_vec(),
            Some(Values::Range { above, at_most }) => {
                let holds = |&level: &u32| {
                    above.is_none_or(|edge| f64::from(level) > edge.threshold)
                        && at_most.is_none_or(|edge| f64::from(level) <= edge.threshold)
                };
                all.filter(holds).collect()
            }
        }
    }

    pub fn text(&self, schema: &Schema) -> String {
        let part = |condition: &Condition| match condition.text(schema) {
            text if self.0.len() > 1 && text.ends_with(OR_MISSING) => format!("({text})"),
            text => text,
        };
        self.0.iter().map(part).collect::<Vec<_>>().join(" and ")
    }
}

const OR_MISSING: &str = " or missing";

impl Condition {
    pub fn text(&self, schema: &Schema) -> String {
        let (name, kind) =
            (&schema.features[self.feature].name, &schema.features[self.feature].kind);
        let is_finite = |edge: &Edge| edge.threshold < f64::INFINITY;
        let text = match &self.values {
            Values::Levels(levels) => match &labels(kind, levels)[..] {
                [] => return format!("{name} is missing"),
                [label] => format!("{name} = {label}"),
                labels => format!("{name} in {{{}}}", labels.join(", ")),
            },
            Values::Range { above: Some(edge), .. } if !is_finite(edge) => {
                return format!("{name} is missing");
            }
            Values::Range { above, at_most } => match (above, at_most.filter(is_finite)) {
                (None, None) => return format!("{name} is not missing"),
                _ if *kind == Kind::Numeric(Unit::Boolean) => {
                    format!("{name} = {}", above.is_some())
                }
                (None, Some(high)) => format!("{name} <= {}", high.text(kind)),
                (Some(low), None) => format!("{name} > {}", low.text(kind)),
                (Some(low), Some(high)) => {
                    format!("{} < {name} <= {}", low.text(kind), high.text(kind))
                }
            },
        };
        if self.or_missing { text + OR_MISSING } else { text }
    }
}

impl Edge {
    fn text(self, kind: &Kind) -> String {
        let Self { threshold, margin } = self;
        let text = match kind {
            Kind::Ordinal(labels) => labels.get(threshold as usize).cloned(),
            Kind::Numeric(Unit::Duration) => {
                let [seconds, margin] = [threshold, margin].map(|at| at / MICROSECONDS_PER_SECOND);
                Some(rounded(seconds, LEEWAY * margin) + " s")
            }
            Kind::Numeric(unit) if unit.is_time() && threshold.is_finite() => {
                Some(unit.text(threshold))
            }
            _ => None,
        };
        text.unwrap_or_else(|| rounded(threshold, LEEWAY * margin))
    }
}

/// The labels of a feature's levels.
pub(super) fn labels(kind: &Kind, levels: &[u32]) -> Vec<String> {
    levels.iter().filter_map(|&level| kind.label(level as usize)).collect()
}

/// A number to the usual digits, or to as many more as keep it within `error`.
pub(super) fn rounded(value: f64, error: f64) -> String {
    let to_digits = |digits: usize| format!("{value:.*e}", digits - 1).parse::<f64>().ok();
    let mut candidates = (DIGITS..17).filter_map(to_digits);
    let value = candidates.find(|near| (near - value).abs() <= error).unwrap_or(value);
    let is_plain = value == 0.0 || (1e-5..1e12).contains(&value.abs());
    if is_plain { format!("{value}") } else { format!("{value:e}") }
}
