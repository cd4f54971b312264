//! What is true of the rows in a node, in the user's own names, labels and dates.

use super::digits::{Neighbours, in_full, shortest};
use super::level_set::{FEW_LEVELS, LevelSet, labels};
use super::split::{SplitDetails, Surrogate};
use crate::data::{Kind, MICROSECONDS_PER_SECOND, Schema, Unit};
use crate::tree::{Rule, Split};

/// Printing moves a threshold by less than this fraction of its margin. Otherwise a value that is
/// a short decimal but for rounding, as in float32, could be taken for a threshold.
const SURE_FRACTION: f64 = 0.99;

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
    /// Whether missing values are known to have come this way in training.
    or_missing: bool,
    /// Whether they would come this way, were there no surrogates.
    takes_missing: bool,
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
        let takes_missing = split.missing_left == left;
        let or_missing = details.met_missing && takes_missing;
        Self { feature: split.feature, values, or_missing, takes_missing }
    }

    /// What is true of the rows that a surrogate sends to one side.
    pub fn of_surrogate(surrogate: &Surrogate, left: bool) -> Self {
        let Surrogate { split, reversed, other_levels, .. } = surrogate;
        let values = Values::new(split, other_levels.as_deref(), 0.0, left != *reversed);
        Self { feature: split.feature, values, or_missing: false, takes_missing: false }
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
        both.takes_missing &= at.is_none_or(|at| self.0[at].takes_missing);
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

    /// For each feature, whether a row that lacks it still comes this way.
    pub fn missing_text(&self, schema: &Schema) -> String {
        let part = |Condition { feature, takes_missing, .. }: &Condition| {
            format!("{}: {}", schema.features[*feature].name, destination(*takes_missing))
        };
        self.0.iter().map(part).collect::<Vec<_>>().join("; ")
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

/// Where a row goes, as a rule says it.
pub(super) fn destination(comes_this_way: bool) -> &'static str {
    if comes_this_way { "here" } else { "elsewhere" }
}

const OR_MISSING: &str = " or missing";

impl Condition {
    pub fn text(&self, schema: &Schema, most_levels: usize) -> String {
        let (name, kind) =
            (&schema.features[self.feature].name, &schema.features[self.feature].kind);
        let resolution = schema.resolution(self.feature);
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
                (None, Some(high)) => format!("{name} <= {}", high.text(kind, resolution)),
                (Some(low), None) => format!("{name} > {}", low.text(kind, resolution)),
                (Some(low), Some(high)) => {
                    format!(
                        "{} < {name} <= {}",
                        low.text(kind, resolution),
                        high.text(kind, resolution)
                    )
                }
            },
        };
        if self.or_missing { text + OR_MISSING } else { text }
    }
}

impl Edge {
    /// `resolution` stands in for a margin that was not recorded.
    fn text(self, kind: &Kind, resolution: Option<f64>) -> String {
        let Self { threshold, margin } = self;
        let in_units_of = |unit: f64| {
            let neighbours = match resolution {
                Some(step) if margin == 0.0 => Neighbours::Spaced(step / unit),
                _ => Neighbours::Beyond(margin / unit * SURE_FRACTION),
            };
            in_full(shortest(threshold / unit, neighbours))
        };
        let text = match kind {
            Kind::Ordinal(labels) => labels.get(threshold as usize).cloned(),
            Kind::Numeric(Unit::Duration) => Some(in_units_of(MICROSECONDS_PER_SECOND) + " s"),
            Kind::Numeric(unit) if unit.is_time() && threshold.is_finite() => {
                Some(unit.text(threshold))
            }
            _ => None,
        };
        text.unwrap_or_else(|| in_units_of(1.0))
    }
}
