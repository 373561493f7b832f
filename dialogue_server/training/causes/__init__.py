"""Training and scoring the cause extractor, the knowledge graph and the reasoner."""
