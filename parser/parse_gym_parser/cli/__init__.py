"""The `parse-gym parser` commands."""
