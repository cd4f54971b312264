//! The split rule against exhaustive search of its definition. Curves are tested from Python.

use crate::cart::TreeSettings;
use crate::data::Rows;
use crate::random::Stream;
use crate::task::Spell;
use crate::tree::MaxFeatures;
use crate::{
    Column, Criterion, Dataset, DecisionTree, Forest, ForestSettings, Result, Table, Target,
};

/// A row of a node, with its draws, its weight in all, and by cause its events less those expected.
struct Member {
    row: usize,
    draws: u32,
    expected: f64,
    residuals: Vec<f64>,
}

/// From the definition of the Nelson-Aalen estimate, in quadratic time. Also gives the events by
/// cause.
fn members(target: &Target, rows: &[(usize, u32)], n_causes: usize) -> (Vec<Member>, Vec<f64>) {
    let weight = |&(row, draws): &(usize, u32)| f64::from(draws) * target.weight(row);
    let is_at_risk = |Spell { entry, time, .. }, at: f64| entry < at && at <= time;
    let (mut hazards, mut events) = (Vec::new(), vec![0.0; n_causes]);
    for own in rows.iter().filter(|own| target.spell(own.0).cause > 0) {
        let Spell { time, cause, .. } = target.spell(own.0);
        let at_risk = rows.iter().filter(|other| is_at_risk(target.spell(other.0), time));
        hazards.push((time, cause as usize - 1, weight(own) / at_risk.map(weight).sum::<f64>()));
        events[cause as usize - 1] += weight(own);
    }
    let member = |own: &(usize, u32)| {
        let (spell, mut residuals, mut expected) = (target.spell(own.0), vec![0.0; n_causes], 0.0);
        for &(_, cause, hazard) in hazards.iter().filter(|step| is_at_risk(spell, step.0)) {
            residuals[cause] -= weight(own) * hazard;
            expected += weight(own) * hazard;
        }
        if spell.cause > 0 {
            residuals[spell.cause as usize - 1] += weight(own);
        }
        Member { row: own.0, draws: own.1, expected, residuals }
    };
    (rows.iter().map(member).collect(), events)
}

/// The statistic of a split, unless it leaves too small a child.
fn statistic(
    (members, events): &(Vec<Member>, Vec<f64>),
    min_leaf: u32,
    goes_left: impl Fn(usize) -> bool,
) -> Option<f64> {
    let (left, right): (Vec<_>, Vec<_>) = members.iter().partition(|own| goes_left(own.row));
    let draws = |side: &[&Member]| side.iter().map(|own| own.draws).sum::<u32>();
    (draws(&left).min(draws(&right)) >= min_leaf).then_some(())?;
    let [on_left, on_right] =
        [&left, &right].map(|side| side.iter().map(|own| own.expected).sum::<f64>());
    if on_left.min(on_right) == 0.0 {
        return Some(0.0);
    }
    let square = |cause: usize| {
        let excess: f64 = left.iter().map(|own| own.residuals[cause]).sum();
        excess * excess * events.iter().sum::<f64>() / events[cause]
    };
    let squares: f64 = (0..events.len()).filter(|&cause| events[cause] > 0.0).map(square).sum();
    Some(squares * (on_left.recip() + on_right.recip()))
}

