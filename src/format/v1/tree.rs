//! A single tree in format 1, which stored by row what format 2 stores by column.

use serde::{Deserialize, Serialize};

use super::arrays::{FixedU64, Streams};
use super::common::{ClassWeight, Growth, Outcome, Schema};
use crate::codec::Floats;

#[derive(Deserialize, Serialize)]
pub(super) struct Tree<'a> {
    schema: Schema,
    outcome: Outcome,
    settings: Settings,
    #[serde(borrow)]
    tree: Streams<'a>,
    splits: Splits,
    #[serde(borrow)]
    unshrunken: Option<(Streams<'a>, f64)>,
    cp_table: CpTable,
}

#[derive(Deserialize, Serialize)]
struct Settings {
    growth: Growth,
    cp: Option<f64>,
    missing: Missing,
    max_surrogates: usize,
    class_weight: Option<ClassWeight>,
    seed: FixedU64,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
enum Missing {
    Learn,
    Surrogate,
}

#[derive(Deserialize)]
struct Split {
    rule: Rule,
    missing_left: bool,
    met_missing: bool,
    margin: f64,
    gain: f64,
    complexity: f64,
    surrogates: Vec<Surrogate>,
}

#[derive(Deserialize)]
struct Surrogate {
    rule: Rule,
    agreement: f64,
    adjusted: f64,
}

#[derive(Deserialize)]
struct Rule {
    feature: usize,
    test: Test,
}

#[derive(Deserialize)]
enum Test {
    AtMost(f64),
    Above(f64),
    Levels([Vec<u32>; 2]),
}

#[derive(Deserialize)]
struct CpRow {
    cp: f64,
    n_splits: usize,
    rel_error: f64,
    cv_error: Option<f64>,
    cv_std: Option<f64>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(from = "Vec<Split>")]
struct Splits {
    other_levels: Vec<Option<Vec<u32>>>,
    met_missing: Vec<bool>,
    margin: Floats,
    gain: Floats,
    complexity: Floats,
    n_surrogates: Vec<usize>,
    surrogates: Surrogates,
}

#[derive(Default, Serialize)]
struct Surrogates {
    rules: Rules,
    agreement: Floats,
    adjusted: Floats,
}

impl From<Vec<Split>> for Splits {
    fn from(splits: Vec<Split>) -> Self {
        let mut columns = Self::default();
        for split in splits {
            // The rest of the rule repeats what the tree's own stream holds.
            columns.other_levels.push(match split.rule.test {
                Test::Levels([left, right]) => Some(if split.missing_left { left } else { right }),
                Test::AtMost(_) | Test::Above(_) => None,
            });
            columns.met_missing.push(split.met_missing);
            columns.margin.0.push(split.margin);
            columns.gain.0.push(split.gain);
            columns.complexity.0.push(split.complexity);
            columns.n_surrogates.push(split.surrogates.len());
            for surrogate in split.surrogates {
                columns.surrogates.rules.push(surrogate.rule);
                columns.surrogates.agreement.0.push(surrogate.agreement);
                columns.surrogates.adjusted.0.push(surrogate.adjusted);
            }
        }
        columns
    }
}

#[derive(Default, Serialize)]
struct Rules {
    feature: Vec<usize>,
    form: Vec<u8>,
    thresholds: Floats,
    levels: Vec<[Vec<u32>; 2]>,
}

impl Rules {
    fn push(&mut self, Rule { feature, test }: Rule) {
        self.feature.push(feature);
        self.form.push(match test {
            Test::AtMost(_) => 0,
            Test::Above(_) => 1,
            Test::Levels(_) => 2,
        });
        match test {
            Test::AtMost(threshold) | Test::Above(threshold) => self.thresholds.0.push(threshold),
            Test::Levels(sides) => self.levels.push(sides),
        }
    }
}

#[derive(Deserialize, Serialize)]
#[serde(from = "Vec<CpRow>")]
struct CpTable {
    cp: Floats,
    n_splits: Vec<usize>,
    rel_error: Floats,
    cv_error: Vec<Option<f64>>,
    cv_std: Vec<Option<f64>>,
}

impl From<Vec<CpRow>> for CpTable {
    fn from(rows: Vec<CpRow>) -> Self {
        Self {
            cp: rows.iter().map(|row| row.cp).collect(),
            n_splits: rows.iter().map(|row| row.n_splits).collect(),
            rel_error: rows.iter().map(|row| row.rel_error).collect(),
            cv_error: rows.iter().map(|row| row.cv_error).collect(),
            cv_std: rows.iter().map(|row| row.cv_std).collect(),
        }
    }
}
