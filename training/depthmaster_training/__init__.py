"""Training, evaluation and data sets. Needs the `train` extra."""
