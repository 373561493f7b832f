"""Fine-tuning and scoring of the dialogue agent."""
