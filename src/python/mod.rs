//! The extension module `weald._weald`. It only converts: every algorithm is in the crate proper.

mod arrays;
mod auto;
mod convert;
mod data;
mod errors;
mod exposure;
mod fast_paths;
mod forest;
mod format;
mod impute;
mod input;
mod inspection;
mod isolation;
mod metrics;
mod model;
mod onnx;
mod parts;
mod plain_nodes;
mod proximity;
mod quantiles;
mod run;
mod schema;
mod selection;
mod sparse;
mod surveys;
mod survival;
mod table;
mod tree;
mod tuning;

#[pyo3::pymodule(gil_used = true)]
mod _weald {
    #[pymodule_export]
    use super::auto::PyAutoForest;
    #[pymodule_export]
    use super::data::{PyDataset, PyRows, PyTarget};
    #[pymodule_export]
    use super::exposure::{check_exposure, concordance, survival_exposure};
    #[pymodule_export]
    use super::forest::PyForest;
    #[pymodule_export]
    use super::format::{from_bytes, load, replace_file, save, to_bytes};
    #[pymodule_export]
    use super::impute::{PyProximityImputer, PyRoughImputer};
    #[pymodule_export]
    use super::inspection::PyAxis;
    #[pymodule_export]
    use super::isolation::PyIsolationForest;
    #[pymodule_export]
    use super::metrics::PyMetrics;
    #[pymodule_export]
    use super::proximity::PyScaling;
    #[pymodule_export]
    use super::quantiles::PyQuantiles;
    #[pymodule_export]
    use super::schema::PySchema;
    #[pymodule_export]
    use super::selection::PySelection;
    #[pymodule_export]
    use super::sparse::PySparseMatrix;
    #[pymodule_export]
    use super::survival::PyCurves;
    #[pymodule_export]
    use super::table::{PyColumn, PyTable};
    #[pymodule_export]
    use super::tree::PyDecisionTree;

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
