"""A web page that steps through a parse."""
