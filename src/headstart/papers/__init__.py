"""What only reproduces a paper."""
