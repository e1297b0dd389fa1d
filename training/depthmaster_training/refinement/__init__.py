"""Sharpening and completing measured depth (paper, section C.3)."""
