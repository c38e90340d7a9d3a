"""One function for each mode. Each calls the steps in order, and returns what is to be written."""
