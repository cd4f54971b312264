"""Isolation forests."""
