"""Generated rooms and outdoor places, rendered as photos and first-person clips."""
