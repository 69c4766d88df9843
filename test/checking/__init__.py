"""Running programs on each device, and judging what they give."""
