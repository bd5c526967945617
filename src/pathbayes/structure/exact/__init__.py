"""The exact posterior, by recursion over subsets of the variables."""
