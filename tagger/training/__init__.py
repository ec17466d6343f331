"""Learn from people's labels, and measure the result."""
