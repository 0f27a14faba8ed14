"""What data is about: the values of each dimension, the rules that compare them, builds and conversions. No I/O."""
