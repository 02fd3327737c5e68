"""What a site has stored: its facts, and how far its periods have closed."""
