//! Drawing one tree's sample.

use crate::random::{self, Stream};

/// The rows of a table, laid out for drawing. A unit is a group, or without groups a row.
pub(crate) struct Urn {
    pub(super) n_rows: usize,
    pub(super) replace: bool,
    pub(super) strata: Vec<Stratum>,
    /// Each row's group, which is at most the row's own number.
    pub(super) groups: Option<Vec<u32>>,
    /// Each row's chance of being kept once its unit is drawn, unless all are kept.
    pub(super) keep_chances: Option<Vec<f64>>,
}

/// Units that are drawn from a fixed number of times.
pub(super) struct Stratum {
    /// `None` stands for every row.
    pub units: Option<Vec<u32>>,
    pub size: usize,
}

impl Urn {
    /// Whether every tree draws every row that can be drawn at all.
    pub fn draws_all(&self) -> bool {
        let is_certain = |&chance: &f64| chance == 0.0 || chance == 1.0;
        !self.replace
            && self.strata.iter().all(|stratum| stratum.size == self.n_units(stratum))
            && self.keep_chances.iter().flatten().all(is_certain)
    }

    fn n_units(&self, stratum: &Stratum) -> usize {
        stratum.units.as_ref().map_or(self.n_rows, Vec::len)
    }

    /// Fills `counts` with the number of times that the tree of this key drew each row.
    pub fn draw_counts(&self, key: u64, counts: &mut Vec<u32>) {
        let mut stream = Stream::new(random::derive(key, 0));
        counts.clear();
        counts.resize(self.n_rows, 0);
        for stratum @ &Stratum { ref units, size } in &self.strata {
            let n_units = self.n_units(stratum);
            let unit = |at: usize| units.as_ref().map_or(at, |units| units[at] as usize);
            if self.replace {
                (0..size).for_each(|_| counts[unit(stream.below(n_units))] += 1);
            } else {
                // Floyd's algorithm: a uniform subset from one draw per member.
                for last in n_units - size..n_units {
                    let pick = unit(stream.below(last + 1));
                    let pick = if counts[pick] == 0 { pick } else { unit(last) };
                    counts[pick] = 1;
                }
            }
        }
        // Going backwards, no group's count is overwritten before its last use.
        for (row, &group) in self.groups.as_deref().unwrap_or_default().iter().enumerate().rev() {
            counts[row] = counts[group as usize];
        }
        if let Some(chances) = &self.keep_chances {
            thin(counts, chances, &mut stream);
        }
    }
}

/// Keeps each draw with its row's chance, and leaves at least one.
fn thin(counts: &mut [u32], chances: &[f64], stream: &mut Stream) {
    for (count, &chance) in counts.iter_mut().zip(chances).filter(|(_, chance)| **chance < 1.0) {
        *count = (0..*count).filter(|_| stream.fraction() < chance).count() as u32;
    }
    if counts.iter().all(|&count| count == 0) {
        // Drawing again could take as many tries as there are rows. It would most likely end with
        // one row, picked in proportion to its chance, so that row is picked directly.
        let (mut total, mut pick) = (0.0, 0);
        for (row, &chance) in chances.iter().enumerate().filter(|(_, chance)| **chance > 0.0) {
            total += chance;
            if stream.fraction() < chance / total {
                pick = row;
            }
        }
        counts[pick] = 1;
    }
}
