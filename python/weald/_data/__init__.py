"""The one adapter for tables, targets and weights."""
