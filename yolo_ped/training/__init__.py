"""Making and calibrating a model."""
