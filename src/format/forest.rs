//! A forest in the file.

use super::common::{check_growth, read_outcome, read_schema};
use super::trees::TreeCodec;
use super::wire::{Wire, choice, ensure, record};
use crate::data::Outcome;
use crate::forest::{
    Fingerprint, Forest, ForestSettings, Origin, OutOfBag, Packed, SampleSize, Sampling,
    SamplingPlan, Strata, Votes,
};
use crate::metrics::Metrics;
use crate::{Result, limits};

record!(ForestSettings { n_trees, growth, sampling, out_of_bag, seed });
record!(Sampling { replace, size, strata, class_weight });
choice!(SampleSize { 0 => Fraction(share), 1 => Count(count) });
choice!(Strata { 0 => Uniform, 1 => Stratified, 2 => Balanced, 3 => Counts(counts) });

choice!(Origin { 0 => Table(table, sampler), 1 => Tables(tables) });
record!(Fingerprint { n_rows, features, targets, design });
record!(SamplingPlan { n_rows, replace, sizes, keep_chances, drawable, classes, groups });
record!(Packed { width, bytes });

choice!(Metrics {
    0 => Regression { mse, mae, r2 },
    1 => Classification { error, log_loss, brier, confusion },
});

impl Wire for Votes {
    fn write(&self, out: &mut Vec<u8>) {
        self.sums.write(out);
        self.counts.write(out);
    }

    fn read(input: &mut &[u8]) -> Result<Self> {
        Ok(Self { sums: Wire::read(input)?, counts: Wire::read(input)?, target: None })
    }
}

pub(super) fn write(forest: &Forest, with_votes: bool, out: &mut Vec<u8>) -> Result<()> {
    let Forest { schema, outcome, settings, trees, keys, origin, out_of_bag } = forest;
    schema.write(out);
    outcome.write(out);
    settings.write(out);
    TreeCodec::new(schema, outcome).write(trees, out)?;
    keys.write(out);
    origin.write(out);
    out_of_bag.is_some().write(out);
    if let Some(OutOfBag { metrics, curve, votes }) = out_of_bag {
        metrics.write(out);
        curve.write(out);
        (if with_votes { votes } else { &None }).write(out);
    }
    Ok(())
}

pub(super) fn read(input: &mut &[u8]) -> Result<Forest> {
    let (schema, outcome) = (read_schema(input)?, read_outcome(input)?);
    let settings = ForestSettings::read(input)?;
    check_growth(&settings.growth, &outcome)?;
    let trees = TreeCodec::new(&schema, &outcome).read(input)?;
    let keys = Vec::read(input)?;
    let n_trees = settings.n_trees;
    ensure(n_trees > 0 && [trees.len(), keys.len()] == [n_trees; 2], "the number of trees")?;
    let origin = Origin::read(input)?;
    check_origin(&origin)?;
    let mut forest = Forest { schema, outcome, settings, trees, keys, origin, out_of_bag: None };
    if bool::read(input)? {
        let (metrics, (curve, votes)) = Wire::read(input)?;
        let out_of_bag = OutOfBag { metrics, curve, votes };
        check_out_of_bag(&out_of_bag, &forest)?;
        forest.out_of_bag = Some(out_of_bag);
    }
    Ok(forest)
}

fn check_origin(origin: &Origin) -> Result<()> {
    let is_possible = |table: &Fingerprint| (1..=limits::ROWS.most).contains(&table.n_rows);
    let tables = origin.tables();
    ensure(!tables.is_empty() && tables.iter().all(is_possible), "the number of training rows")?;
    let Origin::Table(table, sampler) = origin else { return Ok(()) };
    // An urn takes memory for each row only if the file holds something for each row.
    let is_by_class = sampler.sizes.len() > 1 || sampler.keep_chances.is_some();
    let is_sound =
        is_by_class == sampler.classes.is_some() && sampler.sampler(table.n_rows).is_ok();
    ensure(is_sound, "the record of the samples")
}

fn check_out_of_bag(out_of_bag: &OutOfBag, forest: &Forest) -> Result<()> {
    let (n_rows, width) = (forest.n_training_rows(), forest.outcome.width());
    let suits_metrics = |metrics: &Metrics| match (metrics, &forest.outcome) {
        (Metrics::Regression { .. }, Outcome::Number) => true,
        (Metrics::Classification { confusion, .. }, Outcome::Classes(_)) => {
            confusion.dim() == (width, width)
        }
        _ => false,
    };
    let suits_votes = |votes: &Votes| {
        (votes.sums.dim(), votes.counts.len()) == ((n_rows, width), n_rows)
            && votes.counts.iter().all(|&count| count as usize <= forest.trees.len())
    };
    let OutOfBag { metrics, curve, votes } = out_of_bag;
    let is_sound = metrics.iter().all(suits_metrics)
        && curve.iter().all(|curve| curve.len() == forest.trees.len())
        && votes.iter().all(suits_votes);
    ensure(is_sound, "the out-of-bag results")
}
