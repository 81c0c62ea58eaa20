"""The recipe of "Deep Zero-Shot Learning for Scene Sketch", on any backbone or on features."""
