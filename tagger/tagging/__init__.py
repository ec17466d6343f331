"""Predict a question's tags, then write them."""
