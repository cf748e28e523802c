"""What reaches the screen."""
