"""Growing and cleaning a vocabulary: topics, the map, keywords and the audit."""
