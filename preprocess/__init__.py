"""From question files and word vectors to arrays. Nothing here imports torch."""
