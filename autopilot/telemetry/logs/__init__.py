"""Flight logs of every format, reduced to the readings that the learner takes in flight."""
