"""The public names: estimators, `load`, `profile`, `recommend` and `KnowledgeGraph`."""
