"""Running a pure function over a batch: keys, chunks, cores and compilation."""
