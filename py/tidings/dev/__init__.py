"""Tidings on one machine, with everything around it: for trying, developing and testing."""
