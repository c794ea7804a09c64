"""Finds the values in a model's words, and where each appeared before. It knows no Django."""
