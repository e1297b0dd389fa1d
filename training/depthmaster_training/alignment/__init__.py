"""Aligning a prediction to the truth, for losses and for scores."""
