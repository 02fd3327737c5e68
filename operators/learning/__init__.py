"""What the jobs share about learning: the model contract, versions, challenges and live scores."""
