"""The Euclidean-cosine distance, and exact search by it."""

from sszsl.search.distance import ec_distance
from sszsl.search.index import Index

__all__ = ["Index", "ec_distance"]
