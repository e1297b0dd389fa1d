"""Samples on disk, and batches made from them."""
