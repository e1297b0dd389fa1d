"""The training losses. Each takes one sample of V views; `objective` puts them together."""
