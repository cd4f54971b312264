"""What lets scikit-learn's programs and tools use a weald model."""
