"""The public names. They open a location and call jobs and projections, and hold no logic."""
