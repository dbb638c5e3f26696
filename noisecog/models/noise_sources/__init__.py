"""Where the noise enters: sensory, computational or response."""
