"""The networks: tensors in, tensors out. Start at network.py, which is BiDAF (Seo et al. 2017).

Shapes: B examples, T passage tokens, J question tokens, W distinct words, e the width of an
embedding, d the hidden size. A true mask means a real token.
"""
