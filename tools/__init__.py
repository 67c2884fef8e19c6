"""Scripts that build what the package embeds."""
