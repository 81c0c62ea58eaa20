"""Fine-tunes the SigLIP sketch tower: the shipped model, and the default recipe for classes."""
