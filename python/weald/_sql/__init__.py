"""Trees and forests as SQL. `docs/deployment.md` says what the columns must hold."""
