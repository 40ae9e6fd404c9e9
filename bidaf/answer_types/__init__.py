"""What kind of entity a question asks for: by keywords, or by a small trained head."""
