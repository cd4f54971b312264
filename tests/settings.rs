//! Which settings count as the same, and how a message shows those that differ.

use weald::forest::{ClassWeight, Strata};
use weald::tree::MaxFeatures;
use weald::{Column, Criterion, Dataset, Forest, ForestSettings, Result, Table, Target};

fn fit(settings: &ForestSettings) -> Result<Forest> {
    let column = |step: u32| {
        Column::numbers("", (0..40).map(|row| f64::from(row * step % 11)).collect::<Vec<_>>())
    };
    let dataset = Dataset::new(&Table::positional([1, 2, 3, 4].map(column))?)?;
    Forest::fit(&dataset, &Target::labels(&["a", "b"].repeat(20)), settings)
}

fn usual() -> ForestSettings {
    ForestSettings::classification().with_n_trees(3)
}

#[test]
fn settings_that_grow_the_same_trees_are_merged() -> Result<()> {
    let plain = fit(&usual())?;
    for same in [usual().with_ccp_alpha(0.0), usual().with_max_features(MaxFeatures::Count(2))] {
        assert_eq!(fit(&same)?.trees(), plain.trees());
        assert_eq!(Forest::merge(&[&plain, &fit(&same.with_seed(1))?])?.trees().len(), 6);
    }
    Ok(())
}

#[test]
fn a_refused_merge_shows_both_values_as_users_write_them() -> Result<()> {
    let plain = fit(&usual())?;
    for (other, shown) in [
        (usual().with_criterion(Criterion::Entropy), "criterion ('gini' against 'entropy')"),
        (usual().with_max_features(MaxFeatures::All), "max_features (2 against 4)"),
        (usual().with_max_depth(3), "max_depth (None against 3)"),
        (usual().with_ccp_alpha(0.5), "ccp_alpha (0.0 against 0.5)"),
        (usual().with_replacement(false), "(`true` against `false`)"),
        (usual().with_strata(Strata::Balanced), "('auto' against 'balanced')"),
        (
            usual().with_class_weight(ClassWeight::Given(vec![1.0, 2.0])),
            "(None against [1.0, 2.0])",
        ),
    ] {
        let error = Forest::merge(&[&plain, &fit(&other)?]).unwrap_err().to_string();
        assert!(error.ends_with(shown), "{error}");
    }
    Ok(())
}

#[test]
fn a_target_that_does_not_suit_the_model_is_described() -> Result<()> {
    let forest = fit(&usual())?;
    let rows = forest.rows(&Table::positional(vec![Column::numbers("", vec![0.0]); 4])?)?;
    let error = |target| forest.evaluate(&rows, &target).unwrap_err().to_string();
    assert_eq!(error(Target::numbers([1.0])?), "y holds numbers, but the model predicts classes");
    assert_eq!(
        error(Target::labels(&["c"])),
        "y has the classes 'c', but the model predicts 'a', 'b'"
    );
    Ok(())
}
