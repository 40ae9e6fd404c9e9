"""From a network's logits to answers, in numpy. Nothing here imports torch."""
