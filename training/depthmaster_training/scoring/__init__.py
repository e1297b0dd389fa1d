"""Scoring a model as the paper does."""
