"""From users' files to paragraphs, and from a question to the best answers among them."""
