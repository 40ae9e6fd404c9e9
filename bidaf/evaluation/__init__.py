"""From answers to scores. Nothing here imports torch."""
