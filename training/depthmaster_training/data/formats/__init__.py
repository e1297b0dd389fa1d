"""Readers of data sets as they are published. Each finds its entries, and reads one."""
