"""The kinds of node classifier. Each is a `Learner`."""
