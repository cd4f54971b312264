//! The sparse kernel against exhaustive search of the same cells in dense columns.

use std::sync::Arc;

use super::*;
use crate::data::{Schema, SparseMatrix, Table};

/// Ranks `cells` less `zero` by their nonzeros.
pub fn ranks(cells: &[Vec<f64>], zero: usize, categorical: bool) -> (Vec<Ranked>, SparseRanks) {
    let shape = [cells[0].len(), cells.len()];
    let triplets = (0..shape[0] * shape[1]).map(|at| (at / shape[1], at % shape[1]));
    let triplets = triplets.map(|(row, column)| (row, column, cells[column][row] - zero as f64));
    let matrix = Arc::new(SparseMatrix::from_triplets(shape, triplets).unwrap());
    let table = Table::from_sparse(Arc::clone(&matrix)).unwrap();
    let table = table.try_map(|_, own| Ok(if categorical { own.categorical() } else { own }));
    SparseRanks::new(&Schema::of(&table.unwrap()), matrix).unwrap()
}

prop_compose! {
    fn sparse_cases()(
        case in cases(),
        zero_fraction in select(&[0.0, 0.7, 0.9, 0.98][..]),
        has_negatives: bool,
    ) -> Case {
        let sparse_zero = Some(usize::from(has_negatives) * case.n_values / 2);
        Case { zero_fraction, sparse_zero, n_rows: case.n_rows.min(400), ..case }
    }
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn the_chosen_split_is_as_good_as_exhaustive_search_finds(case in sparse_cases()) {
        let needs_events = case.criterion == Criterion::Poisson && case.n_targets > 1;
        check(case, !(case.categorical && needs_events))?;
    }

    #[test]
    fn a_constrained_split_is_the_best_of_those_that_obey(
        case in sparse_cases(),
        monotonic in [-1..=1i8, -1..=1, -1..=1],
    ) {
        let scale = (0.0, case.scale.1);
        check(Case { monotonic, scale, categorical: false, n_classes: 2, n_targets: 1, ..case }, true)?;
    }

    #[test]
    fn a_random_split_is_allowed_and_gains_what_it_claims(case in sparse_cases()) {
        check(Case { splitter: Splitter::Random, ..case }, false)?;
    }
}
