"""The dataset types, and the loaders that make them from a user's files."""
