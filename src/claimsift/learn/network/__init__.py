"""The dense neural network."""
