//! The pieces of an AutoForest, against plain definitions.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use ndarray::{Array1, Array2};

use super::blend::Stack;
use super::folds::Folds;
use super::linear::{LinearPart, Shape};
use super::objective::Objective;
use super::part::{Part, PartSettings};
use super::training::{Deadline, Training};
use super::*;
use crate::data::Rows;
use crate::random::Stream;
use crate::{Column, Dataset, Table, Target};

fn uniform(stream: &mut Stream, count: usize) -> Vec<f64> {
    (0..count).map(|_| stream.fraction() - 0.5).collect()
}

fn dataset(columns: &[Vec<f64>]) -> Dataset {
    let columns = columns.iter().map(|cells| Column::numbers("", &cells[..]));
    Dataset::new(&Table::positional(columns).unwrap()).unwrap()
}

fn six_folds(objective: &Objective, groups: Option<&[u32]>) -> Folds {
    Folds::random(objective, groups, [6, 6], &mut Stream::new(0)).unwrap()
}

/// Ridge regression by its normal equations, on columns with a deviation of a half.
fn plain_ridge(
    columns: &[Vec<f64>],
    objective: &Objective,
    rows: &[u32],
    penalty: f64,
) -> Mat<f64> {
    let n_rows = columns[0].len() as f64;
    let design = Mat::from_fn(columns[0].len(), columns.len() + 1, |row, term| {
        let Some(cells) = columns.get(term) else { return 1.0 };
        let mean = cells.iter().sum::<f64>() / n_rows;
        let variance = cells.iter().map(|cell| (cell - mean).powi(2)).sum::<f64>() / n_rows;
        (cells[row] - mean) / variance.sqrt() / 2.0
    });
    let weight = |row: usize| f64::from(rows.contains(&(row as u32))) * objective.weights[row];
    let weighted =
        Mat::from_fn(design.ncols(), design.nrows(), |term, row| design[(row, term)] * weight(row));
    let mut system = &weighted * &design;
    (0..columns.len()).for_each(|term| system[(term, term)] += penalty);
    let targets = Mat::from_fn(design.nrows(), 1, |row, _| objective.targets[row]);
    &design * system.llt(Side::Lower).unwrap().solve(&weighted * targets)
}

