"""From one photo to a place with a floor, walls and a scale."""
