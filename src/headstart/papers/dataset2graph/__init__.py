"""Dataset2Graph (Dilmeris et al. 2025): choosing an algorithm from a graph of the rows."""
