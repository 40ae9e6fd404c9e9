"""From answers to scores. Only question_space.py imports torch."""
