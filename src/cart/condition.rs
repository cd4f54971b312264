//! What is true of the rows in a node, in the user's own names, labels and dates.

use super::level_set::{FEW_LEVELS, LevelSet, labels};
use super::split::{SplitDetails, Surrogate};
use crate::data::{Kind, MICROSECONDS_PER_SECOND, Schema, Unit};
use crate::tree::{Rule, Split};

/// Numbers are printed to this many digits, and thresholds to more where their neighbours need it.
const DIGITS: usize = 7;
/// The fraction of the way to its nearest neighbour by which printing may move a threshold.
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
    Levels(LevelSet),
}

/// The values of one feature that lead to a node.
#[derive(Clone)]
pub(super) struct Condition {
    feature: usize,
    values: Values,
    or_missing: bool,
}

impl Values {
    /// Those that a split sends to one side.
    fn new(split: &Split, other_levels: Option<&[u32]>, margin: f64, left: bool) -> Self {
        match &split.rule {
            &Rule::AtMost(threshold) => {
                let edge = Some(Edge { threshold, margin });
                Self::Range { above: edge.filter(|_| !left), at_most: edge.filter(|_| left) }
            }
            Rule::Apart(levels) if left != split.missing_left => {
                Self::Levels(LevelSet::only(levels))
            }
            Rule::Apart(levels) => {
                Self::Levels(other_levels.map_or_else(|| LevelSet::all_but(levels), LevelSet::only))
            }
        }
    }
}

impl Condition {
    /// What is true of the rows that a split sends to one side.
    pub fn of_split(split: &Split, details: &SplitDetails, left: bool) -> Self {
        let values = Values::new(split, details.other_levels.as_deref(), details.margin, left);
        let or_missing = details.met_missing && split.missing_left == left;
        Self { feature: split.feature, values, or_missing }
    }

    /// What is true of the rows that a surrogate sends left.
    pub fn of_surrogate(Surrogate { split, reversed, other_levels, .. }: &Surrogate) -> Self {
        let values = Values::new(split, other_levels.as_deref(), 0.0, !reversed);
        Self { feature: split.feature, values, or_missing: false }
    }
}

/// The conditions on the way to a node, with one for each feature.
#[derive(Clone, Default)]
pub(super) struct Path(Vec<Condition>);

impl Path {
    /// Goes one step further down. Returns the step, with its levels spelled out if the path's are.
    pub fn push(&mut self, step: Condition, schema: &Schema) -> Condition {
        let at = self.0.iter().position(|earlier| earlier.feature == step.feature);
        let (earlier, mut both) = (at.map(|at| &self.0[at].values), step.clone());
        match (&mut both.values, earlier) {
            // A later split lies within the earlier ones, unless it only sets missing values apart.
            (
                Values::Range { above, at_most },
                Some(Values::Range { above: low, at_most: high }),
            ) => {
                *above = above.or(*low);
                *at_most =
                    at_most.filter(|edge| edge.threshold < f64::INFINITY).or(*high).or(*at_most);
            }
            (Values::Range { .. }, _) => {}
            (Values::Levels(levels), earlier) => {
                let n_levels = schema.features[step.feature].kind.n_levels();
                *levels = match earlier {
                    Some(Values::Levels(earlier)) => earlier.and(levels, n_levels),
                    _ => LevelSet::default().and(levels, n_levels),
                };
            }
        }
        let is_listed = matches!(&both.values, Values::Levels(set) if set.listed().is_some());
        let step = if is_listed { both.clone() } else { step };
        match at {
            Some(at) => self.0[at] = both,
            None => self.0.push(both),
        }
        step
    }

    /// The labels of the levels that can come this way, of a feature that the path names. `None`
    /// for a number, and where they are too many to spell out.
    pub fn labels(&self, schema: &Schema, feature: usize) -> Option<Vec<String>> {
        let kind = &schema.features[feature].kind;
        match &self.0.iter().find(|condition| condition.feature == feature)?.values {
            Values::Levels(levels) => Some(labels(kind, levels.listed()?.iter().copied())),
            Values::Range { above, at_most } => {
                let n_levels = kind.n_levels() as u32;
                let n_below = |edge: Edge| ((edge.threshold + 1.0) as u32).min(n_levels);
                let levels = above.map_or(0, n_below)..at_most.map_or(n_levels, n_below);
                (n_levels > 0 && levels.len() <= FEW_LEVELS).then(|| labels(kind, levels))
            }
        }
    }

    /// Lists of over `most_levels` levels are shortened.
    pub fn text(&self, schema: &Schema, most_levels: usize) -> String {
        let part = |condition: &Condition| match condition.text(schema, most_levels) {
            text if self.0.len() > 1 && text.ends_with(OR_MISSING) => format!("({text})"),
            text => text,
        };
        self.0.iter().map(part).collect::<Vec<_>>().join(" and ")
    }
}

const OR_MISSING: &str = " or missing";

impl Condition {
    pub fn text(&self, schema: &Schema, most_levels: usize) -> String {
        let (name, kind) =
            (&schema.features[self.feature].name, &schema.features[self.feature].kind);
        let is_finite = |edge: &Edge| edge.threshold < f64::INFINITY;
        let text = match &self.values {
            Values::Levels(levels) if levels.listed().is_some_and(<[_]>::is_empty) => {
                return format!("{name} is missing");
            }
            Values::Levels(levels) => levels.text(name, kind, most_levels),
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

/// A number to the usual digits, or to as many more as keep it within `error`.
pub(super) fn rounded(value: f64, error: f64) -> String {
    let to_digits = |digits: usize| format!("{value:.*e}", digits - 1).parse::<f64>().ok();
    let mut candidates = (DIGITS..17).filter_map(to_digits);
    let value = candidates.find(|near| (near - value).abs() <= error).unwrap_or(value);
    let is_plain = value == 0.0 || (1e-5..1e12).contains(&value.abs());
    if is_plain { format!("{value}") } else { format!("{value:e}") }
}
