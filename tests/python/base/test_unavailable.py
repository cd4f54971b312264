"""An estimator that lacks a tool says so by name, and says what to use."""

import pytest
from models import fit

TOOLS = ["evaluate", "explain", "shap_interaction_values", "to_onnx", "to_sklearn", "to_sql"]
LACKING = {
    "auto_classifier": dict.fromkeys(["to_sklearn", "to_sql"], r"use to_onnx\(\)"),
    "isolation_forest": {
        "evaluate": "roc_auc_score",
        "shap_interaction_values": r"use shap_values\(\)",
        "to_onnx": r"use as_expression\(\)",
        "to_sql": r"use as_expression\(\)",
    },
    "unsupervised_forest": dict.fromkeys(TOOLS, "predicts no target"),
    "feature_selector": dict.fromkeys(TOOLS, "predicts no target"),
    "forest_classifier": {},
    "survival_forest": {},
    "tree_survival": {},
}


@pytest.mark.parametrize("kind", LACKING)
def test_each_tool_is_there_or_refused_with_a_remedy(kind):
    model = fit(kind)
    assert {name for name in TOOLS if not hasattr(model, name)} == set(LACKING[kind])
    for name, remedy in LACKING[kind].items():
        with pytest.raises(ValueError, match=f"^{type(model).__name__} has no {name}: .*{remedy}"):
            getattr(model, name)()
