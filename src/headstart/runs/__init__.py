"""Run folders, and writing files so that nothing is lost."""
