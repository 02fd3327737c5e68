"""Reading input topics as their producers already write them."""
