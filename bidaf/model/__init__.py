"""BiDAF (Seo et al. 2017). Start at network.py.

Shapes: B examples, P distinct passages, T passage tokens, J question tokens, W distinct words,
d the hidden size. A true mask means a real token.
"""
