"""The networks, their sizes and their files."""
