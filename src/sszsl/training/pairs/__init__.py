"""Learns to find the one photo that a sketch shows."""
