"""Mental sampling: chains that explore a belief, and the judgments made from their samples."""
