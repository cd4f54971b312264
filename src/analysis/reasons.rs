//! The few features that move each prediction most.

use std::ops::Range;

use ndarray::{Array2, Array3, Axis, s};

use super::chunks::Chunk;
use crate::data::Rows;
use crate::task::likeliest;
use crate::{Error, Predictor, Result, memory};

/// Each row's leading features, by the size of their SHAP values. Ties go to the earlier feature.
#[derive(Clone, Debug, PartialEq)]
pub struct Reasons {
    /// Rows x choices: the output that is explained.
    pub outputs: Array2<u32>,
    /// Rows x choices x ranks: the features' positions in the schema.
    pub features: Array3<u32>,
    /// Their SHAP values, in the same shape.
    pub contributions: Array3<f64>,
}

/// Finds up to `top` reasons for each row, and never holds the SHAP values of all rows.
///
/// Of each of the `choices` of outputs, it explains the one that is greatest for the row. So `0..1`
/// is a number, `1..2` the second class, and `0..3` the likeliest of three classes.
///
/// ```
/// use weald::{Column, Dataset, Forest, ForestSettings, Table, Target, analysis};
///
/// let floors = Column::numbers("floors", vec![1.0; 60]);
/// let homes = Dataset::new(&Table::new([floors, Column::numbers("rooms", [1.0, 2.0].repeat(30))])?)?;
/// let prices = Target::numbers([5.0, 9.0].repeat(30))?;
/// let forest = Forest::fit(&homes, &prices, &ForestSettings::regression())?;
///
/// let reasons = analysis::leading_reasons(&forest, &homes, &[0..1], 1)?;
/// assert_eq!((reasons.features[[1, 0, 0]], reasons.contributions[[1, 0, 0]].round()), (1, 2.0));
/// # Ok::<(), weald::Error>(())
/// ```
pub fn leading_reasons(
    model: &dyn Predictor,
    rows: &dyn Rows,
    choices: &[Range<usize>],
    top: usize,
) -> Result<Reasons> {
    let (n_features, width) = (model.schema().features.len(), model.outcome().width());
    if top == 0 {
        return Err(Error::setting("top", top, "ask for at least one reason"));
    } else if choices.iter().any(|choice| choice.is_empty() || choice.end > width) {
        let remedy = format!("give ranges of one or more of the {width} outputs");
        return Err(Error::setting("choices", format!("{choices:?}"), remedy));
    }
    let top = top.min(n_features);
    let (shape, what) = ([rows.n_rows(), choices.len(), top], "the table of reasons");
    let mut reasons = Reasons {
        contributions: memory::zeros(shape, what)?,
        features: memory::zeros(shape, what)?,
        outputs: memory::zeros([shape[0], shape[1]], what)?,
    };
    let (has_choice, mut ranked) = (choices.iter().any(|choice| choice.len() > 1), Vec::new());
    for chunk in Chunk::all(rows, n_features * width) {
        let predictions = has_choice.then(|| model.predict(&chunk)).transpose()?;
        for (at, values) in model.shap_values(&chunk)?.outer_iter().enumerate() {
            let row = chunk.rows().start + at;
            let predicted = predictions.as_ref().and_then(|all| all.row(at).to_slice());
            for (column, choice) in choices.iter().enumerate() {
                let output =
                    choice.start + predicted.map_or(0, |all| likeliest(&all[choice.clone()]));
                let values = values.index_axis(Axis(1), output);
                ranked.clear();
                // Numbers of one sign are in the order of their bits.
                ranked.extend(values.iter().map(|value| !value.abs().to_bits()).zip(0u32..));
                ranked.select_nth_unstable(top - 1);
                ranked[..top].sort_unstable();
                reasons.outputs[[row, column]] = output as u32;
                let features = reasons.features.slice_mut(s![row, column, ..]);
                for (rank, (place, &(_, feature))) in features.into_iter().zip(&ranked).enumerate()
                {
                    *place = feature;
                    reasons.contributions[[row, column, rank]] = values[feature as usize];
                }
            }
        }
    }
    Ok(reasons)
}
