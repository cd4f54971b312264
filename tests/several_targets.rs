//! Models of several targets, through the public interface.

use weald::analysis::{Axis, ScoredRows};
use weald::cart::Folds;
use weald::data::Rows;
use weald::forest::Truncation;
use weald::format::{Contents, Loaded, Model, ModelRef};
use weald::ndarray::{self, Array2, s};
use weald::tree::Limits;
use weald::{
    Column, Criterion, Dataset, DecisionTree, Forest, ForestSettings, Result, Table, Target,
    TreeSettings,
};

const N_ROWS: usize = 400;

/// Evenly spread over [0, 1), and unrelated for different steps.
fn spread(step: f64) -> Vec<f64> {
    (0..N_ROWS).map(|row| ((row * row) as f64 * step.sqrt()).fract()).collect()
}

fn dataset() -> Result<Dataset> {
    let columns = [("a", 2.0), ("b", 3.0), ("noise", 5.0)];
    Dataset::new(&Table::new(columns.map(|(name, step)| Column::numbers(name, spread(step))))?)
}

fn classes(step: f64, n_classes: f64) -> Target {
    let label = |x: &f64| format!("{}", (x * n_classes).floor());
    Target::labels(&spread(step).iter().map(label).collect::<Vec<_>>())
}

/// In each, the first target follows `a` and the second follows `b`.
fn cases() -> Result<[(Target, ForestSettings); 2]> {
    let numbers = [Target::numbers(spread(2.0))?, Target::numbers(spread(3.0))?];
    let few = |settings| ForestSettings { n_trees: 30, ..settings };
    Ok([
        (Target::from_columns(&numbers)?, few(ForestSettings::regression())),
        (
            Target::from_columns(&[classes(2.0, 2.0), classes(3.0, 3.0)])?,
            few(ForestSettings::classification()),
        ),
    ])
}

fn assert_close(found: &Array2<f64>, expected: &Array2<f64>) {
    assert_eq!(found.dim(), expected.dim());
    assert!((found - expected).iter().all(|difference| difference.abs() < 1e-9));
}

#[test]
fn a_forest_learns_and_explains_every_target() -> Result<()> {
    let dataset = dataset()?;
    for (target, settings) in cases()? {
        let forest = Forest::fit(&dataset, &target, &settings)?;
        let results = forest.out_of_bag().unwrap();
        let metrics = results.metrics.as_ref().unwrap();
        assert!(metrics.by_target().iter().all(|own| own.score() > 0.85), "{metrics:?}");
        assert!((results.curve.as_ref().unwrap()[29] - metrics.error()).abs() < 1e-12);

        let groups = [vec![0], vec![1], vec![2]];
        let rise =
            forest.permutation_importance(&dataset, &target, &groups, ScoredRows::OutOfBag)?;
        for importance in [forest.importance()?, rise.importance.to_vec()] {
            assert!(importance[0].min(importance[1]) > 3.0 * importance[2], "{importance:?}");
        }
        let predictions = forest.predict(&dataset)?;
        let shap = forest.shap_values(&dataset)?.sum_axis(ndarray::Axis(1));
        assert_close(&(shap + forest.expected_value()), &predictions);

        let cells = [0, 1, 2].map(|feature| dataset.cell(feature, 7));
        let curves =
            forest.individual_curves(&dataset, &[Axis { feature: 0, cells: vec![cells[0]] }])?;
        assert_close(
            &curves.slice(s![7, .., ..]).to_owned(),
            &predictions.slice(s![7..8, ..]).to_owned(),
        );
        let mut one_row = forest.row_predictor();
        assert_eq!(
            one_row.predict(&cells.map(weald::data::Cell::Number))?,
            predictions.row(7).to_vec()
        );
    }
    Ok(())
}

