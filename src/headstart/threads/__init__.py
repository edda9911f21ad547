"""The threads of numerical libraries: how many there are, and how they wait."""
