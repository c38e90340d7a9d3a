"""A request goes in and a take comes out."""
