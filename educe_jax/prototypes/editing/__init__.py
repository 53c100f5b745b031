"""The concept file, the edits that an owner makes to it, and what becomes of them."""
