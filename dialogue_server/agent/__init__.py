"""The fine-tuned language model that reads feelings and writes replies."""
