"""The web page that a pilot flies from, and the server behind it."""
