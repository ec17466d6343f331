"""Whose tag is whose: the rules, people's decisions, the vocabulary, and who may see what."""
