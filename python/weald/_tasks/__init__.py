"""One object for each kind of target, as the crate has one folder for each."""
