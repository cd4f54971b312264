"""Methods that look inside a fitted model."""
