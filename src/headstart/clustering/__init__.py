"""Clustering the rows of a table."""
