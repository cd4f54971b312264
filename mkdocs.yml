site_name: weald
site_description: Decision trees and random forests for Python and Rust
strict: true

nav:
  - Guide: index.md
  - Data: data.md
  - Models:
      - AutoForest: auto.md
      - Random forests: forests.md
      - Single trees: trees.md
      - Quantiles and intervals: quantiles.md
      - Survival forests: survival.md
      - Finding outliers: outliers.md
  - Fitting:
      - Sampling: sampling.md
      - Splits and constraints: shaping.md
      - Costs: decisions.md
      - Tuning: tuning.md
      - Warm starts and merging: merging.md
  - Understanding a model:
      - Evaluation: evaluation.md
      - Inspection: inspection.md
      - Plots and the report: plots.md
      - Proximity and imputation: proximity.md
  - In production:
      - Deployment: deployment.md
      - Dask: dask.md
      - Rust: rust.md
  - Examples and comparisons:
      - Examples: examples.md
      - Coming from scikit-learn: from-scikit-learn.md
      - Coming from R: from-r.md
      - Performance: performance.md
  - Internals:
      - Architecture: architecture.md
      - The model file: format.md

# This adds the API reference to the pages above.
hooks:
  - docs/api_reference.py

exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Web fonts would come from another host.
  icon:
    logo: material/forest
  palette:
    primary: teal
  features:
    - content.code.copy
    - navigation.footer
    - search.highlight
    - toc.follow

extra_css:
  - style.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search:
      # Punctuation ends a word, so that a name is found inside `weald.name(argument=value)`.
      separator: '[\s\-,:=\[\](){}"/]+|\.(?!\d)'
