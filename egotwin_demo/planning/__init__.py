"""From words and a scene to targets for the body."""
