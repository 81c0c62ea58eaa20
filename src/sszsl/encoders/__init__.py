"""Pixels and text to vectors."""