#[test]
fn a_forest_is_merged_truncated_and_saved_whole() -> Result<()> {
    let dataset = dataset()?;
    for (target, mut settings) in cases()? {
        let forest = Forest::fit(&dataset, &target, &settings)?;
        let [first, second] =
            [0..10, 10..30].map(|trees| Forest::fit_part(&dataset, &target, &settings, trees));
        let merged = Forest::merge(&[&first?, &second?])?;
        assert_eq!(merged.predict(&dataset)?, forest.predict(&dataset)?);

        let file = Contents::of(ModelRef::Forest(&forest)).to_bytes()?;
        let Model::Forest(loaded) = Loaded::from_bytes(&file)?.model else { panic!("a forest") };
        assert_eq!(loaded.predict(&dataset)?, forest.predict(&dataset)?);
        assert_eq!(
            (loaded.importance()?, loaded.outcome()),
            (forest.importance()?, forest.outcome())
        );
        assert_eq!(loaded.out_of_bag().unwrap().metrics, forest.out_of_bag().unwrap().metrics);

        let limits = Limits { min_samples_split: 20, max_depth: None };
        let cut =
            forest.predict_truncated(&dataset, &[Truncation { n_trees: 30, limits }], false)?;
        settings.growth.min_samples_split = 20;
        let smaller = Forest::fit(&dataset, &target, &settings)?;
        assert_close(&cut.slice_move(s![0, .., ..]), &smaller.predict(&dataset)?);
    }
    Ok(())
}

#[test]
fn a_single_tree_of_one_target_twice_is_the_tree_of_that_target() -> Result<()> {
    let dataset = dataset()?;
    // Random folds are stratified for one target of classes, but not for several.
    let folds = Folds::Given((0..N_ROWS as u32).map(|row| row % 5).collect());
    let noisy: Vec<_> =
        spread(2.0).iter().zip(spread(7.0)).map(|(x, noise)| x + 0.3 * noise).collect();
    for (one, criterion) in [
        (Target::numbers(noisy)?, Criterion::SquaredError),
        // Classes of unlike size, so that no two splits tie.
        (classes(3.0, 2.5), Criterion::Gini),
    ] {
        let (twice, settings) =
            (Target::from_columns(&[one.clone(), one.clone()])?, TreeSettings::new(criterion));
        let [single, double] = [&one, &twice].map(|target| {
            DecisionTree::fit_with(&dataset, target, None, &folds, &settings).unwrap()
        });
        let own = single.predict(&dataset)?;
        assert_close(
            &double.predict(&dataset)?,
            &ndarray::concatenate![ndarray::Axis(1), own, own],
        );
        assert_eq!(single.cp_table().len(), double.cp_table().len());
        for (single, double) in single.cp_table().iter().zip(double.cp_table()) {
            assert!((single.cv_error.unwrap() - double.cv_error.unwrap()).abs() < 1e-9);
        }
    }
    Ok(())
}

#[test]
fn held_out_classes_are_matched_by_label_in_each_target() -> Result<()> {
    let (dataset, [_, (target, settings)]) = (dataset()?, cases()?);
    let forest = Forest::fit(&dataset, &target, &settings)?;
    let labels = forest.predict_labels(&dataset)?;
    let mut first: Vec<_> = labels.iter().step_by(2).copied().collect();
    first[..40].fill("!new");
    let second: Vec<_> = labels.iter().skip(1).step_by(2).copied().collect();
    let held_out = Target::from_columns(&[Target::labels(&first), Target::labels(&second)])?;
    let metrics = forest.evaluate(&dataset, &held_out)?;
    assert_eq!((metrics.error(), metrics.score()), (0.05, 0.9));
    assert!(forest.evaluate(&dataset, &classes(2.0, 2.0)).is_err());
    Ok(())
}

#[test]
fn what_needs_one_target_says_so() -> Result<()> {
    let (dataset, [(numbers, mut regression), (labels, mut classification)]) =
        (dataset()?, cases()?);
    regression.growth.monotonic_cst = vec![1, 0, 0];
    classification.sampling.strata = weald::forest::Strata::Balanced;
    for (target, settings) in [(numbers, regression), (labels, classification)] {
        let error = Forest::fit(&dataset, &target, &settings).unwrap_err();
        assert!(error.to_string().contains("needs one target"), "{error}");
    }
    assert!(Target::from_columns(&[Target::numbers(spread(2.0))?, classes(2.0, 2.0)]).is_err());
    Ok(())
}
