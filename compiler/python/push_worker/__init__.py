"""Runs Salt's own code, and a tree's Python, for push. docs/python.md says what runs where."""
