"""Local scores of a variable given its parents, and priors over structures."""