#[test]
fn the_linear_part_is_a_ridge_regression_with_fewer_or_more_terms_than_rows() {
    // With under 100 rows, no tail is clipped.
    for (n_rows, n_columns) in [(90, 5), (40, 150)] {
        let stream = &mut Stream::new(1);
        let columns: Vec<_> = (0..n_columns).map(|_| uniform(stream, n_rows)).collect();
        let signal = |row: usize| columns.iter().take(5).map(|cells| cells[row]).sum::<f64>();
        let y: Vec<_> = (0..n_rows).map(|row| signal(row) + 0.3 * stream.fraction()).collect();
        let weights: Vec<_> = (0..n_rows).map(|row| 1.0 + (row % 3) as f64).collect();
        let target = &Target::numbers(y).unwrap().weighted(weights).unwrap();
        let (dataset, objective) = (&dataset(&columns), &Objective::new(target).unwrap());
        let (folds, deadline) =
            (&six_folds(objective, None), Deadline::after(std::time::Instant::now(), None));
        let training =
            Training { dataset, target, objective, folds, monotonic_cst: &[], seed: 0, deadline };

        let part = LinearPart::fit(&training, Shape::Line).unwrap().unwrap();
        let found = part.cross_fitted.clone();
        let (additive, settings) = Box::new(part).finish(&training, 1.0).unwrap();
        let PartSettings::Linear { penalty, .. } = settings else { panic!("{settings:?}") };
        let fit = |fold| plain_ridge(&columns, objective, &folds.training_rows(fold), penalty);
        let (whole, scores) = (fit(None), additive.scores(dataset).unwrap());
        let slope = scores[[0, 0]] / whole[(0, 0)];
        for (fold, rows) in folds.rows.iter().enumerate() {
            let without = fit(Some(fold));
            for row in rows.iter().map(|&row| row as usize) {
                assert!((scores[[row, 0]] - slope * whole[(row, 0)]).abs() < 1e-6);
                assert!((found[[row, 0]] - slope * without[(row, 0)]).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn the_blend_finds_the_weights_that_made_the_target_and_none_is_negative() {
    let (n_rows, stream) = (30_000, &mut Stream::new(2));
    for n_classes in [0, 2, 4] {
        let width = if n_classes > 2 { n_classes } else { 1 };
        let mut random = || {
            Array2::from_shape_vec([n_rows, width], uniform(stream, n_rows * width)).unwrap() * 6.0
        };
        let parts = [random(), random(), random()];
        let mut means = &parts[0] * 0.7 + &parts[1] * 0.3 - &parts[2] * 0.05;
        let link = [Link::Identity, Link::Logit, Link::Softmax][n_classes / 2];
        means.as_slice_mut().unwrap().chunks_mut(width).for_each(|scores| link.invert(scores));
        let target = match n_classes {
            0 => {
                Target::numbers((&means.column(0) + Array1::from(uniform(stream, n_rows))).to_vec())
            }
            _ => {
                let draw = |means: ndarray::ArrayView1<f64>| {
                    let mut left = stream.fraction();
                    let passed = means
                        .iter()
                        .take_while(|&&mean| {
                            left -= mean;
                            left >= 0.0
                        })
                        .count();
                    (if width == 1 { 1 - passed } else { passed }) as u32
                };
                let codes: Vec<_> = means.outer_iter().map(draw).collect();
                Target::classes(&codes, (0..n_classes).map(|class| class.to_string()).collect())
            }
        };
        let objective = &Objective::new(&target.unwrap()).unwrap();
        let folds = &six_folds(objective, None);
        let order: Vec<_> = folds.held_out.iter().map(|&row| row as usize).collect();
        let parts = parts.map(|part| {
            part.select(ndarray::Axis(0), &order).as_standard_layout().into_owned() / objective.unit
        });
        let parts = parts.iter().map(|part| part.view()).collect();
        let weights = Stack { objective, folds, parts, has_intercept: true }.fit().weights;
        assert!((weights[0] - 0.7).abs() < 0.03 && (weights[1] - 0.3).abs() < 0.03, "{weights}");
        assert_eq!(weights[2], 0.0);
    }
}

#[test]
fn no_copy_is_fitted_on_the_group_or_the_future_of_a_row_that_scores_it() {
    let (n_rows, stream) = (600, &mut Stream::new(3));
    let groups: Vec<_> = (0..n_rows).map(|_| stream.below(40) as u32).collect();
    let times: Vec<_> = (0..n_rows).map(|_| stream.below(30) as f64).collect();
    let objective = &Objective::new(&Target::numbers(uniform(stream, n_rows)).unwrap()).unwrap();
    let by_time = Folds::by_time(objective, Some(&groups), &times, 6, stream).unwrap();
    for folds in [&six_folds(objective, Some(&groups)), &by_time] {
        assert_eq!(folds.training_rows(None).len(), n_rows);
        for (fold, held_out) in folds.rows[..folds.n_validation].iter().enumerate() {
            let training = folds.training_rows(Some(fold));
            assert!(held_out.len() > 20 && training.len() > 200);
            for (a, b) in training
                .iter()
                .flat_map(|&a| held_out.iter().map(move |&b| (a as usize, b as usize)))
            {
                assert!(groups[a] != groups[b] && (!folds.is_by_time() || times[a] < times[b]));
            }
        }
    }
}

#[test]
fn a_model_from_the_crate_saves_and_loads_to_the_same_bits() {
    let stream = &mut Stream::new(4);
    let columns = [uniform(stream, 200), uniform(stream, 200)];
    let class = |row: usize| {
        ["low", "middle", "high"][(1.5 + 1.4 * (columns[0][row] + columns[1][row])) as usize]
    };
    let target = Target::labels(&(0..200).map(class).collect::<Vec<_>>());
    let (dataset, settings) =
        (dataset(&columns), AutoForestSettings::default().with_effort(Effort::Quick));
    let model = AutoForest::fit(&dataset, &target, &settings).unwrap();
    assert!(model.validation().metrics.score() > 0.8);

    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("model.weald")).unwrap();
    let loaded = AutoForest::load(folder.path().join("model.weald")).unwrap();
    assert_eq!(loaded.predict(&dataset).unwrap(), model.predict(&dataset).unwrap());
    assert_eq!((loaded.components(), loaded.schema()), (model.components(), dataset.schema()));
}
