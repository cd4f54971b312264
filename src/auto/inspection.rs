//! SHAP values and partial dependence, which are sums over the parts on the scale of the link.

use ndarray::{Array, Array1, Array2, Array3, Array4, Dimension, RemoveAxis, concatenate, s};

use super::link::Link;
use super::model::AutoForest;
use crate::analysis::{self, Axis, Background, Chunk, Grid, Routing};
use crate::data::Rows;
use crate::{Result, memory};

impl AutoForest {
    /// What each feature adds to each score: rows x features x outputs. Summed over features and
    /// added to the [expected value](Self::expected_value), they give the score that the
    /// [link](Self::link) turns into a prediction. Each of two classes has its own log-odds.
    pub fn shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        self.schema.expect_own(rows)?;
        let mut values = self.linear_shap_values(rows)?;
        for ensemble in &self.additive.ensembles {
            let own =
                analysis::shap_values(&ensemble.trees, &ensemble.outcome, rows, Routing::Splits)?;
            values.scaled_add(ensemble.weight, &own);
        }
        Ok(self.for_each_class(values, 0.0))
    }

    /// As [`Forest::shap_interaction_values`](crate::Forest::shap_interaction_values), on the scale
    /// of the [SHAP values](Self::shap_values). The linear part adds only to the diagonal.
    pub fn shap_interaction_values(&self, rows: &dyn Rows) -> Result<Array4<f64>> {
        self.schema.expect_own(rows)?;
        let mut all = analysis::no_interactions(rows, self.outcome.width())?;
        for chunk in Chunk::all(rows, all.len() / rows.n_rows().max(1)) {
            let mut values = analysis::no_interactions(&chunk, self.additive.width())?;
            let linear = self.linear_shap_values(&chunk)?;
            for (feature, own) in linear.axis_iter(ndarray::Axis(1)).enumerate() {
                values.slice_mut(s![.., feature, feature, ..]).assign(&own);
            }
            for ensemble in &self.additive.ensembles {
                let (trees, outcome) = (&ensemble.trees, &ensemble.outcome);
                let own = analysis::interaction_values(trees, outcome, &chunk, Routing::Splits)?;
                values.scaled_add(ensemble.weight, &own);
            }
            all.slice_mut(s![chunk.rows(), .., .., ..]).assign(&self.for_each_class(values, 0.0));
        }
        Ok(all)
    }

    fn linear_shap_values(&self, rows: &dyn Rows) -> Result<Array3<f64>> {
        let (n_features, width) = (self.schema.features.len(), self.additive.width());
        let mut values = memory::zeros([rows.n_rows(), n_features, width], "the SHAP values")?;
        let mut cells = vec![0.0; rows.n_rows()];
        for effect in &self.additive.effects {
            rows.read(effect.feature, 0, &mut cells);
            let of_rows =
                values.as_slice_mut().expect("a new array").chunks_exact_mut(n_features * width);
            for (&cell, values) in cells.iter().zip(of_rows) {
                effect.add_to(cell, &mut values[effect.feature * width..]);
            }
        }
        Ok(values)
    }

    /// The mean score of the training rows, for each output.
    pub fn expected_value(&self) -> Array1<f64> {
        let mut value = self.additive.intercept.clone();
        for ensemble in &self.additive.ensembles {
            value.scaled_add(ensemble.weight, &analysis::expected_value(&ensemble.trees));
        }
        self.for_each_class(value, if self.link == Link::Identity { 1.0 } else { 0.0 })
    }

    /// Gives the first of two classes its own values, such that the two add up to `total`.
    fn for_each_class<D: Dimension + RemoveAxis>(
        &self,
        second: Array<f64, D>,
        total: f64,
    ) -> Array<f64, D> {
        if self.additive.width() == self.outcome.width() {
            return second;
        }
        let both = concatenate(
            ndarray::Axis(second.ndim() - 1),
            &[(total - &second).view(), second.view()],
        );
        both.expect("equal shapes").as_standard_layout().into_owned()
    }

    /// As [`Forest::partial_dependence`](crate::Forest::partial_dependence).
    pub fn partial_dependence(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array2<f64>> {
        self.weighted_partial_dependence(rows, axes, &vec![1.0; rows.n_rows()])
    }

    /// The same, where each row counts by its weight.
    pub fn weighted_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: &[f64],
    ) -> Result<Array2<f64>> {
        self.schema.expect_own(rows)?;
        let shape = [Grid::new(rows, axes)?.n_points(), self.outcome.width()];
        let mut total = memory::zeros(shape, "the partial dependence")?;
        let weights = analysis::relative_weights(weights, rows.n_rows())?;
        for chunk in Chunk::all(rows, total.len()) {
            for (curve, &weight) in
                self.individual_curves(&chunk, axes)?.outer_iter().zip(&weights[chunk.rows()])
            {
                total.scaled_add(weight, &curve);
            }
        }
        Ok(total / rows.n_rows() as f64)
    }

    /// The same, on a sample of 5,000 rows of a larger table. It is stratified by prediction, and
    /// drawn in proportion to any weights.
    pub fn estimated_partial_dependence(
        &self,
        rows: &dyn Rows,
        axes: &[Axis],
        weights: Option<&[f64]>,
    ) -> Result<Array2<f64>> {
        let predict = |rows: &dyn Rows| self.predict(rows);
        match (Background::new(rows, weights, self.outcome.width(), predict)?, weights) {
            (Some(background), _) => self.partial_dependence(&background.sample(0, 1), axes),
            (None, Some(weights)) => self.weighted_partial_dependence(rows, axes, weights),
            (None, None) => self.partial_dependence(rows, axes),
        }
    }

    /// As [`Forest::individual_curves`](crate::Forest::individual_curves).
    pub fn individual_curves(&self, rows: &dyn Rows, axes: &[Axis]) -> Result<Array3<f64>> {
        self.schema.expect_own(rows)?;
        let (n_rows, n_points) = (rows.n_rows(), Grid::new(rows, axes)?.n_points());
        let (additive, width) = (&self.additive, self.additive.width());
        let mut scores = memory::zeros([n_rows, n_points, width], "the rows' curves")?;
        // An effect depends on the point if its feature is an axis, and otherwise on the row.
        let (mut of_rows, mut of_points) = (vec![0.0; n_rows * width], vec![0.0; n_points * width]);
        let mut cells = vec![0.0; n_rows];
        for effect in &additive.effects {
            if let Some(at) = axes.iter().position(|axis| axis.feature == effect.feature) {
                let stride: usize = axes[at + 1..].iter().map(|axis| axis.cells.len()).product();
                for (point, sums) in of_points.chunks_exact_mut(width).enumerate() {
                    effect.add_to(axes[at].cells[point / stride % axes[at].cells.len()], sums);
                }
            } else {
                rows.read(effect.feature, 0, &mut cells);
                let sums = cells.iter().zip(of_rows.chunks_exact_mut(width));
                sums.for_each(|(&cell, sums)| effect.add_to(cell, sums));
            }
        }
        for ((row, point, at), score) in scores.indexed_iter_mut() {
            *score =
                additive.intercept[at] + of_rows[row * width + at] + of_points[point * width + at];
        }
        for ensemble in &additive.ensembles {
            let own = analysis::individual_curves(&ensemble.trees, rows, axes)?;
            scores.scaled_add(ensemble.weight, &own);
        }
        let flat = scores.into_shape_with_order([n_rows * n_points, width]).expect("a new array");
        let shape = [n_rows, n_points, self.outcome.width()];
        Ok(self.predictions(flat).into_shape_with_order(shape).expect("a new array"))
    }
}
