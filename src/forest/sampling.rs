//! Which rows each tree is grown on.

use serde::{Deserialize, Serialize};

use crate::data::{Outcome, Target};
use crate::random::{self, Stream};
use crate::{Error, Result};

/// Draws are counted in 32 bits, and a tree may have two nodes for each.
const MOST_DRAWS: f64 = (1u32 << 31) as f64;

/// How each tree's rows are drawn. Rows of weight 0 are never drawn, and count towards no size.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Whether a row can be drawn more than once.
    pub replace: bool,
    /// The number of draws.
    pub size: SampleSize,
    /// Thins the sample: a draw is kept with probability (its class's weight / the largest).
    /// Weighting the criterion instead would do little, since weights cancel in pure leaves.
    pub class_weight: Option<ClassWeight>,
}

impl Default for Sampling {
    /// The bootstrap.
    fn default() -> Self {
        Self { replace: true, size: SampleSize::Fraction(1.0), class_weight: None }
    }
}

/// The number of draws for one tree.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SampleSize {
    /// This share of the rows, rounded, and at least one.
    Fraction(f64),
    /// This many.
    Count(usize),
}

/// How much each class counts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// In inverse proportion to its total weight.
    Balanced,
    /// One weight for each class, in their order.
    Given(Vec<f64>),
}

impl ClassWeight {
    /// One weight for each class. A class that has no weight in `target` gets 0.
    pub(crate) fn resolve(&self, target: &Target) -> Result<Vec<f64>> {
        let refuse = |remedy| Err(Error::setting("class_weight", format!("{self:?}"), remedy));
        let Outcome::Classes(labels) = target.outcome() else { return refuse("y has no classes") };
        let mut totals = vec![0.0; labels.len()];
        for (row, &class) in target.values().iter().enumerate() {
            totals[class as usize] += target.weight(row);
        }
        let mean = totals.iter().sum::<f64>() / totals.iter().filter(|&&t| t > 0.0).count() as f64;
        let mut weights = match self {
            Self::Balanced => totals.iter().map(|total| mean / total).collect(),
            Self::Given(weights)
                if weights.len() == labels.len()
                    && weights.iter().all(|weight| weight.is_finite() && *weight >= 0.0) =>
            {
                weights.clone()
            }
            Self::Given(_) => return refuse("give each class a finite weight of 0 or more"),
        };
        weights.iter_mut().zip(&totals).filter(|(_, t)| **t == 0.0).for_each(|(w, _)| *w = 0.0);
        if weights.iter().all(|&weight| weight == 0.0) {
            return refuse("give a positive weight to a class that occurs in y");
        }
        Ok(weights)
    }
}

/// Regenerates any tree's bag from its key, so that a forest need not keep the bags.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sampler {
    n_rows: usize,
    size: usize,
    replace: bool,
    /// The rows of positive weight, unless that is all of them.
    drawable: Option<Vec<u32>>,
    /// Each row's chance of being kept once drawn, unless all are kept.
    keep_chances: Option<Vec<f32>>,
}

impl Sampler {
    pub fn new(sampling: &Sampling, target: &Target) -> Result<Self> {
        let n_rows = target.values().len();
        let drawable = target.weights().filter(|weights| weights.contains(&0.0)).map(|weights| {
            (0..n_rows as u32).filter(|&row| weights[row as usize] > 0.0).collect::<Vec<_>>()
        });
        let n_drawable = drawable.as_ref().map_or(n_rows, Vec::len) as f64;
        let (asked, size) = match sampling.size {
            SampleSize::Fraction(share) => (share, (share * n_drawable).round().max(1.0)),
            SampleSize::Count(count) => (count as f64, count as f64),
        };
        if !(asked > 0.0 && size < MOST_DRAWS) {
            return Err(Error::setting("max_samples", asked, "draw from 1 to 2^31 rows"));
        } else if !sampling.replace && size > n_drawable {
            let remedy = format!("only {n_drawable} rows can be drawn without replacement");
            return Err(Error::setting("max_samples", asked, remedy));
        }
        let class_weights =
            sampling.class_weight.as_ref().map(|w| w.resolve(target)).transpose()?;
        let keep_chances = class_weights.map(|weights| {
            let largest = weights.iter().copied().fold(0.0, f64::max);
            target.values().iter().map(|&y| (weights[y as usize] / largest) as f32).collect()
        });
        Ok(Self { n_rows, size: size as usize, replace: sampling.replace, drawable, keep_chances })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// Whether every tree draws every row.
    pub fn draws_all(&self) -> bool {
        !self.replace && self.size == self.n_rows && self.keep_chances.is_none()
    }

    /// Fills `counts` with the number of times that the tree of this key drew each row.
    pub fn draw_counts(&self, key: u64, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(random::derive(key, 0));
        let n_drawable = self.drawable.as_ref().map_or(self.n_rows, Vec::len);
        let row = |at: usize| self.drawable.as_ref().map_or(at, |rows| rows[at] as usize);
        loop {
            counts.clear();
            counts.resize(self.n_rows, 0);
            if self.replace {
                (0..self.size).for_each(|_| counts[row(stream.below(n_drawable))] += 1);
            } else {
                // Floyd's algorithm: a uniform subset from one draw per member.
                for last in n_drawable - self.size..n_drawable {
                    let pick = row(stream.below(last + 1));
                    let pick = if counts[pick] == 0 { pick } else { row(last) };
                    counts[pick] = 1;
                }
            }
            let Some(chances) = &self.keep_chances else { return };
            for (count, &chance) in counts.iter_mut().zip(chances) {
                *count = (0..*count).filter(|_| stream.fraction() < chance.into()).count() as u32;
            }
            // Thinning can empty a tiny sample, which is then drawn again.
            if counts.iter().any(|&count| count > 0) {
                return;
            }
        }
    }
}