#[test]
fn every_split_is_the_best_by_exhaustive_search() -> Result<()> {
    let mut n_checked = 0;
    for seed in 0..64 {
        let [has_ties, has_entries, has_weights, has_causes, is_large, is_rare] =
            std::array::from_fn(|bit| seed >> bit & 1 == 1);
        let (n_rows, mut stream) = (if is_large { 260 } else { 50 }, Stream::new(seed));
        let [a, b, c, noise, flags, starts, weights] =
            [(); 7].map(|()| Vec::from_iter((0..n_rows).map(|_| stream.fraction())));
        let round = |time: f64| if has_ties { time.ceil() } else { time };
        let times = Vec::from_iter(a.iter().zip(&noise).map(|(a, e)| round(6.0 * a + 9.0 * e)));
        let n_causes = if has_causes { 5 } else { 1 };
        let share = if is_rare { 0.15 } else { 0.7 };
        let event =
            |flag: &f64| if *flag < share { (flag / share * n_causes as f64).ceil() } else { 0.0 };
        let events = Vec::from_iter(flags.iter().map(event));
        let entries = Vec::from_iter(times.iter().zip(&starts).map(|(t, s)| (t * s * s).floor()));
        let mut target = Target::survival(&times, &events, has_entries.then_some(&entries[..]))?;
        let mut settings = ForestSettings { n_trees: 1, seed, ..ForestSettings::survival() };
        if has_weights {
            // Where every row is drawn, all of a weight is left for the criterion.
            settings.sampling.replace = false;
            target = target.weighted(Vec::from_iter(weights.iter().map(|w| (w * 4.0).ceil())))?;
        }
        let min_leaf = 1 + seed as u32 % 7;
        (settings.growth.max_features, settings.growth.min_samples_leaf) =
            (MaxFeatures::All, min_leaf);
        let gaps = b.iter().map(|&b| if b < 0.2 { f64::NAN } else { (b * 20.0).floor() });
        let columns = [a, gaps.collect(), c];
        let table = Table::new(
            ["a", "b", "c"].iter().zip(&columns).map(|(name, x)| Column::numbers(*name, &x[..])),
        )?;
        let dataset = Dataset::new(&table)?;
        let forest = Forest::fit(&dataset, &target, &settings)?;

        let (tree, in_bag) = (&forest.trees[0], forest.in_bag()?);
        let drawn = (0..n_rows).map(|row| (row, in_bag[[row, 0]])).filter(|own| own.1 > 0);
        let mut pending = vec![(0, Vec::from_iter(drawn))];
        while let Some((node, rows)) = pending.pop() {
            let members = members(&target, &rows, n_causes);
            let mut best = 0f64;
            for (x, missing_left) in columns.iter().flat_map(|x| [(x, false), (x, true)]) {
                for &(cut, _) in &rows {
                    let goes_left =
                        |row: usize| if x[row].is_nan() { missing_left } else { x[row] <= x[cut] };
                    best = best.max(statistic(&members, min_leaf, goes_left).unwrap_or(0.0));
                }
            }
            let Some((split, children)) = tree.split(node).zip(tree.children(node)) else {
                assert!(best < 1e-9, "seed {seed}: leaf {node} could gain {best}");
                continue;
            };
            let goes_left = |row| split.sends_left(dataset.cell(split.feature, row));
            let found =
                statistic(&members, min_leaf, goes_left).expect("both children are large enough");
            assert!(
                found >= best * (1.0 - 1e-5) - 1e-9,
                "seed {seed}, node {node}: {found} < {best}"
            );
            let (left, right) = rows.iter().partition(|own| goes_left(own.0));
            pending.extend([(children[0], left), (children[1], right)]);
            n_checked += 1;
        }
    }
    assert!(n_checked > 1000, "{n_checked}");
    Ok(())
}

#[test]
fn other_models_and_criteria_refuse_survival_times() -> Result<()> {
    let dataset = Dataset::new(&Table::new([Column::numbers("x", vec![1.0, 2.0])])?)?;
    let target = Target::survival(&[3.0, 4.0], &[1.0, 0.0], None)?;
    let single = DecisionTree::fit(&dataset, &target, &TreeSettings::new(Criterion::LogRank));
    assert!(single.unwrap_err().to_string().contains("only a forest"));
    assert!(Forest::fit(&dataset, &target, &ForestSettings::regression()).is_err());
    let numbers = Target::numbers([3.0, 4.0])?;
    assert!(Forest::fit(&dataset, &numbers, &ForestSettings::survival()).is_err());
    let forest = Forest::fit(&dataset, &numbers, &ForestSettings::regression())?;
    assert!(super::Curves::fit(&forest, &dataset, &target).is_err());
    Ok(())
}
