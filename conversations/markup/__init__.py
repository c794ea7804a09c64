"""A model's Markdown as HTML. It knows no Django."""
