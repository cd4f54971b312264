"""Transformers that fill gaps."""
