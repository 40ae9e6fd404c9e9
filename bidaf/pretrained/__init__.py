"""A Hugging Face encoder in BiDAF's place. Training from scratch needs nothing here."""
