"""What both jobs stand on: errors, compilation, random streams, shards and result files."""
